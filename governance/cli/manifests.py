"""Reading a dbt manifest's lineage, for `forewarn lineage` and to send to the server."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from governance.engine.errors import InputError
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.lineage.files import Reading


class Manifest(NamedTuple):
    project: str
    reading: Reading


def manifest_at(path: Path) -> Path | None:
    """The file that a path stands for, if it is a manifest or a dbt project."""
    if not path.is_dir():
        return path if path.suffix.lower() == ".json" else None
    for manifest in (path / "manifest.json", path / "target" / "manifest.json"):
        if manifest.is_file():
            return manifest
    if (path / "dbt_project.yml").is_file():
        raise InputError("This dbt project has no target/manifest.json. Run dbt compile first.", file=str(path))
    return None


def read_manifest(path: Path, catalog: Catalog, dialect: str) -> Manifest:
    from governance.engine.formats.dbt.files import catalog_beside, read_json
    from governance.engine.usage.lineage.manifest import builds_in

    manifest, beside = read_json(path), catalog_beside(path)
    at = _generated_at(_about(manifest, "generated_at")) or datetime.fromtimestamp(path.stat().st_mtime, UTC)
    try:
        reading = builds_in(manifest, catalog, at=at, dbt_catalog=beside, dialect=dialect)
    except InputError as error:
        raise InputError(error.message, file=str(path)) from error
    return Manifest(_about(manifest, "project_name") or _about(manifest, "project_id") or "dbt", reading)


def _about(manifest: Any, key: str) -> str:
    metadata = manifest.get("metadata") if isinstance(manifest, dict) else None
    return str(metadata.get(key) or "") if isinstance(metadata, dict) else ""


def _generated_at(text: str) -> datetime | None:
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)
