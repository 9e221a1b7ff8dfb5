"""Rewrites a manifest as the properties file that it was compiled from, so that one reader serves both."""

from collections import defaultdict
from typing import Any

from governance.engine.formats.draft import Draft
from governance.engine.formats.yaml_values import located

_BUILT = ("model", "seed", "snapshot")


def as_properties(manifest: dict[str, Any], draft: Draft) -> dict[str, Any]:
    nodes = {key: draft.mapping(node, key) for key, node in draft.mapping(manifest.get("nodes"), "nodes").items()}
    project = draft.mapping(manifest.get("metadata"), "metadata").get("project_name")
    built = {key: node for key, node in sorted(nodes.items()) if _is_built(node)}
    own = {key: node for key, node in built.items() if node.get("package_name") == project} or built
    tests = _tests(nodes)
    exposures = draft.mapping(manifest.get("exposures"), "exposures").values()
    return {
        "name": project,
        "models": [_model(node, tests[key]) for key, node in own.items()],
        "groups": list(draft.mapping(manifest.get("groups"), "groups").values()),
        "exposures": [each for each in exposures if not own.keys().isdisjoint(_parents(each))],
    }


def _is_built(node: dict[str, Any]) -> bool:
    kind = node.get("resource_type")
    return kind in _BUILT and bool(kind == "model" or node.get("columns"))


def _parents(node: dict[str, Any]) -> list[str]:
    return list((node.get("depends_on") or {}).get("nodes") or ())


def _tests(nodes: dict[str, dict[str, Any]]) -> dict[str, dict[str | None, list[Any]]]:
    """The generic tests of each model, by column."""
    found: dict[str, dict[str | None, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for node in nodes.values():
        about, config = node.get("test_metadata"), node.get("config") or {}
        if not about or not (owner := node.get("attached_node") or "".join(_parents(node)[-1:])):
            continue
        arguments = {key: value for key, value in (about.get("kwargs") or {}).items() if key != "model"}
        column = arguments.pop("column_name", None)
        settings = {key: config[key] for key in ("severity", "where", "enabled", "error_if") if key in config}
        name = ".".join(filter(None, (about.get("namespace"), about.get("name"))))
        found[owner][node.get("column_name") or column].append({name: arguments | {"config": settings}})
    return found


def _model(node: dict[str, Any], tests: dict[str | None, list[Any]]) -> dict[str, Any]:
    columns = [located({"name": name} | column, column) for name, column in (node.get("columns") or {}).items()]
    for column in columns:
        column["data_tests"] = tests.pop(column["name"], [])
    others = [
        {name: arguments | ({"column_name": column} if column else {})}
        for column, listed in tests.items()
        for test in listed
        for name, arguments in test.items()
    ]
    config = (node.get("config") or {}) | {"alias": node.get("alias")}
    own = {"config": config, "columns": columns, "data_tests": others, "v": node.get("version")}
    return located(node | own, node)
