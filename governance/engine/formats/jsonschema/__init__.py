"""JSON Schema, from draft 3 to 2020-12."""

from governance.engine.formats.jsonschema.reader import read
from governance.engine.formats.jsonschema.writer import write

__all__ = ["read", "write"]
