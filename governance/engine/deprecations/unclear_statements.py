"""The doubt about a reader that ran a statement whose tables cannot be told."""

from datetime import datetime, tzinfo
from functools import lru_cache

from governance.engine.deprecations.doubts import Doubt, doubt_id
from governance.engine.timeline import written


@lru_cache(maxsize=4096)  # every deprecation on the source has the same one
def doubt(
    reader: str, *, label: str, is_registered: bool, source: str, at: datetime, until: datetime | None, zone: tzinfo
) -> Doubt:
    """`at` is when it last did so. A later statement is a new doubt."""
    day = written(at.astimezone(zone).date())
    answer = f"{label} can answer that it does not need it" if is_registered else "Claim or ignore the login"
    return Doubt(
        id=doubt_id("unclear", reader, at.timestamp()),
        message=f'{label} ran a statement on "{source}" whose tables cannot be told, last on {day}.',
        remedy=f"{answer}. Otherwise wait for its quiet window to pass, or accept this with a reason.",
        source=source,
        until=until,
    )
