"""Reading what `--schema` names."""

import re
from pathlib import Path

from governance.cli.gating.sources import SQL_SUFFIXES
from governance.engine import formats
from governance.engine.contract import Contract
from governance.engine.errors import InputError

_ADDRESS = re.compile(r"([a-z][\w+.-]*)://", re.I)


def read_schemas(place: str, dialect: str | None) -> list[Contract]:
    if not (address := _ADDRESS.match(place)):
        return [formats.load_schema(each, dialect=dialect) for each in _parts(Path(place))]
    if address[1].lower() not in ("postgres", "postgresql"):
        raise InputError(f"--schema cannot read {address[1]}://. Give a file, a folder or a postgresql:// address.")
    from governance.connectors.postgres import read_database

    return [read_database(place)]


def _parts(path: Path) -> list[Path]:
    """A folder of migrations is one schema. In a folder of dbt models or message types, each file is one."""
    files = formats.find_contracts([path])
    return files if files and not any(each.suffix.lower() in SQL_SUFFIXES for each in files) else [path]
