"""Bytes into text. A byte-order mark decides, or else the stated encoding, which is UTF-8 by default."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TextIO

import webencodings

from governance.engine.errors import InputError
from governance.engine.limits import MAX_DOCUMENT_BYTES

UTF_8 = "utf-8"
# Those that a form offers. Commands and routes take any name that Python knows.
ENCODINGS = {
    UTF_8: "UTF-8",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "euc_jp": "Japanese (EUC-JP)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "cp950": "Traditional Chinese (Big5)",
    "cp949": "Korean (EUC-KR)",
    "utf-16-le": "UTF-16 with no byte-order mark",
}
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x19\ud800-\udfff]")


class _Stated(NamedTuple):
    encoding: str
    how: str  # the words that tell this user how to state another


_UNSTATED = _Stated(UTF_8, "choose its encoding")
_stated = ContextVar("stated_encoding", default=_UNSTATED)


@contextmanager
def stated(encoding: str | None, *, how: str = _UNSTATED.how) -> Iterator[None]:
    """Read every file in this block in one encoding, whichever format includes it."""
    token = _stated.set(_Stated(known_encoding(encoding or UTF_8), how))
    try:
        yield
    finally:
        _stated.reset(token)


def known_encoding(name: str) -> str:
    try:
        "".encode(name), b"\0\0\0\0".decode(name)
    except (LookupError, ValueError) as error:
        raise InputError(f"{name[:40]!r} is not an encoding. Try utf-8, cp1252 or shift_jis.") from error
    return codecs.lookup(name).name


def read_text(path: Path | str, *, limit: int = MAX_DOCUMENT_BYTES) -> str:
    return decode(read_bytes(path, limit=limit), file=str(path))


def read_bytes(path: Path | str, *, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read this file: {error.strerror}.", file=str(path)) from error
    check_size(len(data), file=str(path), limit=limit)
    return data


def check_size(size: int, *, file: str = "", limit: int = MAX_DOCUMENT_BYTES) -> None:
    if size > limit:
        raise InputError(f"This is too large: the limit is {limit / 1_000_000:g} MB. Split it up.", file=file)


def decode(data: bytes, *, file: str = "") -> str:
    try:
        text, _ = webencodings.decode(data, _codec(_stated.get().encoding), errors="strict")
    except UnicodeDecodeError as error:
        encoding = encoding_of(data)
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise wrong_encoding(encoding, file=file, line=line) from error
    return clean(text, file=file)


def encoding_of(head: bytes, encoding: str | None = None) -> str:
    """The encoding in which a file that starts with `head` is read."""
    _, chosen = webencodings.decode(head[:3], _codec(encoding or _stated.get().encoding), errors="ignore")
    return str(chosen.codec_info.name)


def stream(binary: io.BufferedReader, encoding: str | None, *, errors: str, newline: str | None = None) -> TextIO:
    """The text of a file that is too large to hold, without its byte-order mark."""
    head = binary.peek(3)
    chosen = encoding_of(head, encoding or UTF_8)
    order_mark = "\ufeff".encode(chosen, "ignore")
    if head.startswith(order_mark):
        binary.read(len(order_mark))
    return io.TextIOWrapper(binary, chosen, errors=errors, newline=newline)


def wrong_encoding(encoding: str, *, file: str = "", line: int | None = None) -> InputError:
    message = f"This is not {encoding.upper()} text. Save it as UTF-8, or {_stated.get().how}."
    return InputError(message, file=file, line=line)


def _codec(name: str) -> webencodings.Encoding:
    return webencodings.Encoding(name, codecs.lookup(known_encoding(name)))


def clean(text: str, *, file: str = "") -> str:
    """Text with no byte-order mark and with plain newlines. Whatever a database could not store is refused."""
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if found := _NOT_TEXT.search(text):
        cause = f"This is not text: it holds the character U+{ord(found[0]):04X}."
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{cause} Save it as plain UTF-8 text, or {_stated.get().how}.", file=file, line=line)
    return text
