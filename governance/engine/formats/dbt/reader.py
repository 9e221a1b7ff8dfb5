"""Reads dbt's properties. Each model, and each version of one, is a table."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.formats import Imported
from governance.engine.formats.dbt.manifest import as_properties
from governance.engine.formats.dbt.rules import Rules
from governance.engine.formats.deprecation_note import read_lifecycle
from governance.engine.formats.draft import Draft, Node, text_of, texts_of
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.column_types import read_type
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.lexer import tokens_of
from governance.engine.formats.sql.logical import classify
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.formats.yaml_values import line_of, located
from governance.engine.limits import MAX_MANIFEST_BYTES

Source = dict[str, Any]
_KINDS = {"view": "view", "materialized_view": "materialized view", "ephemeral": "ephemeral"}


def read(text: str, *, file: str = "", dialect: str | None = None) -> Imported:
    return _read(load_yaml(text, file=file), Draft(file), dialect)


def read_large(path: Path | str, *, dialect: str | None = None) -> Imported:
    """A manifest that is too large for the YAML reader. Its findings have no lines."""
    try:
        manifest = json.loads(read_text(path, limit=MAX_MANIFEST_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"This is not valid JSON: {error.msg}.", file=str(path), line=error.lineno) from None
    return _read(manifest, Draft(str(path)), dialect)


def _read(document: Any, draft: Draft, dialect: str | None) -> Imported:
    source = draft.mapping(document, "A dbt file")
    adapter = text_of(draft.mapping(source.get("metadata"), "metadata").get("adapter_type"))
    if "nodes" in source:
        source = as_properties(source, draft)
    reader = _Reader(draft, dialects.named(dialect) if dialect else dialects.known(adapter))
    models = [each for model in reader.models(source) for each in reader.versions(model) if _is_enabled(each)]
    tables = [reader.table(model) for model in models]
    _people(source, models, reader)
    if reader.dialect:
        draft.root.custom["dialect"] = reader.dialect
    id = text_of(source.get("name")) or (text_of(models[0]["name"]) if models else "")
    return draft.finish(tables, id=id, missing="There is no model in this dbt file, so it describes no table.")


def _setting(source: Source, key: str) -> Any:
    """A property that dbt has moved under `config`, from either place."""
    config = source.get("config")
    moved = config.get(key) if isinstance(config, dict) else None
    return moved if moved not in (None, {}, []) else source.get(key)


def _meta(source: Source) -> Source:
    meta = _setting(source, "meta")
    return meta if isinstance(meta, dict) else {}


def _is_enabled(model: Source) -> bool:
    return _setting(model, "enabled") is not False


def _people(source: Source, models: list[Source], reader: "_Reader") -> None:
    groups = {text_of(group["name"]): group.get("owner") for group in reader.entries(source, "groups")}
    teams = sorted({text_of(_setting(model, "group")) for model in models} - {""})
    owners = [groups.get(team) for team in teams] + [_meta(model).get("owner") for model in models]
    names = {
        name
        for owner in owners
        for name in texts_of((owner.get("email") or owner.get("name")) if isinstance(owner, dict) else owner)
    }
    members = [{"username": name, "role": "owner"} for name in sorted(names)]
    root = reader.draft.root
    root.keys["team"] = ({"name": ", ".join(teams)} if teams else {}) | ({"members": members} if members else {})
    if consumers := sorted(text_of(exposure["name"]) for exposure in reader.entries(source, "exposures")):
        root.custom["consumers"] = consumers


class _Reader:
    def __init__(self, draft: Draft, dialect: str) -> None:
        self.draft, self.dialect = draft, dialect

    def entries(self, source: Source, key: str) -> list[Source]:
        entries = [self.draft.mapping(each, f"Each of {key}") for each in self.draft.listed(source.get(key), key)]
        if nameless := [each for each in entries if each.get("name") in (None, "")]:
            raise self.draft.error(f"One of these {key} has no name. Give it one, with `name:`.", nameless[0])
        return entries

    def models(self, source: Source) -> list[Source]:
        """What the project builds. Sources are what it reads, so they count only in a file that has nothing else."""
        built = [each for key in ("models", "seeds", "snapshots") for each in self.entries(source, key)]
        sources = [table for each in self.entries(source, "sources") for table in self.entries(each, "tables")]
        if built and sources:
            self.draft.warn(
                "The sources in this file were left out: they are what the project reads, not what it offers."
            )
        return built or sources

    def versions(self, model: Source) -> Iterator[Source]:
        versions = [
            self.draft.mapping(each, "A version") for each in self.draft.listed(model.get("versions"), "versions")
        ]
        if any(each.get("v") is None for each in versions):
            raise self.draft.error(f"A version of {model['name']} has no number. Give it one, with `v:`.", model)
        if not versions:
            yield model
            return
        latest = model.get("latest_version") or max(
            (each["v"] for each in versions), key=lambda v: (len(str(v)), str(v))
        )
        for version in versions:
            config = self.draft.mapping(model.get("config"), "config") | self.draft.mapping(
                version.get("config"), "config"
            )
            own = {"config": config, "latest_version": latest, "columns": self._columns(model, version)}
            yield located(model | version | own, version)

    def _columns(self, model: Source, version: Source) -> list[Source]:
        listed = [self.draft.mapping(each, "A column") for each in self.draft.listed(version.get("columns"), "columns")]
        choice = next((each for each in listed if "name" not in each), {})
        included, excluded = texts_of(choice.get("include", "all")), texts_of(choice.get("exclude"))
        takes_all = included in (["all"], ["*"])
        shared = [each for each in self.entries(model, "columns") if takes_all or each["name"] in included]
        own = [each for each in listed if "name" in each]
        return list(
            {each["name"]: each for each in [*(each for each in shared if each["name"] not in excluded), *own]}.values()
        )

    def table(self, model: Source) -> Node:
        table = _named(model)
        table.physical = _KINDS.get(text_of(_setting(model, "materialized")), "table")
        self._describe(table, model)
        self._lifecycle(table, model)
        columns = self.entries(model, "columns")
        table.fields = [self._column(column) for column in columns]
        rules = Rules(table, self.dialect, self.draft)
        for source, holder in [*zip(columns, table.fields, strict=True), (model, table)]:
            rules.apply(source, holder)
        return table

    def _describe(self, node: Node, source: Source) -> None:
        node.description, node.line = text_of(source.get("description")), line_of(source)
        node.keys["tags"] = texts_of(_setting(source, "tags"))
        read_lifecycle(node, _meta(source))

    def _lifecycle(self, table: Node, model: Source) -> None:
        if day := text_of(model.get("deprecation_date")):
            table.deprecated, table.custom["sunset"] = True, day[:10]
        if (access := _setting(model, "access")) not in (None, "protected"):
            table.custom["access"] = access
        if schema := self.draft.mapping(model.get("config"), "config").get("schema"):
            table.custom["customSchema"] = schema
        if self.draft.mapping(_setting(model, "contract"), "contract").get("enforced"):
            table.custom["contractEnforced"] = True
        else:
            message = f"{table.name} has no enforced contract, so dbt does not hold its SQL to these columns."
            self.draft.warn(message, line=line_of(model))

    def _column(self, source: Source) -> Node:
        column = self._typed(text_of(source.get("data_type")).strip(), source)
        column.name = text_of(source["name"])
        self._describe(column, source)
        column.keys["classification"] = text_of(_meta(source).get("classification"))
        return column

    def _typed(self, written: str, source: Source) -> Node:
        if "{{" in written or "{%" in written:
            self.draft.warn(
                f"{source['name']}: its type is a template, so it is compared as text.", line=line_of(source)
            )
            return Node(physical=written)
        try:
            cursor = Cursor(tokens_of(written, self.dialect), self.dialect)
            node = read_type(cursor, Catalog(self.dialect, self.draft))
            cursor.finish()
        except (NotUnderstood, InputError):
            node = Node(physical=written)
        self._classify(node)
        return node

    def _classify(self, node: Node) -> None:
        classify(node, self.dialect)
        for inner in node.fields:
            self._classify(inner)


def _named(model: Source) -> Node:
    """A version goes by the name of the table that dbt builds for it."""
    name, version = text_of(model["name"]), text_of(model.get("v"))
    alias = text_of(_setting(model, "alias") or model.get("identifier"))
    table = Node(name if not version or alias == name else f"{name}_v{version.replace('.', '_')}")
    if alias and alias != table.name:
        table.keys["physicalName"] = alias
    if version and version == text_of(model.get("latest_version")):
        table.custom["latestVersion"] = True
    return table
