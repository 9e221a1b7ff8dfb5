"""Avro schemas and protocols, as JSON."""

from governance.engine.formats.avro.reader import read
from governance.engine.formats.avro.writer import write

__all__ = ["read", "write"]
