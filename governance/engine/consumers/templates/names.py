"""What the names in a template stand for: `source`, `ref`, `var`, the project's macros, and all that is unknown."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Template, nodes

from governance.engine.consumers.spelling import identifier
from governance.engine.consumers.templates import known_macros
from governance.engine.consumers.templates.limits import TooMuch
from governance.engine.consumers.templates.project import Macro, Project, SourceTable
from governance.engine.consumers.templates.rendering import MODELS, THIS, UNKNOWN_PREFIX, VALUE
from governance.engine.consumers.templates.sandbox import Exposed, Returned, Sandbox, Unknown, give
from governance.engine.usage.catalog import Catalog, Place

_SETTINGS = {"target", "run_started_at", "invocation_id", "flags", "model", "modules", "is_incremental", "execute"}
_RELATION = re.compile(r"\b(source|ref)\s*\(([^()]*)\)")
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_SETTING = re.compile(r"""var\s*\(\s*['"](\w+)""")
_UNSET = object()


@dataclass(frozen=True, slots=True)
class Table(Exposed):
    """What dbt calls a relation."""

    text: str
    identifier: str
    schema: str = VALUE
    database: str = VALUE

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__

    @property
    def name(self) -> str:
        return self.identifier

    table = name

    @property
    def is_placed(self) -> bool:
        return UNKNOWN_PREFIX not in f"{self.schema}.{self.identifier}"

    def render(self, **_: Any) -> Table:
        return self

    include = quote = render


@dataclass(slots=True)
class Effects:
    """What a template does beside giving text."""

    config: dict[str, Any] = field(default_factory=dict)
    queries: list[str] = field(default_factory=list)  # those that it runs while it is rendered
    refs: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    macro_files: set[Path] = field(default_factory=set)


class _Namespace:
    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def __getitem__(self, name: str) -> Any:
        return self._find(name)


class Names:
    def __init__(self, project: Project | None, catalog: Catalog, dialect: str) -> None:
        self.sandbox, self.effects = Sandbox(), Effects()
        self._project, self._catalog, self._dialect = project, catalog, dialect
        self._macros = project.macros if project else {}
        self._package = project.name if project else ""
        self._packages = {package for package, _ in self._macros}.union(known_macros.PACKAGES)
        self._compiled: dict[Macro, tuple[Template, set[str]]] = {}

    def values(self, names: set[str], package: str = "") -> dict[str, Any]:
        """For the names in a template of that package."""
        return {name: self._value(name, package) for name in names - self.sandbox.globals.keys()}

    def _value(self, name: str, package: str) -> Any:
        if name in self._built_in:
            return self._built_in[name]
        if name in _SETTINGS:
            return Unknown(self.sandbox)
        if macro := self._macros.get((package, name)) or self._macros.get((self._package, name)):
            return partial(self._run, macro)
        if name in known_macros.GLOBAL:
            return known_macros.KNOWN[name]
        if name in self._packages:
            return _Namespace(partial(self._in_package, name))
        if name == "adapter":
            return _Namespace(partial(self._of_adapter, package))
        return Unknown(self.sandbox, calls_code=True)

    @property
    def _built_in(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "ref": self.ref,
            "this": Table(f"{MODELS}.{THIS}", THIS),
            "config": _Config(self),
            "var": self._var,
            "env_var": lambda name, default=_UNSET: Unknown(self.sandbox) if default is _UNSET else default,
            "return": give,
            "run_query": self._query,
            "statement": lambda *_, caller, **__: self._query(caller()) and "",
            "log": lambda *_, **__: "",
            "print": lambda *_: "",
            "exceptions": _Namespace(lambda name: lambda *_, **__: ""),
            "zip": lambda *lists: list(zip(*lists, strict=False)),
        }

    def source(self, source_name: Any, table_name: Any) -> Table:
        self.effects.sources.add(str(source_name))
        written = self._project.sources.get((str(source_name), str(table_name))) if self._project else None
        if written:
            parts = self._place_of(written)
        else:  # By default a source's name is its schema's, but its properties may lie in a package.
            parts = ["", str(source_name), str(table_name)]
            if not self._catalog.find(parts, Place()).tables:
                parts[1] = VALUE
        text = ".".join(identifier(part, self._dialect) for part in parts if part)
        return Table(text, parts[2], parts[1], parts[0] or VALUE)

    def _place_of(self, written: SourceTable) -> list[str]:
        """Its database, schema and name. A default that leads to no contract may be only for development."""
        database, schema, name = (str(self._setting(each)).replace('"', "").replace("`", "") for each in written[:3])
        if "." in schema:
            database, _, schema = schema.rpartition(".")
        if not self._catalog.find([schema, name], Place()).tables and self._rests_on_a_default(written.schema):
            schema = VALUE
        if database.lower() not in self._catalog.databases_of(name) and self._rests_on_a_default(written.database):
            database = VALUE
        return [database, schema, name]

    def _rests_on_a_default(self, written: str) -> bool:
        variables = self._project.variables if self._project else {}
        return any(name not in variables for name in _SETTING.findall(written))

    def ref(self, *names: Any, **named: Any) -> Table:
        name = str(names[-1])
        if len(names) > 1 and names[0] != self._package:
            return Table(f"{MODELS}_other.{identifier(name, self._dialect)}", name)
        if self._project:
            name = self._project.model_of(name, named.get("v", named.get("version")))
        self.effects.refs.add(name)
        return Table(f"{MODELS}.{identifier(name, self._dialect)}", name)

    def spelled_out(self, text: str) -> str:
        """For code that cannot be run: itself, the macros that it names, and the tables behind their calls."""
        texts, macros = [text], {name: each for (_, name), each in self._macros.items()}
        for each in texts:
            texts += [macros.pop(name).text for name in set(re.findall(r"\w+", each)) & macros.keys()]
        return _RELATION.sub(self._table_in, "\n".join(texts))

    def _table_in(self, call: re.Match[str]) -> str:
        names = _QUOTED.findall(call[2])
        if call[1] == "source" and len(names) == 2:
            return f" {self.source(*names)} "
        return f" {self.ref(*names[:2])} " if call[1] == "ref" and names else call[0]

    def _setting(self, written: Any) -> Any:
        """A value from YAML, which may hold Jinja too."""
        if not isinstance(written, str) or "{" not in written:
            return written
        try:
            tree = self.sandbox.parse(written)
            if tree.find(nodes.If) or tree.find(nodes.CondExpr):
                return VALUE
            return self.sandbox.compiled(tree).render(self.values(names_in(tree))).strip()
        except (Exception, Returned, TooMuch):  # A template can fail in any way that Python can.
            return VALUE

    def _var(self, name: Any, default: Any = _UNSET) -> Any:
        variables = self._project.variables if self._project else {}
        if name in variables:
            return self._setting(variables[name])
        return Unknown(self.sandbox) if default is _UNSET else default

    def _query(self, sql: Any) -> Unknown:
        self.effects.queries.append(str(sql))
        return Unknown(self.sandbox)

    def _column_values(self, table: Any, column: Any, *_: Any, **named: Any) -> Unknown:
        where, order = named.get("where") or "true", named.get("order_by") or "1"
        return self._query(f"select {column} from {table} where {where} group by 1 order by {order}")

    def _in_package(self, package: str, name: str) -> Any:
        if (package, name) == ("dbt_utils", "get_column_values"):
            return self._column_values
        if package in known_macros.PACKAGES and name in known_macros.KNOWN:
            return known_macros.KNOWN[name]
        if macro := self._macros.get((package, name)):
            return partial(self._run, macro)
        return Unknown(self.sandbox, calls_code=True)

    def _of_adapter(self, package: str, name: str) -> Any:
        if name == "quote":
            return lambda column: identifier(str(column), self._dialect)
        return partial(self._dispatch, package) if name == "dispatch" else Unknown(self.sandbox, calls_code=True)

    def _dispatch(self, package: str, macro_name: str, macro_namespace: str = "") -> Any:
        for prefix in (self._dialect, "default"):
            for owner in (macro_namespace, package, self._package):
                if macro := self._macros.get((owner, f"{prefix}__{macro_name}")):
                    return partial(self._run, macro)
        return Unknown(self.sandbox, calls_code=True)

    def _run(self, macro: Macro, /, *arguments: Any, **named: Any) -> Any:
        self.effects.macro_files.add(macro.file)
        try:
            if macro not in self._compiled:
                tree = self.sandbox.parse(macro.text)
                self._compiled[macro] = (self.sandbox.compiled(tree), names_in(tree))
            template, names = self._compiled[macro]
            module = template.make_module(self.values(names, macro.package))
            return getattr(module, macro.name)(*arguments, **named)
        except Returned as returned:
            return returned.value
        except Exception:  # A macro that needs a real database can fail in any way.
            return self.sandbox.not_run([*arguments, *named.values(), self.spelled_out(macro.text)])


class _Config(Exposed):
    def __init__(self, names: Names) -> None:
        self._names = names

    def __call__(self, *given: Any, **named: Any) -> str:
        self._names.effects.config.update(*given, **named)
        return ""

    def get(self, name: str, default: Any = None) -> Any:
        return self._names.effects.config.get(name, default)


def names_in(tree: nodes.Template) -> set[str]:
    return {each.name for each in tree.find_all(nodes.Name)}
