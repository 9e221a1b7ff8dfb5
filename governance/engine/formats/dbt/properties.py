"""Looking things up in dbt's properties, where most may stand in either of two places."""

from collections.abc import Iterator
from typing import Any

from governance.engine.formats.deprecation_note import read_lifecycle
from governance.engine.formats.draft import Draft, Node, text_of, texts_of
from governance.engine.formats.yaml_values import line_of, located

Source = dict[str, Any]


def setting(source: Source, key: str) -> Any:
    """A property that dbt has moved under `config`, from either place."""
    config = source.get("config")
    moved = config.get(key) if isinstance(config, dict) else None
    return moved if moved not in (None, {}, []) else source.get(key)


def meta(source: Source) -> Source:
    found = setting(source, "meta")
    return found if isinstance(found, dict) else {}


def describe(node: Node, source: Source) -> None:
    node.description, node.line = text_of(source.get("description")), line_of(source)
    node.keys["tags"] = texts_of(setting(source, "tags"))
    read_lifecycle(node, meta(source))


def entries(source: Source, key: str, draft: Draft) -> list[Source]:
    found = [draft.mapping(each, f"Each of {key}") for each in draft.listed(source.get(key), key)]
    if nameless := [each for each in found if each.get("name") in (None, "")]:
        raise draft.error(f"One of these {key} has no name. Give it one, with `name:`.", nameless[0])
    return found


def versions(model: Source, draft: Draft) -> Iterator[Source]:
    """Each version as a model of its own, or else the model itself."""
    listed = [draft.mapping(each, "A version") for each in draft.listed(model.get("versions"), "versions")]
    if any(each.get("v") is None for each in listed):
        raise draft.error(f"A version of {model['name']} has no number. Give it one, with `v:`.", model)
    if not listed:
        yield model
        return
    latest = model.get("latest_version") or max((each["v"] for each in listed), key=lambda v: (len(str(v)), str(v)))
    for version in listed:
        config = draft.mapping(model.get("config"), "config") | draft.mapping(version.get("config"), "config")
        own = {"config": config, "latest_version": latest, "columns": _columns(model, version, draft)}
        yield located(model | version | own, version)


def _columns(model: Source, version: Source, draft: Draft) -> list[Source]:
    listed = [draft.mapping(each, "A column") for each in draft.listed(version.get("columns"), "columns")]
    choice = next((each for each in listed if "name" not in each), {})
    included, excluded = texts_of(choice.get("include", "all")), texts_of(choice.get("exclude"))
    takes_all = included in (["all"], ["*"])
    shared = [each for each in entries(model, "columns", draft) if takes_all or each["name"] in included]
    kept = [each for each in shared if each["name"] not in excluded]
    own = [each for each in listed if "name" in each]
    return list({each["name"]: each for each in [*kept, *own]}.values())
