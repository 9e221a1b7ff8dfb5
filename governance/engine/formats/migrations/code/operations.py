"""What the readers of code share."""

import ast
import re
from functools import reduce
from typing import NamedTuple

from governance.engine.errors import InputError
from governance.engine.formats.draft import Draft
from governance.engine.formats.sql import doubts, running
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.doubts import Reach
from governance.engine.formats.sql.lexer import Token, spelled, statements

BUILT_IN = ("print", "len", "range", "str", "int", "list", "dict", "set", "any", "all", "sorted", "enumerate")

_ADDS = re.compile(
    r"(?:INSERT|GRANT|COMMENT|SELECT|SET|ANALYZE|REFRESH|COMMIT|BEGIN|CREATE (?!UNIQUE|OR REPLACE (?:TABLE|VIEW)))"
    r"|(?:UPDATE|DELETE)\b.*\bWHERE\b|ALTER TYPE \S+ ADD VALUE"
    r"|ALTER TABLE \S+ ADD (?:(?!.*\bNOT NULL\b)|(?=[^,]*\bDEFAULT\b[^,]*$))"
    r"(?!.*\b(?:CONSTRAINT|UNIQUE|PRIMARY|CHECK|FOREIGN|DROP|RENAME|ALTER|MODIFY|CHANGE)\b)",
    re.IGNORECASE | re.DOTALL,
)
_DROPS_INDEX = re.compile(
    r"""DROP INDEX (?:CONCURRENTLY )?(?:IF EXISTS )?([\w."]+(?: ?, ?[\w."]+)*)(?: RESTRICT)?""", re.IGNORECASE
)


class Operation(NamedTuple):
    """A step of a migration that may do more than add."""

    line: int | None
    text: str
    reach: Reach


def reach_of_sql(text: str | None) -> Reach | None:
    """What SQL that code sends may harm, or None where it plainly only adds. Text that is not known may do anything."""
    if text is None:
        return doubts.ANYWHERE
    try:
        found = [reach for tokens in statements(text, "postgres") if (reach := _of_statement(tokens)) is not None]
    except InputError:
        return doubts.ANYWHERE
    if not found:
        return None
    return reduce(Reach.plus, found)


def _of_statement(tokens: list[Token]) -> Reach | None:
    text = spelled(tokens)
    if tokens[0].key == "DO" or tokens[0].key.startswith("EXEC"):
        return doubts.ANYWHERE
    if tokens[0].key not in ("CREATE", "GRANT") and (reach := running.reach(tokens, Catalog("postgres", Draft()))):
        return reach
    if dropped := _DROPS_INDEX.fullmatch(text):
        return Reach(indexes=frozenset(re.findall(r"(\w+)\W*(?:,|$)", dropped[1].lower())))
    return None if _ADDS.match(text) else doubts.of_words(text).plus(doubts.of_running(text))


def called(call: ast.Call) -> str:
    """The last part of the name that is called: `RemoveField` for `migrations.RemoveField(...)`."""
    if isinstance(call.func, ast.Attribute):
        return call.func.attr
    return call.func.id if isinstance(call.func, ast.Name) else ""


def argument(call: ast.Call, position: int | None, name: str) -> ast.expr | None:
    named = next((each.value for each in call.keywords if each.arg == name), None)
    if named is None and position is not None and position < len(call.args):
        return call.args[position]
    return named


def constant(node: ast.expr | None) -> object:
    return node.value if isinstance(node, ast.Constant) else None


def literal(node: ast.expr | None) -> str | None:
    """The text that an expression plainly is."""
    value = constant(node)
    return value if isinstance(value, str) else None
