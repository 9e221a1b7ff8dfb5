"""Text from files as people save them: any common encoding, any line ending."""

import codecs
import re
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.limits import MAX_DOCUMENT_BYTES

# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x19\ud800-\udfff]")


def read_text(path: Path | str, *, limit: int = MAX_DOCUMENT_BYTES) -> str:
    try:
        with open(path, "rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read this file: {error.strerror}.", file=str(path)) from error
    check_size(len(data), file=str(path), limit=limit)
    return decode(data, file=str(path))


def check_size(size: int, *, file: str = "", limit: int = MAX_DOCUMENT_BYTES) -> None:
    if size > limit:
        raise InputError(f"This is too large: the limit is {limit / 1_000_000:g} MB. Split it up.", file=file)


def decode(data: bytes, *, file: str = "") -> str:
    encoding = declared_encoding(data)
    try:
        return clean(data.decode(encoding or "utf-8"), file=file)
    except UnicodeDecodeError as error:
        if encoding:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
            message = f"This is not valid {encoding.upper()} text. Save the file again as UTF-8."
            raise InputError(message, file=file, line=line) from error
    return clean(data.decode("cp1252", "replace"), file=file)


def declared_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark names, or that the zero bytes among the first characters give away."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:400]
    if b"\0" not in head:
        return None
    zeros = tuple(head[start::4].count(0) * 2 > len(head[start::4]) for start in range(4))
    patterns: dict[tuple[bool, ...], str] = {
        (False, True, True, True): "utf-32-le",
        (True, True, True, False): "utf-32-be",
        (False, True, False, True): "utf-16-le",
        (True, False, True, False): "utf-16-be",
    }
    return patterns.get(zeros)


def clean(text: str, *, file: str = "") -> str:
    """Text with no byte-order mark and with plain newlines. Whatever a database could not store is refused."""
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if found := _NOT_TEXT.search(text):
        message = f"This is not text: it holds the character U+{ord(found[0]):04X}. Save it as plain UTF-8 text."
        raise InputError(message, file=file, line=text.count("\n", 0, found.start()) + 1)
    return text
