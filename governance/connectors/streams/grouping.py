"""Works on the like messages of a batch together, which is several times as fast as one by one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Kind = TypeVar("Kind", bound=Hashable)


def read_by_kind(
    kinds: Sequence[Kind], values: Sequence[bytes], read: Callable[[Kind, Sequence[bytes]], list[str]]
) -> list[str]:
    """A line for each value, in their order. `read` is called once for each kind, with the values of that kind."""
    if len(set(kinds)) == 1:
        return read(kinds[0], values)
    positions = defaultdict(list)
    for at, kind in enumerate(kinds):
        positions[kind].append(at)
    lines = [""] * len(values)
    for kind, own in positions.items():
        for at, line in zip(own, read(kind, [values[at] for at in own]), strict=True):
            lines[at] = line
    return lines
