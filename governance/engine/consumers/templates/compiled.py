"""The SQL that dbt itself last compiled, for a model whose macros cannot be run here."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import Any

from governance.engine.consumers.templates.names import Names
from governance.engine.consumers.templates.project import Project
from governance.engine.errors import InputError
from governance.engine.files.text import clean
from governance.engine.formats.dbt.files import read_json

Node = dict[str, Any]


class Compiled:
    def __init__(self, project: Project, names: Names) -> None:
        self._project, self._names = project, names

    def sql_of(self, file: Path, source: str) -> str | None:
        """With its parents named as `ref` and `source` name them. None if it or a macro has changed since."""
        try:
            node = self._models.get(file)
            if not node or clean(node["raw_code"]).strip() != source.strip() or not self._has_same_macros(node):
                return None
            return self._with_own_names(node)
        except (AttributeError, LookupError, TypeError, InputError):  # Then the model stays undecided.
            return None

    @cached_property
    def _manifest(self) -> Node:
        try:
            return read_json(self._project.target / "manifest.json")
        except InputError:
            return {}

    @cached_property
    def _models(self) -> dict[Path, Node]:
        own = [node for node in self._manifest["nodes"].values() if node["package_name"] == self._project.name]
        return {
            self._project.folder / node["original_file_path"].replace("\\", "/"): node
            for node in own
            if node.get("compiled_code") and node.get("language", "sql") == "sql"
        }

    def _has_same_macros(self, node: Node) -> bool:
        waiting, seen = list(node["depends_on"]["macros"]), set()
        while waiting:
            key = waiting.pop()
            if key not in seen:
                seen.add(key)
                macro = self._manifest["macros"][key]
                waiting += macro["depends_on"]["macros"]
                now = self._project.macros.get((macro["package_name"], macro["name"]))
                is_own = macro["package_name"] == self._project.name
                if (now or is_own) and not (now and clean(macro["macro_sql"]).strip() == now.text):
                    return False
        return True

    def _with_own_names(self, node: Node) -> str:
        """It may have been compiled for a target in which the tables lie elsewhere."""
        sql = clean(node["compiled_code"])
        for key in node["depends_on"]["nodes"]:
            if source := self._manifest["sources"].get(key):
                name = self._names.source(source["source_name"], source["name"])
                if not name.is_placed:  # dbt knew the setting that gives its schema.
                    continue
                parent = source
            else:
                parent = self._manifest["nodes"][key]
                name = self._names.ref(parent["package_name"], parent["name"], version=parent.get("version"))
            if written := parent.get("relation_name"):
                sql = re.sub(rf"{re.escape(written)}(?!\w)", str(name).replace("\\", r"\\"), sql)
        return sql
