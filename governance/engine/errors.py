"""What the engine says about input: an error stops the work, a problem is reported beside the result."""

import re
from dataclasses import dataclass
from enum import StrEnum

NOT_UNDERSTOOD = "not-understood"
VALUES_LOST = "values-lost"
NOW_REQUIRED = "now-required"  # a migration made a column NOT NULL, and it has a default
MUST_BE_SENT = "must-be-sent"  # a migration left a column NOT NULL with no default
REVIEWED = "reviewed"
ASSUMED = "assumed"
NOT_RUN = "not-run"


def _located(message: str, file: str, line: int | None) -> str:
    place = f"{file}:{line}" if file and line else file or (f"Line {line}" if line else "")
    return f"{place}: {message}" if place else message


class InputError(Exception):
    """Input that cannot be used. The message names the cause and, where it can, the fix."""

    def __init__(self, message: str, *, file: str = "", line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        return _located(self.message, self.file, self.line)


class NoTable(InputError):
    """A schema that could be read, and describes no table."""


class MissingExtra(InputError):
    """The work needs an optional part of Forewarn that is not installed."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(f'{purpose} needs the "{extra}" extra. In a clone of Forewarn, run: pip install ".[{extra}]"')


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    message: str
    severity: Severity = Severity.WARNING
    file: str = ""
    line: int | None = None

    def __str__(self) -> str:
        return _located(self.message, self.file, self.line)


@dataclass(frozen=True, slots=True)
class Doubt(Problem):
    """A part of a schema that was not understood or that loses values, and the tables that it may have harmed."""

    names: frozenset[str] = frozenset()  # in lower case, without their schemas
    anywhere: bool = False
    column: str = ""  # the one that lost its values, in lower case; empty for the whole table
    changeset: str = ""  # Liquibase's author:id
    short_name: str = ""  # the least of its file's path that tells it from the other migrations, for a review mark
    spares: frozenset[str] = frozenset()  # the columns that are known in spite of it, in lower case
    table: str = ""  # as it is stored, where the doubt is about just one of several namesakes
    added_at: tuple[str, int | None] | None = None  # where `column` was added, if this is the first that fills it

    def may_reach(self, table: str) -> bool:
        name = table.rpartition(".")[2].lower()
        return self.anywhere or name in self.names or self.names.issuperset(re.findall(r"\w+", name) or [name])
