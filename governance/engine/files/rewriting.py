"""Editing a user's text file, so that every byte outside the edits stays as it was."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.files.text import clean, decode, encoding_of, read_bytes


@dataclass(frozen=True, slots=True)
class Editable:
    raw: str  # with its byte-order mark and its own line ends
    encoding: str
    can_be_written: bool  # a few encodings have two spellings of one character

    @classmethod
    def read(cls, path: Path) -> Editable:
        data = read_bytes(path)
        decode(data, file=str(path))
        encoding = encoding_of(data).removesuffix("-sig")
        raw = data.decode(encoding)
        return cls(raw, encoding, raw.encode(encoding, "replace") == data)

    @property
    def text(self) -> str:
        """As `read_text` gives it."""
        return clean(self.raw)

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> Editable:
        """Each edit has a start and an end in `text`, and what to put there."""
        marks = len(self.raw) - len(self.raw.lstrip("\ufeff"))
        pairs = [each.start() - marks - count for count, each in enumerate(re.finditer("\r\n", self.raw))]
        newline = re.search(r"\r\n|\r|\n", self.raw)
        parts, position = [], 0
        for start, end, text in sorted(set(edits)):
            parts.append(self.raw[position : marks + start + bisect_left(pairs, start)])
            parts.append(text.replace("\n", newline[0]) if newline else text)
            position = marks + end + bisect_left(pairs, end)
        return replace(self, raw="".join([*parts, self.raw[position:]]))

    def write(self, path: Path, *, over: Editable) -> None:
        """In one step, through any symbolic link, and only if the file still holds `over`."""
        target = Path(os.path.realpath(path))
        try:
            data = self.raw.encode(self.encoding)
            if not os.access(target, os.W_OK):
                raise InputError("It is read-only, so it was not fixed.", file=str(path))
            if Editable.read(target) != over:
                raise InputError("It changed while it was being checked, so it was not fixed.", file=str(path))
            _replace(target, data)
        except UnicodeEncodeError as error:
            raise InputError(f"The new name cannot be written in {self.encoding}.", file=str(path)) from error
        except OSError as error:
            raise InputError(f"Cannot write this file: {error.strerror}.", file=str(path)) from error


def _replace(target: Path, data: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".forewarn-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        with suppress(PermissionError, AttributeError):  # Only root may give a file away, and Windows has no owners.
            os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
