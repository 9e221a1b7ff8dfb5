"""Reads the operations of a Django migration. What undoes one never counts."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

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
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.doubts import Reach

_HARMLESS = (
    "CreateModel", "AddIndex", "AddIndexConcurrently", "RemoveIndex", "RemoveIndexConcurrently", "RenameIndex",
    "AlterIndexTogether", "AlterModelOptions", "AlterModelManagers", "AlterModelTableComment", "CreateExtension",
    "CreateCollation",
)  # fmt: skip
_ON_A_FIELD = ("AddField", "RemoveField", "AlterField", "RenameField")
_ON_A_MODEL = (
    "DeleteModel", "RenameModel", "AlterModelTable", "AlterUniqueTogether", "AlterOrderWithRespectTo", "AddConstraint",
    "RemoveConstraint", "AlterConstraint", "AddConstraintNotValid", "ValidateConstraint",
)  # fmt: skip
_FILLS_OLD_ROWS = ("null", "blank", "default", "db_default", "auto_now", "auto_now_add")
_REACHES_THE_DATABASE = re.compile(
    r"schema_editor\.(?!connection\.alias)|\b(?:cursor|execute|raw|import|call_command)\b"
)


def wrote(text: str) -> bool:
    return bool(re.search(r"\bmigrations\.Migration\b", text))


class Models:
    """Which tables a model may be stored in. `db_table` can name any, so a model that is not created here is unsure."""

    def __init__(self, migrations: list[str], catalog: Catalog) -> None:
        self.tables = [each.node for each in catalog.relations()] if migrations else []
        wanted = catalog.draft.only.names if catalog.draft.only else None
        self.names = {table.name for table in self.tables}.union(wanted or ())  # some may be in another schema
        self.created: dict[str, set[str]] = {}  # each model, with the names that db_table has given it
        for text in migrations:
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                for call in (each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.Call)):
                    self._note(call)

    def _note(self, call: ast.Call) -> None:
        model = (literal(argument(call, 0, "name")) or "").lower()
        if called(call) == "AlterModelTable":
            self.created.setdefault(model, set()).add(literal(argument(call, 1, "table")) or model)
        elif called(call) == "CreateModel":
            names = self.created.setdefault(model, set())
            options = argument(call, 2, "options")
            for key, value in zip(options.keys, options.values, strict=True) if isinstance(options, ast.Dict) else ():
                if literal(key) == "db_table":
                    names.add((literal(value) or model).replace('"', ""))

    def reach(self, model: str | None, field: str | None = None) -> Reach:
        if model is None or not self.names:
            return doubts.ANYWHERE
        model = model.lower()
        alike = [name for name in self.names if _is_named_for(name, model)]
        if alike or model in self.created:
            return doubts.of_tables([model, *alike, *self.created.get(model, ())])
        if field is None or not self.tables:
            return doubts.ANYWHERE
        columns = (field.lower(), f"{field.lower()}_id")
        having = [table.name for table in self.tables if any(each.name.lower() in columns for each in table.fields)]
        return doubts.of_tables([model, *having])


def _is_named_for(table: str, model: str) -> bool:
    """As shop_orderline or order_lines is for OrderLine."""
    endings = (model, f"{model}s", f"{model}es", f"{model.removesuffix('y')}ies")
    return table.lower().replace("_", "").endswith(endings)


def operations(text: str, models: Models) -> list[Operation]:
    module = ast.parse(text)
    mentions = [each for each in ast.walk(module) if isinstance(each, ast.Name | ast.Attribute) and _is_the_list(each)]
    lists = [each.value for each in ast.walk(module) if isinstance(each, ast.Assign) and _is_the_list(each.targets[0])]
    if len(mentions) != len(lists) or re.search(r"\bdef apply\(", text):
        return [Operation(None, "operations that are put together as it runs", doubts.ANYWHERE)]
    migration = _Migration(module, models)
    return [operation for each in lists for operation in migration.listed(each)]


def _is_the_list(node: ast.expr) -> bool:
    return ast.unparse(node) in ("operations", "self.operations", "Migration.operations")


class _Migration:
    def __init__(self, module: ast.Module, models: Models) -> None:
        self.models = models
        self.functions = {each.name: each for each in module.body if isinstance(each, ast.FunctionDef)}
        self.new_models: set[str] = set()
        self.new_fields: set[tuple[str, str]] = set()

    def listed(self, node: ast.expr) -> Iterator[Operation]:
        for each in node.elts if isinstance(node, ast.List | ast.Tuple) else [node]:
            if not isinstance(each, ast.Call):
                yield Operation(each.lineno, ast.unparse(each), doubts.ANYWHERE)
            elif called(each) == "SeparateDatabaseAndState":
                if inner := argument(each, 0, "database_operations"):
                    yield from self.listed(inner)
            elif (reach := self._reach(each)) is not None:
                yield Operation(each.lineno, ast.unparse(each), reach)

    def _reach(self, call: ast.Call) -> Reach | None:
        name = called(call)
        model = literal(
            argument(call, None, "model_name") or argument(call, None, "old_name") or argument(call, 0, "name")
        )
        if name in _ON_A_FIELD:
            model = literal(argument(call, 0, "model_name"))
        if name == "CreateModel" and model:
            self.new_models.add(model.lower())
        if name in ("AddField", "AlterField") and self._alters_new_field(call, model or ""):
            return None
        if name in _HARMLESS or name.endswith("Extension") or (name == "AddField" and _is_optional(call)):
            return None
        if name in ("AddField", "AddConstraint", "AlterUniqueTogether") and (model or "").lower() in self.new_models:
            return None
        if name in _ON_A_FIELD and name != "AddField":
            return self.models.reach(model, literal(argument(call, 1, "old_name" if name == "RenameField" else "name")))
        if name in (*_ON_A_MODEL, "AddField"):
            return self.models.reach(model)
        if name == "RunSQL":
            return _of_sql(argument(call, 0, "sql"))
        return self._of_python(argument(call, 0, "code")) if name == "RunPython" else doubts.ANYWHERE

    def _alters_new_field(self, call: ast.Call, model: str) -> bool:
        """As when a field is added, filled, and then made required. This notes each field that is added."""
        field = (model.lower(), literal(argument(call, 1, "name")) or "")
        if called(call) == "AddField" and all(field):
            self.new_fields.add(field)
        return called(call) == "AlterField" and field in self.new_fields

    def _of_python(self, code: ast.expr | None) -> Reach | None:
        """A function that only works through the models it asks for can reach only their tables."""
        name = ast.unparse(code) if code else ""
        if name.endswith("RunPython.noop"):
            return None
        if name not in self.functions:
            return doubts.ANYWHERE
        body = ast.Module(self.functions[name].body, [])
        calls = [each for each in ast.walk(body) if isinstance(each, ast.Call)]
        own = {each.id for each in ast.walk(body) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        own |= {*BUILT_IN, "F", "Q", "apps", "models"}
        if _REACHES_THE_DATABASE.search(ast.unparse(body)) or any(_owner(each) not in own for each in calls):
            return doubts.ANYWHERE
        reach = doubts.NO_REACH
        for call in (each for each in calls if called(each) == "get_model" and each.args):
            model = literal(call.args[-1])
            reach = reach.plus(self.models.reach(model.rpartition(".")[2] if model else None))
        return reach


def _owner(call: ast.Call) -> str:
    return re.split(r"\W", ast.unparse(call.func))[0]


def _is_optional(add_field: ast.Call) -> bool:
    field = argument(add_field, 2, "field")
    if not isinstance(field, ast.Call) or constant(argument(field, None, "primary_key")):
        return False
    given = [each.arg for each in field.keywords if each.arg in ("default", "db_default") or constant(each.value)]
    return called(field) == "ManyToManyField" or not set(given).isdisjoint(_FILLS_OLD_ROWS)


def _of_sql(sql: ast.expr | None) -> Reach | None:
    if sql is not None and ast.unparse(sql).endswith("RunSQL.noop"):
        return None
    parts = [literal(each) for each in (sql.elts if isinstance(sql, ast.List | ast.Tuple) else [sql])]
    return reach_of_sql(None if None in parts else ";\n".join(filter(None, parts)))
