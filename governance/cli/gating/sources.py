"""The contracts that a file or a folder holds."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from governance.engine import formats
from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.formats.changelogs import is_changelog
from governance.engine.formats.detection import is_manifest

VERSIONED_FORMATS = ("odcs", "dcs", "short")
SQL_SUFFIXES = (".sql", ".ddl", ".psql", ".pgsql")
_SCHEMA_SUFFIXES = (*SQL_SUFFIXES, ".avsc", ".proto")
_MIGRATION = re.compile(r"[VvB]?\d|(?i:.*(?:migration|changelog))")
_ALTERS = re.compile(r"\b(?:alter|drop|rename)\s+table\b", re.I)


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    contract: Contract
    text: str = ""  # empty for a folder of migrations, or a dbt manifest

    @property
    def slug(self) -> str:
        return self.contract.slug

    @property
    def major(self) -> int:
        return self.contract.semver.major if self.contract.semver else 0

    @property
    def is_schema(self) -> bool:
        """A bare schema has no version, and no id but the name of a table."""
        return self.contract.format not in VERSIONED_FORMATS


@dataclass(frozen=True, slots=True)
class Reader:
    format: str | None = None
    dialect: str | None = None

    def file(self, path: Path) -> Source:
        if is_manifest(path):
            return Source(path, formats.load_path(path, format=self.format, dialect=self.dialect))
        text = read_text(path)
        if is_changelog(text):
            return Source(path, formats.load_path(path, format=self.format, dialect=self.dialect))
        return Source(path, formats.load(text, file=str(path), format=self.format, dialect=self.dialect), text)

    def at(self, path: Path) -> tuple[list[Source], list[Path]]:
        """The contracts at a path, and the bare schemas that were passed over because contracts lie beside them."""
        if not path.is_dir():
            return [self.file(path)], []
        files = formats.find_contracts([path])
        read = [self.file(each) for each in files if each.suffix.lower() not in _SCHEMA_SUFFIXES]
        if contracts := [each for each in read if not each.is_schema]:
            taken = {each.path for each in contracts}
            return contracts, [each for each in files if each not in taken]
        return read + self._schemas(path, [each for each in files if each.suffix.lower() in _SCHEMA_SUFFIXES]), []

    def _schemas(self, folder: Path, files: list[Path]) -> list[Source]:
        others = [each for each in files if each.suffix.lower() not in SQL_SUFFIXES]
        scripts = [each for each in files if each not in others]
        if not (scripts and _are_migrations(folder, scripts)) and not formats.is_migration_folder(folder):
            return [self.file(each) for each in files]
        # Read one by one, the file that creates a table would hide the one that drops its column.
        return [Source(folder, formats.load_path(folder, dialect=self.dialect)), *map(self.file, others)]


def _are_migrations(folder: Path, creating: list[Path]) -> bool:
    scripts = {each for each in folder.rglob("*") if each.suffix.lower() in SQL_SUFFIXES and each.is_file()}
    numbered = any(_MIGRATION.match(part) for each in creating for part in each.relative_to(folder).parts)
    return numbered or any(_ALTERS.search(read_text(each)) for each in scripts.difference(creating))


def distinct(sources: Iterable[Source]) -> list[Source]:
    """Each file once, and the majors of one contract oldest first."""
    found: dict[tuple[str, int], Source] = {}
    for source in {os.path.realpath(each.path): each for each in sources}.values():
        other = found.setdefault((source.slug, source.major), source)
        if other is not source:
            message = f"This and {other.path} are both {source.slug} v{source.major}. Give each its own id or major."
            raise InputError(message, file=str(source.path))
    return [found[key] for key in sorted(found)]


def is_within(path: Path, places: Sequence[Path]) -> bool:
    return any(Path(os.path.realpath(path)).is_relative_to(os.path.realpath(place)) for place in places)


def shown(path: Path) -> str:
    try:
        return os.path.relpath(path) if path.is_absolute() else str(path)
    except ValueError:  # on another drive
        return str(path)
