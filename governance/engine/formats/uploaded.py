"""Many contracts at once, as loose files or in zip archives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from governance.engine.errors import InputError
from governance.engine.files.text import check_size, decode
from governance.engine.files.uploads.archives import is_zip, unzip
from governance.engine.formats.detection import CONTRACT_SUFFIXES

MAX_FILES = 1_000
MAX_BYTES = 20_000_000  # of an upload, and again of all that it unpacks to


@dataclass(frozen=True, slots=True)
class File:
    name: str
    text: str | None = None  # None where it is unreadable, or is no kind of schema
    error: str = ""
    line: int | None = None


def gather(uploads: Iterable[tuple[str, bytes]]) -> list[File]:
    """Every file by name, less the hidden ones that editors and operating systems leave behind."""
    found = [(name, data) for name, data in _unpacked(uploads) if not _is_hidden(name)]
    if len(found) > MAX_FILES:
        raise InputError(f"There are {len(found):,} files, and the limit is {MAX_FILES:,}. Send them in parts.")
    if not found:
        raise InputError("There is no file in this.")
    return sorted((_file(name, data) for name, data in found), key=lambda file: file.name)


def _unpacked(uploads: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes | None]]:
    used = 0
    for name, data in uploads:
        if is_zip(data) and name.lower().endswith(".zip"):
            members = unzip(data, file=name, limit=MAX_BYTES, used=used, wanted=_is_wanted)
        else:
            members = [(name, data if _is_wanted(name) else None)]
        check_size(used := used + sum(len(content or b"") for _, content in members), limit=MAX_BYTES)
        yield from members


def _is_wanted(name: str) -> bool:
    return name.lower().endswith(CONTRACT_SUFFIXES) and not _is_hidden(name)


def _is_hidden(name: str) -> bool:
    """The outermost folder was chosen by hand, so it may be a hidden one such as `.contracts`."""
    parts = PurePosixPath(name).parts
    return "__MACOSX" in parts or ".git" in parts or any(part[0] == "." for part in parts[1:] or parts)


def _file(name: str, data: bytes | None) -> File:
    name = "".join(each if each.isprintable() else "?" for each in name[-300:])
    if data is None:
        return File(name)
    try:
        check_size(len(data))
        return File(name, decode(data))
    except InputError as error:
        return File(name, error=error.message, line=error.line)
