"""A reason why an empty list of readers may not mean that a field is unused."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Doubt:
    id: str  # fit for a URL. It stays the same while the facts do, so an acceptance covers only what was shown
    message: str  # one sentence
    remedy: str  # how to clear it
    source: str = ""
    # A view, function, trigger, policy or publication that the removal would break. It blocks under every policy.
    is_dependent: bool = False
