"""Finding a row by whatever people call it."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Generic, TypeVar

from governance.models import Contract, Team
from governance.services.consumers import naming
from governance.services.errors import Invalid

T = TypeVar("T", Team, Contract)


class Names(Generic[T]):
    """By slug or else by name, whatever the case, accents and punctuation."""

    def __init__(self, rows: Iterable[T]) -> None:
        self._slugs: dict[str, T] = {}
        self._alike: defaultdict[str, list[T]] = defaultdict(list)
        for row in rows:
            self.add(row)

    def add(self, row: T) -> None:
        self._slugs[row.slug.lower()] = row
        for name in {loose(row.slug), loose(row.name)}:
            self._alike[name].append(row)

    def find(self, text: str) -> T | None:
        if exact := self._slugs.get(text.lower()):
            return exact
        alike = self._alike.get(loose(text), []) if text else []
        if len(alike) > 1:
            raise Invalid(f"{text[:100]!r} could be {alike[0].slug} or {alike[1].slug}. Write one of those.")
        return alike[0] if alike else None

    def nearest(self, text: str) -> T | None:
        """The one that `text` is probably a misspelling of."""
        close = get_close_matches(loose(text), self._alike, n=1, cutoff=0.75)
        return self._alike[close[0]][0] if close else None


def loose(name: str) -> str:
    return naming.key(name).replace("_", "-")
