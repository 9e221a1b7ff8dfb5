"""A dbt project as it lies on disk: its models, sources, macros and variables."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from governance.engine.errors import InputError
from governance.engine.files.text import read_text

PROJECT_FILE = "dbt_project.yml"
PROPERTIES = (".yml", ".yaml")
_MACRO = re.compile(r"\{#.*?#\}|\{%[-+]?\s*macro\s+(\w+).*?\{%[-+]?\s*endmacro\s*[-+]?%\}", re.S)
_SNAPSHOT = re.compile(r"\{%[-+]?\s*snapshot\s+(\w+)")
_DEFAULT_PATHS = {"model": "models", "snapshot": "snapshots", "analysis": "analyses", "test": "tests"}
_DEFAULT_PATHS |= {"macro": "macros", "seed": "seeds"}
_OLDER_KEYS = {"model": "source-paths", "seed": "data-paths"}


class SourceTable(NamedTuple):
    database: str  # each as written, so perhaps with Jinja in it
    schema: str
    identifier: str
    file: Path


class Macro(NamedTuple):
    package: str
    name: str
    text: str
    file: Path


def project_of(path: Path) -> Path | None:
    """The folder of the project that a file or folder is in."""
    path = Path(os.path.abspath(path))
    return next((folder for folder in (path, *path.parents) if (folder / PROJECT_FILE).is_file()), None)


def files_under(folder: Path, suffixes: Iterable[str]) -> Iterator[Path]:
    """Without hidden folders, installed packages, and what dbt has built."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        is_project = PROJECT_FILE in names
        if (real := os.path.realpath(parent)) in seen or "pyvenv.cfg" in names:
            folders.clear()
            continue
        seen.add(real)
        skipped = {"node_modules", "dbt_packages", "dbt_modules", *(("target", "logs") if is_project else ())}
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in skipped)
        for name in sorted(names):
            if not name.startswith(".") and name.lower().endswith(tuple(suffixes)):
                yield Path(parent, name)


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot read this folder: {error.strerror}.", file=str(error.filename))


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._settings = _mapping(_yaml(folder / PROJECT_FILE))
        self.name = str(self._settings.get("name", ""))
        self.target = folder / str(self._settings.get("target-path") or "target")
        self._installed = folder / str(self._settings.get("packages-install-path") or "dbt_packages")

    def kind_of(self, file: Path) -> str:
        """Model, snapshot, analysis, test, macro or seed. Empty for a file that dbt does not read."""
        return next((kind for kind, folders in self._folders.items() if any(map(file.is_relative_to, folders))), "")

    def is_output(self, file: Path) -> bool:
        return file.is_relative_to(self.target) or file.is_relative_to(self._installed)

    @cached_property
    def _folders(self) -> dict[str, list[Path]]:
        folders = {}
        for kind, default in _DEFAULT_PATHS.items():
            written = self._settings.get(f"{kind}-paths") or self._settings.get(_OLDER_KEYS.get(kind)) or [default]
            folders[kind] = [Path(os.path.abspath(self.folder / str(each))) for each in _listed(written)]
        return folders

    def files(self, *kinds: str, suffixes: Iterable[str] = (".sql",)) -> list[Path]:
        folders = [folder for kind in kinds for folder in self._folders[kind] if folder.is_dir()]
        return [file for folder in folders for file in files_under(folder, suffixes)]

    @cached_property
    def models(self) -> dict[str, Path]:
        """By the name that `ref` takes. A snapshot's is in its tag."""
        found = {file.stem: file for file in self.files("model", suffixes=(".sql", ".py"))}
        for file in self.files("snapshot"):
            with suppress(InputError):  # It is named when it is checked.
                found |= dict.fromkeys(_SNAPSHOT.findall(read_text(file)), file)
        return found

    @cached_property
    def unread_models(self) -> set[str]:
        """The other tables that the project builds, in lower case: its packages' models, and snapshots in YAML."""
        names = [name for package in self._packages for name in package.models]
        for properties in self._properties.values():
            names += [each["name"] for each in _named(properties.get("snapshots"))]
        return {str(name).lower() for name in names}

    def seed_columns(self, name: str) -> set[str] | None:
        """In lower case. None if the project has no such seed."""
        if name not in self._seeds:
            return None
        with self._seeds[name].open(encoding="utf-8-sig", errors="replace") as file:
            return {each.strip().strip('"').lower() for each in re.split("[,;|\t]", file.readline(100_000))}

    @cached_property
    def _seeds(self) -> dict[str, Path]:
        return {file.stem.lower(): file for file in self.files("seed", suffixes=(".csv",))}

    def model_of(self, name: str, version: Any) -> str:
        """The name of the file that defines that version of a model, by default the latest."""
        entry = self._entries.get(name, {})
        versions = {str(each.get("v")): each for each in map(_mapping, _listed(entry.get("versions") or []))}
        latest = entry.get("latest_version") or max(versions, key=lambda each: (len(each), each), default=None)
        version = version or latest
        if version is None:
            return name
        defined_in = str(versions.get(str(version), {}).get("defined_in") or f"{name}_v{version}")
        return defined_in if defined_in in self.models else name

    @cached_property
    def _entries(self) -> dict[str, dict[str, Any]]:
        """What the properties say of each model."""
        return {str(each["name"]): each for file in self._properties.values() for each in _named(file.get("models"))}

    @cached_property
    def model_names(self) -> dict[str, str]:
        """By their lower case, which is how a query's names are compared."""
        return {name.lower(): name for name in self.models}

    @cached_property
    def variables(self) -> dict[str, Any]:
        written = _mapping(self._settings.get("vars"))
        return written | _mapping(written.get(self.name))

    @cached_property
    def _properties(self) -> dict[Path, dict[str, Any]]:
        return {file: _mapping(_yaml(file)) for file in self.files(*_DEFAULT_PATHS, suffixes=PROPERTIES)}

    @cached_property
    def sources(self) -> dict[tuple[str, str], SourceTable]:
        found = {}
        for file, properties in self._properties.items():
            for source in _named(properties.get("sources")):
                schema = source.get("schema") or source.get("dataset") or source["name"]
                database = source.get("database") or source.get("project") or ""
                for table in _named(source.get("tables")):
                    place = (str(database), str(schema), str(table.get("identifier") or table["name"]))
                    found[str(source["name"]), str(table["name"])] = SourceTable(*place, file)
        return found

    def materialization(self, model: Path) -> str:
        """As the project's settings and properties give it. The model's own `config` has the last word."""
        if stated := _mapping(self._entries.get(model.stem, {}).get("config")).get("materialized"):
            return str(stated)
        folder = next(each for each in self._folders["model"] if model.is_relative_to(each))
        found, level = "view", self._settings
        for name in ("models", self.name, *model.relative_to(folder).with_suffix("").parts):
            level = _mapping(level.get(name))
            found = level.get("+materialized") or level.get("materialized") or found
        return str(found)

    @cached_property
    def _packages(self) -> list[Project]:
        return [Project(each.parent) for each in sorted(self._installed.glob(f"*/{PROJECT_FILE}"))]

    @cached_property
    def macros(self) -> dict[tuple[str, str], Macro]:
        """By package and name, with those of the packages that `dbt deps` has installed."""
        found = {}
        for package in (*self._packages, self):
            for file in package.files("macro"):
                for match in _MACRO.finditer(read_text(file)):
                    if match[1]:
                        found[package.name, match[1]] = Macro(package.name, match[1], match[0], file)
        return found


def parsed_yaml(text: str, parse: Callable[..., Any] = yaml.load, file: str = "") -> Any:
    """As dbt reads it, which lets a key be written twice."""
    try:
        return parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"This is not valid YAML: {getattr(error, 'problem', error)}."
        raise InputError(cause, file=file, line=mark and mark.line + 1) from error


def _yaml(file: Path) -> Any:
    return parsed_yaml(read_text(file), file=str(file))


def _mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _named(entries: Any) -> list[dict[str, Any]]:
    return [each for each in _listed(entries) if isinstance(each, dict) and each.get("name")]
