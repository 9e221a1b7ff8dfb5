"""A contract's own rules for how it may change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class RemoveWhen(StrEnum):
    DATE = "date"
    UNUSED = "unused"
    EITHER = "either"
    BOTH = "both"


class Compatibility(StrEnum):
    FULL = "full"
    BACKWARD = "backward"  # protects writers
    FORWARD = "forward"  # protects readers


@dataclass(frozen=True, slots=True)
class Policy:
    notice_days: int = 60
    escalate_at_percent: int = 50
    dual_write: bool = False
    remove_when: RemoveWhen = RemoveWhen.BOTH
    compatibility: Compatibility = Compatibility.FULL
    rules: Mapping[str, str] = field(default_factory=dict)  # rule id -> safe | risky | breaking
