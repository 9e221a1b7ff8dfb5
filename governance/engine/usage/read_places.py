"""The places behind one consumer's reads of a field, which decide what it can be told to do."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from governance.engine.usage import via
from governance.engine.usage.tag_words import PlaceKind


class ReadPlace(NamedTuple):
    kind: str  # a tag_words.PlaceKind
    name: str
    label: str
    evidence: str
    last_at: datetime  # of the read or, for a file, of the check
    through: str = via.DIRECTLY
    line: int | None = None

    @property
    def way(self) -> str:
        """`the view bi.buyers`, or nothing for a direct read."""
        if self.through == via.UNKNOWN_VIEW:
            return "a view that is not in the catalog"
        if self.through.endswith("()"):
            return f"the function {self.through}"
        return f"the view {self.through}" if self.through else ""

    def __str__(self) -> str:
        return f"{self.label}, through {self.way}" if self.through else self.label


@dataclass(frozen=True, slots=True)
class ReadPlaces:
    places: tuple[ReadPlace, ...] = ()
    to_change: tuple[str, ...] = ()  # for the reads through views: those of them that name the field itself

    @property
    def ways(self) -> list[str]:
        return list(dict.fromkeys(place.way for place in self.places if place.through))

    @property
    def only_through_views(self) -> bool:
        """Then none of its own queries or files has anything to change."""
        return bool(self.places) and all(place.through for place in self.places)

    @property
    def may_be_fixed(self) -> bool:
        """Whether it has SQL of its own that a fix could edit. One with no read seen may have."""
        if not self.places:
            return True
        return any(not place.through and place.evidence != "possible" for place in self.places)

    @property
    def summary(self) -> str:
        """For one line of a table."""
        first, *others = self.telling
        if first.kind == PlaceKind.DBT:
            first = first._replace(label=f"dbt: {first.name}")
        brief = f"through {first.way}" if first.kind == PlaceKind.LOGIN else str(first)
        return f"{brief}, and {len(others):,} more" if others else brief

    @property
    def telling(self) -> list[ReadPlace]:
        """Those that say more than a login does."""
        return [place for place in self.places if place.kind != PlaceKind.LOGIN or place.through]
