"""What a project really builds. Its properties list only the columns that somebody documented.

The SQL has the last word on which columns there are, since a catalog shows the last build, which may be older.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from governance.engine.formats.dbt.columns import UNKNOWN, Column, Columns
from governance.engine.types import parse_type

Source = dict[str, Any]

_SAYS_NOTHING = re.compile(r"\{#.*?#\}|\{\{-?\s*config\s*\(.*?\)\s*-?\}\}", re.S)
_RELATION = re.compile(r"\{\{-?\s*(?:ref|source)\s*\(([^(){}]*)\)\s*-?\}\}")
_QUOTED = re.compile(r"""['"](\w+)['"]""")
_RESHAPES = re.compile(
    r"\balter\s+(?:table|view)\b[^;]{0,500}?\b(?:drop|rename)\s++"
    r"(?!(?:constraint|default|not|index|primary|foreign|row|all|clustering|search)\b)",
    re.IGNORECASE,
)
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
_GENERATE = "Run dbt docs generate after the build, so that catalog.json lies beside the manifest."
_NOT_COMPILED = "has Jinja in its SQL, and the manifest does not hold the result. Run dbt compile."
_NOT_READ = f"is built by code whose columns could not be worked out. {_GENERATE}"
_HOOKED = f"has a post-hook that drops or renames a column. {_GENERATE}"
_LEFT_OPEN = f"selects columns that its SQL does not name, as * does. {_GENERATE}"
_STALE = f"may have changed since catalog.json was written, which is older than the manifest. {_GENERATE}"
_EDITED = "was edited after the manifest was written. Run dbt compile."


@dataclass
class Project:
    nodes: dict[str, Source]  # models, seeds, snapshots and sources, by dbt's unique id
    dialect: str
    catalog: dict[str, Source] = field(default_factory=dict)  # catalog.json's entries, by the same id
    catalog_is_older: bool = False  # than the manifest
    was_edited: Callable[[Source], bool] = lambda node: False
    _found: dict[str, Columns] = field(default_factory=dict)

    def columns(self, key: str) -> Columns:
        """Parents come first, without recursion: a chain of models may be thousands long."""
        waiting, seen = [key], {key}
        while waiting:
            node = self.nodes[waiting[-1]]
            parent = next((each for each in parents(node) if self._is_pending(each, seen)), None)
            if parent:
                waiting.append(parent)
                seen.add(parent)
            elif (done := waiting.pop()) not in self._found:
                self._found[done] = self._work_out(done, node)
        return self._found[key]

    def _is_pending(self, key: str, seen: set[str]) -> bool:
        return key in self.nodes and key not in self._found and key not in seen

    def _work_out(self, key: str, node: Source) -> Columns:
        if self.was_edited(node):
            return replace(UNKNOWN, doubt=f"{node.get('name')} {_EDITED}")
        found = self._of_code(node)
        if node.get("resource_type") == "snapshot":
            found = Columns.joined([found, _snapshot_columns(node)])
        if stored := _catalogued(self.catalog.get(key)):
            found = self._with_catalog(found, stored)
        if is_enforced(node):
            found = self._as_enforced(found, node)
        elif stored and self.catalog_is_older and not (found.complete and all(each.cast for each in found.listed)):
            found = replace(found, doubt=found.doubt or f"{node.get('name')} {_STALE}")
        if _is_reshaped_by_hook(node):
            return self._after_hooks(found, stored, node)
        return replace(found, certain=self._certain(found))

    def _certain(self, found: Columns) -> frozenset[str]:
        """Beside an old catalog, only a cast shows that a column and its type do not come from there."""
        return frozenset(each.name.lower() for each in found.listed if each.cast or not self.catalog_is_older)

    def _after_hooks(self, found: Columns, stored: Columns | None, node: Source) -> Columns:
        """Only a fresh catalog shows what a hook leaves."""
        if not stored or self.catalog_is_older:
            return replace(found, complete=False, doubt=f"{node.get('name')} {_HOOKED}")
        return stored

    def _as_enforced(self, found: Columns, node: Source) -> Columns:
        """dbt builds exactly the columns that are listed, with their types, or else refuses to build."""
        declared = {name.lower(): entry for name, entry in (node.get("columns") or {}).items()}
        listed = found.listed
        if not found.complete:
            names = dict.fromkeys(name.partition(".")[0] for name in node.get("columns") or ())
            listed = tuple(found.named(name) or Column(name) for name in names if not found.lacks(name))
        columns = []
        for column in listed:
            written = str(declared.get(column.name.lower(), {}).get("data_type") or "")
            cast, kind = (parse_type(each, self.dialect).name for each in (column.cast, written))
            columns.append(column._replace(cast=written) if written and cast in ("", kind) else column)
        return Columns(tuple(columns))

    def _of_code(self, node: Source) -> Columns:
        compiled = node.get("compiled_code") or node.get("compiled_sql")
        written = node.get("raw_code") or node.get("raw_sql")
        if not (compiled or written):
            return UNKNOWN
        if node.get("language") == "python":
            return replace(UNKNOWN, doubt=f"{node.get('name')} {_NOT_READ}")
        sql = compiled or without_jinja(str(written))
        if sql is None:
            return replace(UNKNOWN, doubt=f"{node.get('name')} {_NOT_COMPILED}")
        from governance.engine.formats.dbt.selects import selected  # sqlglot is slow to load

        found = selected(sql, self.dialect, lambda name: self._lookup(name, node))
        if found is None:
            return replace(UNKNOWN, doubt=f"{node.get('name')} {_NOT_READ}")
        return found if found.complete else replace(found, doubt=f"{node.get('name')} {_LEFT_OPEN}")

    def _lookup(self, name: tuple[str, ...], child: Source) -> Columns:
        """A parent, by its relation's name in compiled SQL, or by the name that `without_jinja` gave it."""
        found = [key for key in self._read_by(child) if name in self._names[key]]
        return self._found.get(found[0], UNKNOWN) if len(found) == 1 else UNKNOWN

    def _read_by(self, child: Source) -> set[str]:
        """Its parents and, since dbt compiles an ephemeral model into its children, that one's parents too."""
        found, waiting = set(), parents(child)
        while waiting:
            key = waiting.pop()
            if key in self.nodes and key not in found:
                found.add(key)
                if (self.nodes[key].get("config") or {}).get("materialized") == "ephemeral":
                    waiting += parents(self.nodes[key])
        return found

    @cached_property
    def _names(self) -> dict[str, set[tuple[str, ...]]]:
        names = {}
        for key, node in self.nodes.items():
            place = tuple(part.lower() for part in relation(node))
            reference = _placeholder([node.get("source_name") or "", node.get("name") or ""])
            names[key] = {place, place[-2:], (reference,)}
        return names

    def _with_catalog(self, found: Columns, stored: Columns) -> Columns:
        """The catalog gives the types, and the columns that the SQL leaves open."""
        typed = []
        for column in found.listed:
            entry = stored.named(column.name)
            typed.append(column._replace(stored=entry.stored if entry else ""))
        if found.complete:
            return Columns(tuple(typed))
        known = Columns(tuple(typed))
        kept = [known.named(each.name) or each for each in stored.listed if not found.lacks(each.name)]
        merged = Columns.joined([Columns(tuple(kept)), known])
        return replace(merged, complete=False, doubt=found.doubt) if self.catalog_is_older else merged


