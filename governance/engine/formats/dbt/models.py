"""The models of a properties file, and the shape in which a manifest gives its own."""

from collections.abc import Callable
from dataclasses import dataclass, field

from governance.engine.formats.dbt.columns import UNKNOWN, Columns
from governance.engine.formats.dbt.properties import Source, entries, setting, versions
from governance.engine.formats.draft import Draft, text_of
from governance.engine.formats.yaml_values import located


@dataclass(frozen=True)
class Model:
    """A model, one version of one, a seed, a snapshot or a source's table."""

    properties: Source
    place: tuple[str, ...] = ()  # its database, schema and name, or as many of the last as are known
    file: str = ""  # the one that builds it
    exposures: list[Source] = field(default_factory=list)
    built: Callable[[], Columns] = lambda: UNKNOWN  # worked out only for the models that are wanted


def of_properties(source: Source, draft: Draft) -> list[Model]:
    """What the project builds. Sources are what it reads, so they count only in a file that has nothing else."""
    exposures = entries(source, "exposures", draft)
    built = [each for key in ("models", "seeds", "snapshots") for each in entries(source, key, draft)]
    tables = [
        _source_table(table, each, draft)
        for each in entries(source, "sources", draft)
        for table in entries(each, "tables", draft)
    ]
    if built and tables:
        draft.warn("The sources in this file were left out: they are what the project reads, not what it offers.")
    models = [Model(version) for each in built for version in versions(each, draft)] or tables
    for model in models:
        model.exposures.extend(each for each in exposures if _depends_on(each, model))
    return [model for model in models if setting(model.properties, "enabled") is not False]


def _source_table(table: Source, source: Source, draft: Draft) -> Model:
    """A table takes its schema from its source, and its freshness too unless it has its own."""
    config = draft.mapping(table.get("config"), "config")
    inherited = {key: setting(source, key) for key in ("freshness", "loaded_at_field", "enabled") if key not in config}
    name = table.get("identifier") or table["name"]
    parts = (source.get("database"), source.get("schema") or source["name"], name)
    return Model(located(inherited | table, table), tuple(text_of(part) for part in parts if part))


def _depends_on(exposure: Source, model: Model) -> bool:
    name, written = text_of(model.properties["name"]), text_of(exposure.get("depends_on"))
    return f"'{name}'" in written or f'"{name}"' in written
