"""A reason why an empty list of readers may not mean that a field is unused."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from governance.engine.deprecations.coverage import Span


@dataclass(frozen=True, slots=True, kw_only=True)
class Doubt:
    id: str  # fit for a URL. It stays the same while the facts do, so an acceptance covers only what was shown
    message: str  # one sentence
    remedy: str  # how to clear it
    source: str = ""
    # A view, function, trigger, policy or publication that the removal would break. It blocks under every policy.
    is_dependent: bool = False
    until: datetime | None = None  # when the clock alone would clear it
    # For one doubt about a set of names that changes: an acceptance holds while no new name joins them.
    covers: tuple[str, ...] = ()
    gaps: tuple[Span, ...] = ()  # what the source's logs lack, which counts as covered once this is accepted
    whole_source: bool = False  # the source's team can accept it once, for every deprecation

    @property
    def explained(self) -> str:
        return f"{self.message} {self.remedy}"


def doubt_id(kind: str, *facts: object) -> str:
    """An id that changes when any of these facts does."""
    text = "\0".join(map(str, facts))
    return f"{kind}-{sha256(text.encode()).hexdigest()[:16]}"
