"""dbt files on disk, with what lies beside them: a manifest's catalog, and the SQL next to a properties file."""

import json
from pathlib import Path
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.limits import MAX_MANIFEST_BYTES

CATALOG = "catalog.json"


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, limit=MAX_MANIFEST_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"This is not valid JSON: {error.msg}.", file=str(path), line=error.lineno) from None


def catalog_beside(manifest: Path) -> dict[str, Any]:
    path = manifest.with_name(CATALOG)
    if not path.is_file():
        return {}
    catalog = read_json(path)
    if not (isinstance(catalog, dict) and isinstance(catalog.get("nodes"), dict)):
        raise InputError("This is not a dbt catalog. Make it again with dbt docs generate.", file=str(path))
    for key, entry in (catalog["nodes"] | (catalog.get("sources") or {})).items():
        if not all(column.get("name") for column in (entry.get("columns") or {}).values()):
            raise InputError(f"A column of {key} has no name. Make this again with dbt docs generate.", file=str(path))
    return catalog


def project_folder(manifest: Path) -> Path | None:
    """The project whose target folder holds this manifest. A copy that is kept elsewhere has none."""
    target = manifest.parent
    folder = target / ".." if target.name in ("", "..") else target.parent
    return folder if target.resolve().name == "target" and (folder / "dbt_project.yml").is_file() else None


def code_in(path: Path) -> str | None:
    return read_text(path).strip() if path.is_file() else None
