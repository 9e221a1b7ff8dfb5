"""Two texts, line by line, for changes/text_diff.html."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

CONTEXT = 3
MOST_ROWS = 2_000
MOST_MATCHED = 6_000  # lines; matching is quadratic, so a larger stretch is shown as replaced whole


class Line(NamedTuple):
    kind: str  # added, removed, hunk, or empty for context
    old: int | None
    new: int | None
    text: str


def compare_texts(before: str, after: str) -> list[Line]:
    rows = list(islice(_lines(before.splitlines(), after.splitlines()), MOST_ROWS + 1))
    if len(rows) > MOST_ROWS:
        rows[-1] = Line("hunk", None, None, "The rest is too long to show. Download both files to compare them.")
    return rows


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    same = _in_common(old, new)
    start = max(same - CONTEXT, 0)
    tail = max(_in_common(old[same:][::-1], new[same:][::-1]) - CONTEXT, 0)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    for group in _groups(old, new):
        yield Line("hunk", None, None, f"From line {start + group[0][3] + 1}")
        for tag, old_from, old_to, new_from, new_to in group:
            for at in range(old_from, old_to):
                twin = start + new_from + at - old_from + 1 if tag == "equal" else None
                yield Line("" if twin else "removed", start + at + 1, twin, old[at])
            if tag != "equal":
                yield from (Line("added", None, start + at + 1, new[at]) for at in range(new_from, new_to))


def _in_common(old: list[str], new: list[str]) -> int:
    """How many lines both begin with."""
    shorter = min(len(old), len(new))
    return next((at for at in range(shorter) if old[at] != new[at]), shorter)


def _groups(old: list[str], new: list[str]) -> Iterator[list[tuple[str, int, int, int, int]]]:
    if max(len(old), len(new)) > MOST_MATCHED:
        yield [("replace", 0, len(old), 0, len(new))]
    else:
        yield from map(list, SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT))
