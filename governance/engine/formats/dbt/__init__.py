"""dbt's models, from a properties file, or from manifest.json with its catalog.json."""

from governance.engine.formats.dbt.reader import read, read_each, read_file
from governance.engine.formats.dbt.writer import write

__all__ = ["read", "read_each", "read_file", "write"]
