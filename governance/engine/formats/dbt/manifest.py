"""A manifest's models, each with the properties that it was compiled from, so that one reader serves both."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from governance.engine.errors import ASSUMED
from governance.engine.formats.dbt import files
from governance.engine.formats.dbt.models import Model
from governance.engine.formats.dbt.project import Project, parents, relation
from governance.engine.formats.dbt.properties import Source, setting
from governance.engine.formats.draft import Draft
from governance.engine.formats.yaml_values import located


def models(manifest: Source, dialect: str, draft: Draft, path: Path | None) -> list[Model]:
    """The project's own models. With a path, the catalog and the project's files are looked for too."""
    nodes = {key: draft.mapping(node, key) for key, node in draft.mapping(manifest.get("nodes"), "nodes").items()}
    name = draft.mapping(manifest.get("metadata"), "metadata").get("project_name")
    folder = files.project_folder(path) if path else None
    project = Project(nodes | draft.mapping(manifest.get("sources"), "sources"), dialect)
    if path:
        _add_catalog(project, manifest, files.catalog_beside(path), draft)
    if folder and draft.with_past:
        project.was_edited = partial(_was_edited, folder, name)
    built = {key: node for key, node in sorted(nodes.items()) if _is_built(node, key in project.catalog)}
    own = {key: node for key, node in built.items() if node.get("package_name") == name} or built
    tests, exposures = _tests(nodes), _exposures(manifest, draft)
    found = []
    for key, node in own.items():
        file = str(folder / node["original_file_path"]) if folder and node.get("original_file_path") else ""
        place = relation(node) if setting(node, "materialized") != "ephemeral" else ()
        found.append(Model(_properties(node, tests[key]), place, file, exposures[key], partial(project.columns, key)))
    return found


def _add_catalog(project: Project, manifest: Source, catalog: Source, draft: Draft) -> None:
    if not catalog:
        return
    ours, theirs = manifest.get("metadata") or {}, catalog.get("metadata") or {}
    same_run = ours.get("invocation_id") == theirs.get("invocation_id")
    project.catalog = catalog["nodes"] | draft.mapping(catalog.get("sources"), "sources")
    project.catalog_is_older = not same_run and str(theirs.get("generated_at")) < str(ours.get("generated_at"))
    if project.catalog_is_older:
        message = "catalog.json is older than this manifest, so a change of type shows only where the SQL casts."
        draft.warn(f"{message} Run dbt docs generate after the build.", code=ASSUMED)


def _was_edited(folder: Path, project_name: str | None, node: Source) -> bool:
    if node.get("resource_type") != "model" or node.get("package_name") != project_name or not node.get("raw_code"):
        return False
    code = files.code_in(folder / str(node.get("original_file_path")))
    return (code or "").split() != str(node["raw_code"]).split()


def _is_built(node: Source, is_catalogued: bool) -> bool:
    if setting(node, "enabled") is False:
        return False
    if node.get("resource_type") == "seed":
        return is_catalogued or bool(node.get("columns") or setting(node, "column_types"))
    return node.get("resource_type") in ("model", "snapshot")


def _exposures(manifest: Source, draft: Draft) -> dict[str, list[Source]]:
    found = defaultdict(list)
    for exposure in draft.mapping(manifest.get("exposures"), "exposures").values():
        for key in parents(exposure):
            found[key].append(exposure)
    return found


def _tests(nodes: dict[str, dict[str, Any]]) -> dict[str, dict[str | None, list[Any]]]:
    """The generic tests of each model, by column."""
    found: dict[str, dict[str | None, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for node in nodes.values():
        about, config = node.get("test_metadata"), node.get("config") or {}
        if not about or not (owner := node.get("attached_node") or "".join(parents(node)[-1:])):
            continue
        arguments = {key: value for key, value in (about.get("kwargs") or {}).items() if key != "model"}
        column = arguments.pop("column_name", None)
        settings = {key: config[key] for key in ("severity", "where", "enabled", "error_if") if key in config}
        name = ".".join(filter(None, (about.get("namespace"), about.get("name"))))
        found[owner][node.get("column_name") or column].append({name: arguments | {"config": settings}})
    return found


def _properties(node: dict[str, Any], tests: dict[str | None, list[Any]]) -> dict[str, Any]:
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
