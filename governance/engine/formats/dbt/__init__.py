"""dbt's model properties, from a YAML file or from manifest.json."""

from governance.engine.formats.dbt.reader import read
from governance.engine.formats.dbt.writer import write

__all__ = ["read", "write"]
