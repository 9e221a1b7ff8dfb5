"""Column types: one spelling for each, and which of two holds the other's values."""

from governance.engine.types.fit import fits, logical_fits, suits
from governance.engine.types.parse import Type, parse_type

__all__ = ["Type", "fits", "logical_fits", "parse_type", "suits"]
