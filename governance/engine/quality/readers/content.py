"""A data file's bytes: unpacked, recognised, fingerprinted and decoded, without ever holding all of them."""

import codecs
import gzip
import hashlib
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.files.text import declared_encoding
from governance.engine.quality.source import LONGEST_ROW, Format, format_named_by

_CHUNK = 2**20
_OTHER_FILES = {
    b"PK\x03\x04": "a ZIP archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"Obj\x01": "an Avro file",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
}
UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Content:
    path: Path  # uncompressed, under a name that means nothing to DuckDB
    format: Format
    encoding: str = ""
    warnings: tuple[str, ...] = ()

    def lines(self) -> Iterator[str]:
        """Each line with its ending. A byte that is not in the encoding comes through as a lone surrogate."""
        newline = "" if self.format is Format.CSV else None
        with self.path.open(encoding=self.encoding, errors="surrogateescape", newline=newline) as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_ROW + 1), ""), 1):
                if len(line) > LONGEST_ROW:
                    raise InputError(f"The line is longer than the limit of {LONGEST_ROW:,} characters.", line=number)
                yield line.lstrip("\ufeff") if number == 1 else line


def open_content(path: Path, scratch: Path, encoding: str | None) -> Content:
    plain = _unpacked(path, scratch / "input")
    with plain.open("rb") as file:
        head = file.read(4096)
    if head.startswith(b"PAR1") and (b"\0" in head or format_named_by(path) is Format.PARQUET):
        return Content(plain, Format.PARQUET)
    _refuse_other_files(head, path)
    chosen = _known(encoding) if encoding else declared_encoding(head)
    start = head.decode(chosen or "utf-8", errors="ignore").lstrip("\ufeff \t\r\n")
    format_ = Format.JSONL if re.match(r'\{\s*["}]', start) else format_named_by(path) or Format.CSV
    if chosen or format_ is Format.JSONL or _is_utf8(plain):
        return Content(plain, format_, chosen or "utf-8")
    warning = "The file is not UTF-8, so it was read as Windows-1252. If that is wrong, give --encoding."
    return Content(plain, format_, "cp1252", (warning,))


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def printable(text: str) -> str:
    """Text in which each undecoded byte is written like \\xe9."""
    return UNDECODED.sub(lambda byte: f"\\x{ord(byte[0]) - 0xDC00:02x}", text)


def _unpacked(path: Path, plain: Path) -> Path:
    with path.open("rb") as file:
        packed = file.peek(2).startswith(b"\x1f\x8b")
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
    for magic, what in _OTHER_FILES.items():
        if head.startswith(magic):
            raise InputError(f"The file is {what}. Give CSV, JSON Lines or Parquet, plain or gzipped.")
    if format_named_by(path) is Format.PARQUET:
        raise InputError("The file is named like Parquet, but is " + ("not Parquet." if head else "empty."))


def _known(encoding: str) -> str:
    try:
        "".encode(encoding), b"\0\0\0\0".decode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or shift_jis.") from error
    return codecs.lookup(encoding).name


def _is_utf8(path: Path) -> bool:
    """A few damaged bytes cost only their rows. Western text has its accents one or two at a time."""
    decoder, seen = codecs.getincrementaldecoder("utf-8")("surrogateescape"), Counter[str]()
    for chunk in chunks(path):
        if chunk.isascii() and not decoder.getstate()[0]:
            continue
        text = decoder.decode(chunk)
        bad = len(UNDECODED.findall(text))
        seen.update(bad=bad, good=len(text) - len(text.encode("ascii", "ignore")) - bad)
        seen.update(in_runs=sum(map(len, re.findall("[\udc80-\udcff]{3,}", text))) if bad else 0)
        seen.update(control=sum(map(text.count, "\udc81\udc8d\udc8f\udc90\udc9d")) if bad else 0)
        if seen["good"] + seen["bad"] > 10_000:
            break
    if seen["bad"] > max(seen["good"], 8) and (seen["in_runs"] > seen["bad"] / 3 or seen["control"]):
        raise InputError("The file is neither UTF-8 nor Western European. Name its encoding with --encoding.")
    return seen["bad"] <= seen["good"] or seen["in_runs"] == seen["bad"] or bool(seen["control"])
