"""Reads what an Alembic revision's `upgrade()` does. Its `downgrade()` never counts."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from governance.engine.formats.migrations.code.operations import (
    BUILT_IN,
    Operation,
    argument,
    called,
    constant,
    literal,
    reach_of_sql,
)
from governance.engine.formats.sql import doubts
from governance.engine.formats.sql.doubts import Reach

_HARMLESS = (
    "create_table", "bulk_insert", "f", "get_bind", "get_context", "inline_literal", "batch_alter_table",
    "create_table_comment", "drop_table_comment",
)  # fmt: skip
_CONSTRAINTS = ("create_unique_constraint", "create_foreign_key", "create_primary_key", "create_check_constraint")
# The place of the table's name among each operation's arguments, and its keyword.
_TABLE_ARGUMENT = {
    **dict.fromkeys(("add_column", "drop_column", "alter_column", "drop_table"), (0, "table_name")),
    **dict.fromkeys(("create_index", "drop_index", "drop_constraint", *_CONSTRAINTS), (1, "table_name")),
    "create_foreign_key": (1, "source_table"),
    "rename_table": (0, "old_table_name"),
}
_LIBRARIES = ("sqlalchemy", "sqlmodel", "geoalchemy2", "sqlalchemy_utils", "pgvector", "datetime", "uuid", "logging")
_LOOKS_ONLY = ("create", "autocommit_block", "get_columns", "get_table_names", "get_indexes", "has_table", "fetchall")
_FILLS = re.compile(r"\s*UPDATE\s+(\w+)\s+SET\s+(\w+)\s*=[^=;]*;?\s*", re.IGNORECASE)
_SENDS_SQL = ("execute", "exec_driver_sql")


def wrote(text: str) -> bool:
    return "def upgrade(" in text


def operations(text: str) -> list[Operation]:
    module = ast.parse(text)
    revision = _Revision({each.name: each for each in module.body if isinstance(each, ast.FunctionDef)})
    for statement in ast.walk(module):
        revision.note_names(statement)
    upgrade = revision.functions.pop("upgrade", None)
    if upgrade is None:
        return [Operation(None, "an upgrade() that cannot be found", doubts.ANYWHERE)]
    at_import = [each for each in module.body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    return [operation for node in (*at_import, upgrade) for operation in revision.walk(node, {})]


@dataclass
class _Revision:
    functions: dict[str, ast.FunctionDef]  # those of its own that have not been followed yet
    followed: set[str] = field(default_factory=set)
    from_libraries: set[str] = field(default_factory=lambda: {"sa", *BUILT_IN})
    new_tables: set[str | None] = field(default_factory=set)
    new_columns: set[tuple[str | None, str | None]] = field(default_factory=set)

    def note_names(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                source = node.module if isinstance(node, ast.ImportFrom) else alias.name
                if (source or "").partition(".")[0] in _LIBRARIES:
                    self.from_libraries.add((alias.asname or alias.name).partition(".")[0])

    def walk(self, node: ast.AST, batches: dict[str, str | None]) -> Iterator[Operation]:
        """`batches` gives the table of each name that a `with op.batch_alter_table(...)` has bound."""
        for item in node.items if isinstance(node, ast.With) else ():
            opened = item.context_expr
            if isinstance(opened, ast.Call) and called(opened) == "batch_alter_table" and item.optional_vars:
                batches = batches | {ast.unparse(item.optional_vars): literal(argument(opened, 0, "table_name"))}
        if isinstance(node, ast.Call):
            if isinstance(node.func, ast.Name) and node.func.id in self.functions:
                self.followed.add(node.func.id)
                yield from self.walk(self.functions.pop(node.func.id), {})
            elif (reach := self._reach(node, batches)) is not None:
                yield Operation(node.lineno, ast.unparse(node), reach)
                return
            elif called(node) == "Column":
                return  # whatever it calls only names a type or a default
        for child in ast.iter_child_nodes(node):
            yield from self.walk(child, batches)

    def _reach(self, call: ast.Call, batches: dict[str, str | None]) -> Reach | None:
        name, owner = called(call), ast.unparse(call.func).partition(".")[0]
        if name in _SENDS_SQL:
            sql = _sql(argument(call, 0, "sqltext"))
            filled = _FILLS.fullmatch(sql or "")
            return None if filled and filled.groups() in self.new_columns else reach_of_sql(sql)
        if owner in batches:
            return self._of_operation(call, batches[owner])
        if owner == "op" and name not in _LOOKS_ONLY:
            position, keyword = _TABLE_ARGUMENT.get(name, (0, "table_name"))
            return self._of_operation(call, literal(argument(call, position, keyword)))
        is_known = name == "Column" or owner in self.from_libraries or owner in self.followed or name in _LOOKS_ONLY
        return None if is_known and not name.startswith("drop") else doubts.ANYWHERE

    def _of_operation(self, call: ast.Call, table: str | None) -> Reach | None:
        name = called(call)
        if name == "create_table":
            self.new_tables.add(table)
        if name in _HARMLESS:
            return None
        if name not in _TABLE_ARGUMENT:
            return doubts.ANYWHERE
        if name == "add_column" and self._adds_optional_column(call, table):
            return None
        if name == "create_index" and not constant(argument(call, None, "unique")):
            return None
        if table is None:
            return doubts.ANYWHERE
        if name == "alter_column" and (table, _column_name(call)) in self.new_columns:
            return None
        if name.startswith(("create", "add")) and (table in self.new_tables or self._names_new_columns(call, table)):
            return None
        return doubts.of_tables([table])

    def _adds_optional_column(self, call: ast.Call, table: str | None) -> bool:
        column = argument(call, len(call.args) - 1 if call.args else None, "column")
        if not isinstance(column, ast.Call):
            return False
        self.new_columns.add((table, literal(argument(column, 0, "name"))))
        may_be_null = constant(argument(column, None, "nullable")) is not False
        has_default = argument(column, None, "server_default") is not None
        return (may_be_null or has_default) and not constant(argument(column, None, "primary_key"))

    def _names_new_columns(self, call: ast.Call, table: str) -> bool:
        lists = [each for each in (*call.args, *(each.value for each in call.keywords)) if isinstance(each, ast.List)]
        return bool(lists) and all((table, literal(each)) in self.new_columns for each in lists[0].elts)


def _column_name(call: ast.Call) -> str:
    """In a batch, the table's name does not come before it."""
    position = 1 if ast.unparse(call.func).startswith("op.") else 0
    return literal(argument(call, position, "column_name")) or ""


def _sql(node: ast.expr | None) -> str | None:
    if isinstance(node, ast.Call) and called(node) in ("text", "DDL"):
        node = argument(node, 0, "text")
    return literal(node)
