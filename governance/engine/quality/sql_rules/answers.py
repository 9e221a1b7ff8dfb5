"""What a `sql` rule's answer means, wherever its query is run."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

from governance.engine.paths import format_path
from governance.engine.quality import metrics
from governance.engine.quality.checks import Query
from governance.engine.quality.result import NotRun, Outcome, Unfinished, Violation
from governance.engine.quality.rules import as_number

SECONDS = 30.0  # for one rule, by default

_TABLE = re.compile(r'["`]?\$?\{\{? ?(?:object|table|model) ?\}\}?["`]?')
_FIELD = re.compile(r'["`]?\$?\{\{? ?(?:property|field|column) ?\}\}?["`]?')
_SCHEMA = re.compile(r"\$?\{(?:schema|dataset)\}\.")


class CannotRun(Exception):
    """The rule is not one for this data, such as a query of a table that was not given."""


class Stopped(Exception):
    """The query began and gave no answer. `detail` may quote a row, so it goes in no violation."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def _title(query: Query) -> str:
    return f"the rule {query.rule.name}" if query.rule.name else f"the query {' '.join(query.rule.body.split())[:120]}"


def filled_in(query: Query, table: str, field: str, dialect: str) -> str:
    """The query's text, with these names for its placeholders."""
    from sqlglot import exp

    text = _SCHEMA.sub("", query.rule.body)
    for placeholder, name in ((_TABLE, table), (_FIELD, field)):
        text = exp.to_identifier(name, quoted=True).sql(dialect).join(placeholder.split(text))
    return text


def outcomes(queries: Iterable[Query], answer: Callable[[Query], Decimal], rows: int) -> Iterator[Outcome]:
    for query in queries:
        path, name = format_path(query.element.path), query.rule.name or "sql"
        try:
            found = answer(query)
        except CannotRun as error:
            yield NotRun(path, name, str(error))
            continue
        except Stopped as error:
            yield NotRun(path, name, f"{error} {error.detail}".strip())
            if not metrics.is_advice(query.rule):
                yield Unfinished(path, name, 0, f"{_title(query)} has no answer. {error}".rstrip("."), False)
            continue
        if demand := metrics.unmet(query.rule, found):
            message = f"{_title(query)} gives {found}; that must {demand}"
            is_count = found == int(found) and 0 <= found <= rows
            violation = Violation(path, name, int(found) if is_count else 0, message, quarantined=False)
            yield f"{message}." if metrics.is_advice(query.rule) else violation


def one_number(rows: list[tuple[Any, ...]]) -> Decimal:
    if len(rows) != 1 or len(rows[0]) != 1:
        raise CannotRun("Its query must give one row with one number.")
    [[value]] = rows
    number = as_number(int(value) if isinstance(value, bool) else value)
    if number is None:
        raise CannotRun("Its query gave a null, or something else that is not a number.")
    return number
