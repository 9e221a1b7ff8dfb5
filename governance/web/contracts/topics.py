"""What a contract's page says of its topics: the subjects that the gateway guards, and how to validate them."""

import shlex
from dataclasses import dataclass

from django.conf import settings

from governance.engine.usage.topics import subjects_of, topics_of
from governance.models import Track


@dataclass(frozen=True)
class Enforcement:
    subjects: list[str]
    gateway_url: str  # empty while the gateway is off
    command: str  # empty where the contract names a subject, but no topic


def enforcement(track: Track) -> Enforcement | None:
    parsed = track.current.parsed
    subjects = sorted({name for table in parsed.tables for name in subjects_of(parsed, table)})
    if not subjects or track.retired_at:
        return None
    topic = min((name for table in parsed.tables for name in topics_of(parsed, table)), default="")
    words = ["forewarn", "validate", f"kafka://HOST/{topic}", "--contract", track.contract.slug]
    words += ["--major", str(track.major)] * (track.contract.tracks.filter(retired_at=None).count() > 1)
    words += ["--valid", f"{topic}.valid", "--quarantine", f"{topic}.dead", "--report"]
    gateway_url = f"{settings.FOREWARN_URL}/registry" if settings.FOREWARN_REGISTRY_URL else ""
    return Enforcement(subjects, gateway_url, shlex.join(words) if topic else "")
