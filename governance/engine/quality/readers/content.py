"""A data file's bytes: unpacked, recognised, fingerprinted and decoded, without ever holding all of them."""

import codecs
import gzip
import hashlib
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.files import kinds, text
from governance.engine.quality.source import LONGEST_ROW, Format, format_named_by

_CHUNK = 2**20


@dataclass(frozen=True, slots=True)
class Content:
    path: Path  # uncompressed, under a name that means nothing to DuckDB
    format: Format
    encoding: str = ""

    def lines(self) -> Iterator[str]:
        """Each line with its ending."""
        newline = "" if self.format is Format.CSV else None
        with self.path.open(encoding=self.encoding, newline=newline) as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_ROW + 1), ""), 1):
                if len(line) > LONGEST_ROW:
                    raise InputError(f"The line is longer than the limit of {LONGEST_ROW:,} characters.", line=number)
                yield line.lstrip("\ufeff") if number == 1 else line


def open_content(path: Path, scratch: Path, encoding: str | None) -> Content:
    plain = _unpacked(path, scratch / "input")
    with plain.open("rb") as file:
        head = file.read(4096)
    if head.startswith(kinds.PARQUET) and (b"\0" in head or format_named_by(path) is Format.PARQUET):
        return Content(plain, Format.PARQUET)
    _refuse_other_files(head, path)
    chosen = text.encoding_of(head, encoding or text.UTF_8)
    start = head.decode(chosen, errors="ignore").lstrip("\ufeff \t\r\n")
    format_ = Format.JSONL if re.match(r'\{\s*["}]', start) else format_named_by(path) or Format.CSV
    _require_decodable(plain, chosen)
    return Content(plain, format_, chosen)


def _require_decodable(path: Path, encoding: str) -> None:
    decoder, lines = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for chunk in chunks(path):
            lines += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        lines += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise text.wrong_encoding(encoding, line=lines) from error


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unpacked(path: Path, plain: Path) -> Path:
    with path.open("rb") as file:
        packed = file.peek(2).startswith(kinds.GZIP)
        if not packed and path.is_file() and _linked(path, plain):
            return plain
        try:
            with plain.open("wb") as copy:
                shutil.copyfileobj(gzip.GzipFile(fileobj=file) if packed else file, copy, _CHUNK)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"The gzip file is damaged or cut short: {error}.") from error
    return plain


def _linked(path: Path, link: Path) -> bool:
    try:
        link.symlink_to(path.resolve())
    except OSError:  # Windows may not allow it
        return False
    return True


def _refuse_other_files(head: bytes, path: Path) -> None:
    if kind := kinds.other_than_text(head):
        raise InputError(f"The file is {kind}. Give CSV, JSON Lines or Parquet, plain or gzipped.")
    if format_named_by(path) is Format.PARQUET:
        raise InputError("The file is named like Parquet, but is " + ("not Parquet." if head else "empty."))
