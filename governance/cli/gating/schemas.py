"""Reading what `--schema` names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from governance.cli.gating.merged import Migrations
from governance.cli.gating.snapshots import Snapshot
from governance.cli.gating.sources import SQL_SUFFIXES
from governance.engine import formats
from governance.engine.contract import Contract, Table
from governance.engine.errors import Doubt, Problem
from governance.engine.formats.detection import is_manifest
from governance.engine.formats.selection import Selection
from governance.engine.gate.real_schema import RealSchema

_ADDRESS = re.compile(r"\s*[a-z][\w+.:-]*://", re.I)
_HOLDS_PASSWORD = re.compile(r"^[^/\\:]+:[^/\\].*@|\bpassword\s*=", re.I)


@dataclass(frozen=True)
class SchemaReader:
    dialect: str | None
    only: Selection
    base: Snapshot | None  # with none, every migration is new
    schema_names: Sequence[tuple[str, str]] = ()  # each as it is built in CI, and as it is in production

    def read(self, place: str) -> list[RealSchema]:
        if is_address(place):
            return [RealSchema(self._renamed(read_address(place, self.only)), is_live=True)]
        return [self._of_files(path) for path in _parts(Path(place))]

    def _of_files(self, path: Path) -> RealSchema:
        contract = self._renamed(self._load(path))
        if contract.format != "sql":
            return RealSchema(contract)
        migrations = Migrations(path, self.base, self._load) if self.base else None
        warnings = tuple(each for each in contract.warnings if not _fills_a_new_column(each, migrations))
        doubts = [each for each in warnings if isinstance(each, Doubt)]
        merged = migrations.merged(doubts) if migrations else frozenset()
        return RealSchema(replace(contract, warnings=warnings), merged=merged)

    def _load(self, path: Path) -> Contract:
        return formats.load_schema(path, dialect=self.dialect, only=self.only)

    def _renamed(self, schema: Contract) -> Contract:
        return replace(schema, tables=tuple(map(self._in_production, schema.tables)))

    def _in_production(self, table: Table) -> Table:
        """dbt names a custom schema after the target's, so `ci=mart` also reads ci_private as mart_private."""
        *database, schema, name = ("", *table.stored_name.split("."))
        for built, real in self.schema_names:
            if f"{schema}_".lower().startswith(f"{built}_".lower()):
                parts = [*database[1:], real + schema[len(built) :], name]
                return replace(table, physical_name=".".join(parts))
        return table


def _fills_a_new_column(problem: Problem, migrations: Migrations | None) -> bool:
    """A column has no values to lose while the migration that adds it is new too."""
    if not (isinstance(problem, Doubt) and problem.added_at):
        return False
    return migrations is None or migrations.is_new(*problem.added_at)


def is_address(place: str) -> bool:
    """A mistyped one counts too, so that the error says how to write it, and not that a file is missing."""
    return bool(_ADDRESS.match(place) or (_HOLDS_PASSWORD.search(place) and not os.path.exists(place)))


def read_address(place: str, only: Selection | None) -> Contract:
    from governance.connectors import connector_for

    with connector_for(place, use_own_settings=True) as connector:
        return connector.read_schema(only)


def _parts(path: Path) -> list[Path]:
    """A folder of migrations is one schema. In a folder of dbt models or message types, each file is one."""
    if manifest := _manifest_for(path):
        return [manifest]
    files = formats.find_contracts([path])
    if not files or any(each.suffix.lower() in SQL_SUFFIXES for each in files) or formats.is_migration_folder(path):
        return [path]
    return files


def _manifest_for(path: Path) -> Path | None:
    """A dbt project, its target folder and its catalog all stand for its manifest."""
    if (path / "dbt_project.yml").is_file():
        path = path / "target"
    elif path.name == "catalog.json":
        path = path.parent
    return path / "manifest.json" if is_manifest(path / "manifest.json") else None
