"""Reading a document that a person or a pipeline has sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from governance.engine import contract as engine
from governance.engine import formats
from governance.engine.errors import InputError, Problem, Severity
from governance.engine.lint import lint
from governance.models import Contract
from governance.models.contracts import parse
from governance.services.errors import Invalid

LARGEST_VERSION_PART = 2_000_000_000


@dataclass(frozen=True)
class Document:
    text: str  # ODCS
    parsed: engine.Contract
    source: str = ""  # as sent, where that was another format

    @property
    def semver(self) -> engine.Semver:
        semver = self.parsed.semver
        if semver is None or max(semver) > LARGEST_VERSION_PART:
            raise Invalid(f"{self.parsed.version!r} is not a version. Write it like 1.4.0.", field="document")
        return semver

    @property
    def problems(self) -> list[Problem]:
        return lint(self.parsed)


@contextmanager
def as_invalid(field: str = "document") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Invalid(str(error), field=field, line=error.line, cause=error.message) from error


def read(text: str, *, file: str = "", format: str | None = None, dialect: str | None = None) -> Document:
    """Read any format. Lint problems are left for the caller to show or to refuse."""
    with as_invalid():
        parsed = formats.load(text, file=file, format=format, dialect=dialect)
        return Document(formats.stored_text(text, parsed), parsed, "" if parsed.format == "odcs" else text)


def of(odcs_text: str) -> Document:
    with as_invalid():
        return Document(odcs_text, parse(odcs_text))


def require_sound(document: Document) -> None:
    if errors := [problem for problem in document.problems if problem.severity is Severity.ERROR]:
        first, *others = errors[:20]
        rest = "".join(f"\n{each}" for each in others)
        raise Invalid(f"{first}{rest}", field="document", line=first.line, cause=first.message + rest)


def require_same_contract(document: Document, contract: Contract) -> None:
    if document.parsed.slug != contract.slug:
        message = f"This document is for {document.parsed.slug}, not {contract.slug}. Check its id."
        raise Invalid(message, field="document")
