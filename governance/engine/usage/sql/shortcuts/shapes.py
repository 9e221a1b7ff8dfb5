"""A quick way to see that two PostgreSQL queries differ only in their literals.

It takes every quote for the edge of a string, which is wrong for `-- don't` and several times faster than the lexer.
Whether it was right can be told from the shape alone, so the lexer checks each shape once instead of each query.
"""

import re
from collections.abc import Sequence

from governance.engine.usage.sql.sqltext import lexer
from governance.engine.usage.tags import may_hold_tags

_MORE_DIGITS = r"[0-9]*+(?:(?:\.|, ?)[0-9]++)*+"
# It starts with the digit and then looks behind, because `re` skips ahead faster to such a start.
_NUMBERS = re.compile(rf"[0-9](?<=[ =(,<>+*-].){_MORE_DIGITS}")
# To a single character it skips faster still, and most numbers follow one of these two.
_AFTER_SPACE, _AFTER_BRACKET = re.compile(rf" [0-9]{_MORE_DIGITS}"), re.compile(rf"\([0-9]{_MORE_DIGITS}")
_SAMPLE = 3_000  # characters
# A backslash may have kept an E'' string open, and digits may have begun a name.
_UNSURE = re.compile(r"[eE]'|(?<!\w)0\.?[^\W\d]")


def shapes_of(queries: Sequence[str]) -> list[str]:
    """Each query with its strings as `''` and its numbers, or nearly all, as `0`."""
    emptied = ["''".join(parts[::2]) if len(parts := query.split("'")) & 1 else query for query in queries]
    shapes = _without_numbers("\0".join(emptied)).split("\0")
    return shapes if len(shapes) == len(queries) else list(map(_without_numbers, emptied))


def _without_numbers(text: str) -> str:
    """A number that is left in only makes a shape rarer."""
    text = _AFTER_SPACE.sub(" 0", _AFTER_BRACKET.sub("(0", text))
    sample = text[:_SAMPLE]
    return text if _NUMBERS.sub("0", sample) == sample else _NUMBERS.sub("0", text)


def is_faithful(shape: str) -> bool:
    """Whether only literals were taken out, so that all queries of this shape have the same code and tags."""
    if _UNSURE.search(shape):
        return False
    for match in lexer("postgres").finditer(shape):
        text = match[0]
        if match["kept"] is None and text[0] in "'0123456789":
            continue
        if "'" in text or (_NUMBERS.search(text) and (match["comment"] is None or may_hold_tags(text))):
            return False
    return True