def parents(node: Source) -> list[str]:
    return list((node.get("depends_on") or {}).get("nodes") or ())


def _is_reshaped_by_hook(node: Source) -> bool:
    hooks = (node.get("config") or {}).get("post-hook") or ()
    return any(_RESHAPES.search(str(hook.get("sql") if isinstance(hook, dict) else hook)) for hook in hooks)


def is_enforced(node: Source) -> bool:
    contract = (node.get("config") or {}).get("contract") or node.get("contract") or {}
    return isinstance(contract, dict) and bool(contract.get("enforced"))


def relation(node: Source) -> tuple[str, ...]:
    """Its database, schema and name, or as many of the last as the manifest gives."""
    if written := node.get("relation_name"):
        parts = re.findall(r'"((?:[^"]|"")*)"|`([^`]*)`|\[([^\]]*)\]|([^.]+)', str(written))
        return tuple("".join(part).replace('""', '"') for part in parts)
    name = node.get("alias") or node.get("identifier") or node.get("name")
    return tuple(str(part) for part in (node.get("database"), node.get("schema"), name) if part)


def without_jinja(code: str) -> str | None:
    """The SQL of a model that uses only `ref`, `source` and `config`, which need no dbt to be understood."""
    sql = _RELATION.sub(lambda call: _placeholder(_QUOTED.findall(call[1])), _SAYS_NOTHING.sub(" ", code))
    return None if "{{" in sql or "{%" in sql else sql


def _placeholder(names: list[str]) -> str:
    return "__".join(["dbt", *filter(None, names)]).lower()


def _catalogued(entry: Source | None) -> Columns | None:
    """BigQuery lists a struct's members too, under dotted names. The struct's own type already holds them."""
    columns = sorted(((entry or {}).get("columns") or {}).values(), key=lambda column: column.get("index") or 0)
    names = {str(column["name"]) for column in columns}
    listed = [
        Column(str(column["name"]), stored=str(column.get("type") or ""))
        for column in columns
        if str(column["name"]).rpartition(".")[0] not in names
    ]
    return Columns(tuple(listed)) if listed else None


def _snapshot_columns(node: Source) -> Columns:
    config = node.get("config") or {}
    renamed = config.get("snapshot_meta_column_names") or {}
    names = [*_SNAPSHOT_COLUMNS, "dbt_is_deleted"] if config.get("hard_deletes") == "new_record" else _SNAPSHOT_COLUMNS
    return Columns(tuple(Column(renamed.get(name) or name) for name in names))
