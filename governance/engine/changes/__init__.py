"""What differs between two contracts, whom it hurts, and the grade and version bump that follow."""

from governance.engine.changes.grading import compare, deletion
from governance.engine.changes.registry import RULES, Rule
from governance.engine.changes.result import Bump, Change, Diff, Grade, Side

__all__ = ["RULES", "Bump", "Change", "Diff", "Grade", "Rule", "Side", "compare", "deletion"]
