"""How sure it is that a query needs a field."""

from enum import StrEnum


class Evidence(StrEnum):
    NAMED = "named"
    STAR = "star"
    POSSIBLE = "possible"

    def outweighs(self, other: "Evidence") -> bool:
        return _WEIGHTS[self] > _WEIGHTS[other]


_WEIGHTS = {Evidence.POSSIBLE: 0, Evidence.STAR: 1, Evidence.NAMED: 2}
