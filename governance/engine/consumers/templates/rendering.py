"""SQL that was made from a file, and the way back from a place in it to the place in the file."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

# What stands in the SQL for things that only dbt, its user or the database knows.
UNKNOWN_PREFIX = "_jinja_"
VALUE = "_jinja_value"  # a variable or a setting
CODE = "_jinja_code"  # what a macro gives that could not be run
CALL = "_dbt_call"  # a well-known macro, as a function of its arguments
OMITTED = "_jinja_omits_"  # before a column that `dbt_utils.star` leaves out, and that need not exist
MODELS = "_dbt_ref"  # the schema of whatever `ref` names
THIS = "_dbt_this"  # the model's own table, as its last run left it

_MARK = re.compile("\ue000(copied|made) (\\d+)\ue001")


class Span(NamedTuple):
    start: int
    end: int


class _Piece(NamedTuple):
    start: int  # in the SQL
    line: int  # in the file
    source: int | None  # where it starts in the file; None for what Jinja made


def copied_from(offset: int) -> str:
    return f"\ue000copied {offset}\ue001"


def made_at(line: int) -> str:
    return f"\ue000made {line}\ue001"


@dataclass(frozen=True)
class Rendering:
    text: str
    pieces: tuple[_Piece, ...] = (_Piece(0, 1, 0),)  # by default the text is the file's own

    @classmethod
    def of_marked(cls, marked: str, source: str) -> Rendering:
        """From a template's output, in which `copied_from` or `made_at` starts each part."""
        first, *parts = _MARK.split(marked)
        pieces, texts, size = [_Piece(0, 1, None)], [first], len(first)
        breaks = _line_breaks(source)
        for kind, number, text in zip(parts[::3], map(int, parts[1::3]), parts[2::3], strict=True):
            if kind == "made":
                pieces.append(_Piece(size, number, None))
            else:  # A filter may have changed the text since it was copied.
                line = bisect_left(breaks, number) + 1
                pieces.append(_Piece(size, line, number if source.startswith(text, number) else None))
            texts.append(text)
            size += len(text)
        return cls("".join(texts), tuple(pieces))

    @property
    def copied(self) -> dict[int, str]:
        """The parts that are the file's own text, by where they start in it."""
        ends = [*(piece.start for piece in self.pieces[1:]), len(self.text)]
        pairs = zip(self.pieces, ends, strict=True)
        return {piece.source: self.text[piece.start : end] for piece, end in pairs if piece.source is not None}

    def line(self, offset: int) -> int:
        piece = self._piece(offset)
        if piece.source is None:
            return piece.line
        return piece.line + bisect_left(self._breaks, offset) - bisect_left(self._breaks, piece.start)

    @cached_property
    def _breaks(self) -> list[int]:
        return _line_breaks(self.text)

    def in_file(self, span: Span) -> Span | None:
        """None where Jinja made any of it."""
        piece = self._piece(span.start)
        if piece.source is None or self._piece(span.end - 1) is not piece:
            return None
        shift = piece.source - piece.start
        return Span(span.start + shift, span.end + shift)

    def _piece(self, offset: int) -> _Piece:
        return self.pieces[bisect_right(self.pieces, offset, key=lambda piece: piece.start) - 1]


def _line_breaks(text: str) -> list[int]:
    return [each.start() for each in re.finditer("\n", text)]
