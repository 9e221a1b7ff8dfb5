"""The Data Contract Specification, 0.9 to 1.2, which ODCS has replaced."""

from governance.engine.formats.dcs.reader import read

__all__ = ["read"]
