"""Finding the major that a request means, and its fields."""

from django.db.models import QuerySet

from governance.engine.errors import InputError
from governance.engine.paths import FieldPath
from governance.models import Contract, Track
from governance.services.errors import Invalid, Refused


def served(contract: Contract) -> QuerySet[Track]:
    """Oldest major first."""
    return contract.tracks.filter(retired_at=None).select_related("head")


def served_track(contract: Contract, major: int | None = None) -> Track:
    """The given major, or the newest one that is served."""
    tracks = list(served(contract))
    if not tracks:
        raise Refused(f"{contract} is retired: it serves no version.")
    chosen = [track for track in tracks if major in (None, track.major)]
    if not chosen:
        names = " and ".join(f"v{track.major}" for track in tracks)
        raise Invalid(f"{contract} serves {names}, not v{major}.", field="major")
    return chosen[-1]


def resolve_field(track: Track, text: str, *, field: str = "field") -> FieldPath:
    try:
        return track.current.parsed.resolve(text)
    except InputError as error:
        raise Invalid(error.message, field=field) from error
