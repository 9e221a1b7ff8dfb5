"""Zip archives, unpacked in memory and within limits. The sizes that an archive declares are not trusted."""

import io
import zipfile
import zlib
from collections.abc import Callable

from governance.engine.errors import InputError
from governance.engine.files import kinds

MAX_ENTRIES = 20_000
# The zipfile module cannot bound what bzip2 and LZMA expand to.
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError, OverflowError)


def is_zip(data: bytes) -> bool:
    return data.startswith(kinds.ZIP)


def unzip(
    data: bytes, *, file: str, limit: int, used: int = 0, wanted: Callable[[str], bool] = bool
) -> list[tuple[str, bytes | None]]:
    """Each file's name and, if it is wanted, its content. With the bytes `used`, they can come to `limit`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _members(archive, file, limit, used, wanted)
    except _DAMAGE as error:
        raise InputError("This archive is damaged or cut short. Save it again.", file=file) from error


def _members(
    archive: zipfile.ZipFile, file: str, limit: int, used: int, wanted: Callable[[str], bool]
) -> list[tuple[str, bytes | None]]:
    if len(archive.infolist()) > MAX_ENTRIES:
        raise InputError(f"This archive has too many entries: the limit is {MAX_ENTRIES:,}.", file=file)
    found, room = [], limit - used
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/")
        content = _read(archive, entry, file, room + 1) if wanted(name) and not name.endswith("/") else None
        if (room := room - len(content or b"")) < 0:
            message = f"This is too large once it is unpacked: the limit is {limit / 1_000_000:g} MB. Send it in parts."
            raise InputError(message, file=file)
        found.append((name, content))
    return [(name, content) for name, content in found if not name.endswith("/")]


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, file: str, most: int) -> bytes:
    if entry.flag_bits & 1:
        raise InputError("This archive has a password. Save it without one.", file=file)
    if entry.compress_type not in _BOUNDED:
        raise InputError("This archive uses an unusual compression. Save it as a plain zip (Deflate).", file=file)
    with archive.open(entry) as stream:
        return stream.read(most)
