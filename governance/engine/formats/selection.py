"""Reading a large schema table by table, so that only the tables in use count against the limits."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Selection:
    """The tables whose fields are read. Each has the limit on fields to itself, and the others keep only a name."""

    names: frozenset[str] | None = None  # in lower case, without their schemas; None for every table

    @classmethod
    def of(cls, names: Iterable[str]) -> "Selection":
        """A table's own name may hold a dot, so each ending of a name is taken for one."""
        endings = set[str]()
        for name in names:
            parts = name.lower().split(".")
            endings.update(".".join(parts[start:]) for start in range(len(parts)))
        return cls(frozenset(endings))

    def has(self, *names: str) -> bool:
        """Whether a table that goes by any of these names is selected."""
        return self.names is None or any(bare_name(name) in self.names for name in names)


def bare_name(name: str) -> str:
    return name.rpartition(".")[2].lower()
