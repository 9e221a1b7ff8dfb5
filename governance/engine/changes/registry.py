"""A rule is a stable id, a grade and a small function whose docstring says why the change matters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from governance.engine.changes.result import Bump, Grade, Side
from governance.engine.paths import FieldPath

Hurts = tuple[Side, ...]

NOBODY: Hurts = ()
READERS: Hurts = (Side.READERS,)
WRITERS: Hurts = (Side.WRITERS,)
BOTH: Hurts = (Side.READERS, Side.WRITERS)


class On(Enum):
    """The kind of pair that a rule is given."""

    CONTRACT = auto()
    TABLE = auto()
    FIELD = auto()
    ELEMENT = auto()  # a table or a field
    ANY = auto()  # the contract, a table or a field


class Finding(NamedTuple):
    """What a rule saw. Whatever it leaves out comes from the rule and the pair."""

    message: str
    detail: str = ""  # `aspect=value` where one rule watches several things
    hurts: Hurts | None = None
    path: FieldPath | None = None
    new_path: FieldPath | None = None
    line: int | None = None
    goes_with: tuple[FieldPath, ...] = ()
    moves_to: tuple[FieldPath, ...] = ()
    likely_new_path: FieldPath | None = None


Findings = Iterator[Finding]
Check = TypeVar("Check", bound=Callable[[Any], Findings])


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    id: str
    purpose: str
    remedy: str
    subject: str  # its heading in the reference
    grade: Grade
    bump: Bump
    hurts: Hurts
    on: On
    check: Callable[[Any], Findings]
    firm: bool  # a policy's `compatibility` never lowers it
    removes: bool
    notice: bool  # when it is breaking, it must be announced first


RULES: dict[str, Rule] = {}


def rule(
    id: str,
    on: On,
    grade: Grade,
    hurts: Hurts = NOBODY,
    *,
    bump: Bump | None = None,
    firm: bool = False,
    removes: bool = False,
    notice: bool = True,
) -> Callable[[Check], Check]:
    """Register a rule. The first sentence of its docstring is its purpose, and the rest its remedy."""

    def register(check: Check) -> Check:
        purpose, _, remedy = " ".join((check.__doc__ or "").split()).partition(". ")
        RULES[id] = Rule(
            id=id,
            purpose=purpose.removesuffix(".") + ".",
            remedy=remedy,
            subject=check.__module__.rpartition(".")[2].replace("_", " ").capitalize(),
            grade=grade,
            bump=bump or (Bump.MAJOR if grade is Grade.BREAKING else Bump.MINOR),
            hurts=hurts,
            on=on,
            check=check,
            firm=firm or removes,
            removes=removes,
            notice=notice,
        )
        return check

    return register


def sides(*, readers: bool, writers: bool) -> Hurts:
    return READERS * readers + WRITERS * writers
