"""What is known of the columns that a model builds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class Column(NamedTuple):
    name: str  # as the database stores it
    cast: str = ""  # the type that the SQL casts it to
    stored: str = ""  # the type in catalog.json


@dataclass(frozen=True)
class Columns:
    listed: tuple[Column, ...] = ()
    complete: bool = True  # whether it has no others
    absent: frozenset[str] = frozenset()  # names, in lower case, that the SQL leaves out of a star
    doubt: str = ""  # why its SQL may have lost or changed a column unseen, and what to do about it
    certain: frozenset[str] = frozenset()  # the names, in lower case, that the doubt is not about

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in reversed(self.listed)}

    def named(self, name: str) -> Column | None:
        return self._by_name.get(name.lower())

    def lacks(self, name: str) -> bool:
        """Whether it is certain that there is no such column."""
        return not self.named(name) and (self.complete or name.lower() in self.absent)

    @classmethod
    def joined(cls, parts: Iterable["Columns"]) -> "Columns":
        """Side by side. A name that comes twice, as with `USING`, is one column."""
        parts = list(parts)
        columns: dict[str, Column] = {}
        for column in (each for part in parts for each in part.listed):
            columns.setdefault(column.name.lower(), column)
        unlisted = [part for part in parts if not part.complete]
        absent = frozenset.intersection(*(part.absent for part in unlisted)) if unlisted else frozenset()
        doubt = next((part.doubt for part in unlisted if part.doubt), "")
        return cls(tuple(columns.values()), not unlisted, absent.difference(columns), doubt)


UNKNOWN = Columns(complete=False)
