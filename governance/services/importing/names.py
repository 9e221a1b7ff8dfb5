"""Finding a row by whatever people call it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from governance.engine.formats.odcs.identity import slugify
from governance.models import Contract, Team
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


def loose(name: str) -> str:
    return slugify(name[:300]).replace("_", "-")
