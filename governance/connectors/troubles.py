"""Troubles that every database which counts its statements can have."""

from collections.abc import Iterable, Sequence

from governance.connectors.base import Requirement, Trouble

_NAMES_SHOWN = 5
NO_CURE = "That time stays uncovered. Accept the gap, or send a log that covers it."
FAILOVER = Trouble(
    "failover",
    "Another server answers at this address, or it was promoted, so the last queries were not counted.",
    "Accept the gap only if the earlier server had the same readers, which a staging server does not.",
)
PARTLY_HIDDEN = Trouble("hidden", "For part of the time since the sync before, not every query could be seen.", NO_CURE)


def some_of(names: Sequence[str]) -> str:
    listed = ", ".join(name[:100] for name in names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        listed += f" and {len(names) - _NAMES_SHOWN:,} more"
    return listed


def first_unmet(requirements: Iterable[Requirement]) -> Trouble | None:
    for what, is_met, remedy, statement in requirements:
        if not is_met:
            message = f"Not every query can be seen, as this is missing: {what[0].lower()}{what[1:]}."
            return Trouble("requirement", message, f"{remedy} {statement}".strip())
    return None
