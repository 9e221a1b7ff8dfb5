"""A stream of JSON objects: one a line, or pretty-printed, or in one array, as `bq query --format=json` writes."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from governance.engine.files.tabular import take

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,\[\]\x1e\ufeff]*")
_NEXT_OBJECT = re.compile(r'\n(?=\{)|\},\s*(?=\{\s*")')
# A tab begins the next line of a plain PostgreSQL log's record, and that may hold JSON too.
_STARTS_JSON = re.compile(r"[ \x1e\ufeff]*(?:\{|\[\s*(?:[\[{\]]|$))")
_CHUNK = 1 << 16


class BrokenObject(dict[str, Any]):
    """What could be read of an object that is cut off or garbled."""


def first_objects(head: Sequence[str]) -> list[dict[str, Any]]:
    if not any(map(_STARTS_JSON.match, head[:5])):
        return []
    return [row for row in islice(read_objects(head), 20) if row]


def read_objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    source, text, position, ended = iter(lines), "", 0, False
    while (position := _skip(text, position)) < len(text) or not ended:
        try:
            value, position = _DECODER.raw_decode(text, position)
            yield value if type(value) is dict else BrokenObject()
        except (ValueError, RecursionError) as error:
            following = None if _needs_more(error, text) and not ended else _NEXT_OBJECT.search(text, position + 1)
            if not (following or ended):
                more = take(source, max(_CHUNK, (len(text) - position) // 4))
                text, position, ended = text[position:] + more, 0, not more
            else:
                end = following.end() if following else len(text)
                yield _salvage(text[position:end])
                position = end


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _needs_more(error: Exception, text: str) -> bool:
    """Whether the object may only be incomplete. A long line comes in pieces, which can end anywhere."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.pos >= len(text) - 12 or error.msg.startswith("Unterminated")


def _salvage(text: str) -> BrokenObject:
    pairs = re.findall(r'"(\w[\w ]{0,100}+)"\s*:\s*(?:"((?:[^"\\]++|\\[^u]|\\u[0-9a-fA-F]{4})*+)|(\d[\d.]*))', text)
    saved = BrokenObject()
    for key, string, number in pairs:
        try:
            saved.setdefault(key, number or _DECODER.decode(f'"{string}"'))
        except ValueError:
            saved.setdefault(key, string)
    return saved
