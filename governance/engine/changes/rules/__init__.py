"""The rules, one module for each subject. Importing a module registers its rules."""

from governance.engine.changes.registry import RULES, Rule
from governance.engine.changes.rules import (
    constraints,
    documentation,
    formats,
    keys,
    lifecycle,
    locations,
    migrations,
    policy,
    quality,
    service_levels,
    structure,
    types,
    unknowns,
)
from governance.engine.changes.rules.policy import regraded

__all__ = ["in_order", "regraded"]

_SUBJECTS = (
    structure, types, constraints, keys, quality, service_levels, locations, lifecycle, policy, documentation, formats,
    migrations, unknowns,
)  # fmt: skip


def in_order() -> list[Rule]:
    """The rules as the reference lists them."""
    return [rule for subject in _SUBJECTS for rule in RULES.values() if rule.check.__module__ == subject.__name__]
