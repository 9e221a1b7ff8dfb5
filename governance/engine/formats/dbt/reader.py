"""Reads a dbt project. Each model, and each version of one, is a table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from governance.engine.contract import Alteration
from governance.engine.errors import NOT_UNDERSTOOD, Doubt
from governance.engine.files.text import read_text
from governance.engine.formats import Imported
from governance.engine.formats.dbt import files, manifest
from governance.engine.formats.dbt.columns import Columns
from governance.engine.formats.dbt.fields import Fields
from governance.engine.formats.dbt.models import Model, of_properties
from governance.engine.formats.dbt.project import Project
from governance.engine.formats.dbt.properties import Source, describe, entries, meta, setting
from governance.engine.formats.dbt.rules import Rules
from governance.engine.formats.draft import Draft, Node, text_of, texts_of
from governance.engine.formats.selection import Selection, bare_name
from governance.engine.formats.sql import dialects
from governance.engine.formats.yaml_io import load_yaml
from governance.engine.formats.yaml_values import line_of

_KINDS = {"view": "view", "materialized_view": "materialized view", "ephemeral": "ephemeral"}
_ONE_DATABASE = ("postgres", "duckdb", "sqlite")  # a query cannot choose its database, so that is no part of a name
_NO_MODEL = "There is no model in this dbt file, so it describes no table."


def read(text: str, *, file: str = "", dialect: str | None = None) -> Imported:
    draft = Draft(file)
    return _Document.of(load_yaml(text, file=file), draft, dialect).whole(draft)


def read_file(
    path: Path, *, dialect: str | None = None, only: Selection | None = None, with_past: bool = False
) -> Imported:
    """With `with_past` it is read as a schema: from its SQL files too, and with a note of what is not known."""
    draft = Draft(str(path), with_past=with_past, only=only)
    return _Document.at(path, draft, dialect).whole(draft)


def read_each(path: Path, *, dialect: str | None = None, only: Selection) -> Iterator[Imported]:
    """One document for each model that is built, with its own owners and consumers."""
    draft = Draft(str(path), only=only)
    document = _Document.at(path, draft, dialect)
    if not document.models:
        raise draft.error(_NO_MODEL)
    for model, table in document.named():
        if draft.wants(table) and table.physical != "ephemeral":
            yield document.imported([(model, table)], Draft(str(path), only=only), table.name)


@dataclass(frozen=True)
class _Document:
    name: str
    dialect: str
    models: list[Model]
    groups: list[Source]
    exposures: list[Source]

    @classmethod
    def at(cls, path: Path, draft: Draft, dialect: str | None) -> "_Document":
        if path.suffix.lower() == ".json":
            return cls.of(files.read_json(path), draft, dialect, path)
        document = cls.of(load_yaml(read_text(path), file=str(path)), draft, dialect)
        if not draft.with_past:
            return document
        return replace(document, models=[_with_its_sql(each, path, document.dialect) for each in document.models])

    @classmethod
    def of(cls, content: Any, draft: Draft, dialect: str | None, path: Path | None = None) -> "_Document":
        source = draft.mapping(content, "A dbt file")
        metadata = draft.mapping(source.get("metadata"), "metadata")
        dialect = dialects.named(dialect) if dialect else dialects.known(text_of(metadata.get("adapter_type")))
        if "nodes" not in source:
            groups, exposures = entries(source, "groups", draft), entries(source, "exposures", draft)
            return cls(text_of(source.get("name")), dialect, of_properties(source, draft), groups, exposures)
        models = manifest.models(source, dialect, draft, path)
        groups = list(draft.mapping(source.get("groups"), "groups").values())
        exposures = [exposure for model in models for exposure in model.exposures]
        return cls(text_of(metadata.get("project_name")), dialect, models, groups, exposures)

    def whole(self, draft: Draft) -> Imported:
        id = self.name or (text_of(self.models[0].properties["name"]) if self.models else "")
        return self.imported(self.named(), draft, id)

    def named(self) -> list[tuple[Model, Node]]:
        """A table goes by its model's name. Only namesakes, as in two sources, take their schema's name as well."""
        named = [(model, _named(model, self.dialect)) for model in self.models]
        namesakes = Counter(table.name for _, table in named)
        for model, table in named:
            if namesakes[table.name] > 1 and len(model.place) > 1:
                table.name = f"{model.place[-2]}_{table.name}"
        return named

    def imported(self, named: list[tuple[Model, Node]], draft: Draft, id: str) -> Imported:
        wanted = []
        for model, table in named:
            if draft.wants(table):
                _fill(table, model, self.dialect, draft)
                wanted.append(model)
        exposures = [each for model in wanted for each in model.exposures] if draft.only else self.exposures
        _people([model.properties for model in wanted], self.groups, exposures, draft.root)
        if self.dialect:
            draft.root.custom["dialect"] = self.dialect
        imported = draft.finish([table for _, table in named], id=id, missing=_NO_MODEL)
        built_by = [
            Alteration(model.file, None, bare_name(name))
            for model, table in named
            for name in {table.name, table.keys.get("physicalName", table.name)}
            if model.file
        ]
        return replace(imported, alterations=tuple(built_by))


def _with_its_sql(model: Model, properties_file: Path, dialect: str) -> Model:
    properties = model.properties
    stem = f"{properties['name']}_v{properties['v']}" if properties.get("v") else properties["name"]
    path = properties_file.parent / f"{properties.get('defined_in') or stem}.sql"
    if model.place or not path.is_file():
        return model
    return replace(model, file=str(path), built=partial(_columns_in, path, dialect))


def _columns_in(path: Path, dialect: str) -> Columns:
    """Only dbt can render Jinja, so SQL that has any leaves the documented columns standing."""
    found = Project({"model": {"raw_code": files.code_in(path)}}, dialect).columns("model")
    return replace(found, doubt="")


def _named(model: Model, dialect: str) -> Node:
    """A version goes by the name of the table that dbt builds for it."""
    properties = model.properties
    name, version = text_of(properties["name"]), text_of(properties.get("v"))
    alias = text_of(setting(properties, "alias"))
    table = Node(name if not version or alias == name else f"{name}_v{version.replace('.', '_')}")
    table.physical = _KINDS.get(text_of(setting(properties, "materialized")), "table")
    stored = ".".join(model.place[-2:] if dialect in _ONE_DATABASE else model.place) or alias
    if "{{" in stored or "{%" in stored:  # only dbt knows where this is, so it is compared as text
        table.custom["customSchema"] = stored
        stored = model.place[-1] if model.place and "{" not in model.place[-1] else ""
    if stored and stored != table.name:
        table.keys["physicalName"] = stored
    if version and version == text_of(properties.get("latest_version")):
        table.custom["latestVersion"] = True
    return table


def _fill(table: Node, model: Model, dialect: str, draft: Draft) -> None:
    properties, built = model.properties, model.built()
    describe(table, properties)
    _settings(table, properties, draft)
    fields = Fields(table, properties, dialect, draft)
    fields.read(entries(properties, "columns", draft), built)
    rules = Rules(table, dialect, draft)
    for source, holder in [*fields.documented, (properties, table)]:
        rules.apply(source, holder)
    _freshness(table, properties, draft)
    if built.doubt and draft.with_past:
        names = frozenset(map(bare_name, (table.name, table.keys.get("physicalName", table.name))))
        message = f"The columns of {table.name} are not known: {built.doubt}"
        draft.report(Doubt(NOT_UNDERSTOOD, message, file=model.file or draft.file, names=names, spares=built.certain))
    if not built.complete and (built.doubt or not table.custom.get("contractEnforced")):
        _note_unlisted(table, model, built, draft)


def _settings(table: Node, model: Source, draft: Draft) -> None:
    if day := text_of(model.get("deprecation_date")):
        table.deprecated, table.custom["sunset"] = True, day[:10]
    if (access := setting(model, "access")) not in (None, "protected"):
        table.custom["access"] = access
    config = draft.mapping(model.get("config"), "config")
    for key, name in (("schema", "customSchema"), ("database", "customDatabase")):
        if value := config.get(key) or config.get(f"target_{key}"):
            table.custom[name] = value
    if draft.mapping(setting(model, "contract"), "contract").get("enforced"):
        table.custom["contractEnforced"] = True


def _note_unlisted(table: Node, model: Model, built: Columns, draft: Draft) -> None:
    if draft.with_past:
        table.custom["hasUnlistedColumns"] = True
    if not (built.doubt and draft.with_past):
        message = (
            f"{table.name} has no enforced contract, and no catalog.json lists its columns, so some may be missing."
        )
        draft.warn(message, line=line_of(model.properties))


def _freshness(table: Node, model: Source, draft: Draft) -> None:
    """A source is stale once `error_after` has passed. `warn_after` promises nothing."""
    limit = draft.mapping(draft.mapping(setting(model, "freshness"), "freshness").get("error_after"), "error_after")
    if limit.get("count") is None or not limit.get("period"):
        return
    column = text_of(setting(model, "loaded_at_field"))
    is_field = any(field.name == column for field in table.fields)
    element = f"{table.name}.{column}" if is_field else table.name
    level = {"property": "latency", "value": limit["count"], "unit": f"{limit['period']}s", "element": element}
    draft.root.keys.setdefault("slaProperties", []).append(level)


def _people(models: list[Source], groups: list[Source], exposures: list[Source], root: Node) -> None:
    leaders = {text_of(group["name"]): group.get("owner") for group in groups}
    teams = sorted({text_of(setting(model, "group")) for model in models} - {""})
    owners = [leaders.get(team) for team in teams] + [meta(model).get("owner") for model in models]
    names = {name for owner in owners for name in _addresses(owner)}
    members = [{"username": name, "role": "owner"} for name in sorted(names)]
    root.keys["team"] = ({"name": ", ".join(teams)} if teams else {}) | ({"members": members} if members else {})
    consumers = dict(sorted((text_of(each["name"]), _addresses(each.get("owner"))) for each in exposures))
    if consumers:
        root.custom["consumers"] = list(consumers)
    if contacts := {name: addresses[0] for name, addresses in consumers.items() if addresses}:
        root.custom["consumerContacts"] = contacts


def _addresses(owner: Any) -> list[str]:
    return texts_of((owner.get("email") or owner.get("name")) if isinstance(owner, dict) else owner)
