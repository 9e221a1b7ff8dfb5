"""What a contract's other majors, served or retired, forbid a new version to do."""

from collections.abc import Iterator

from governance.engine import contract as engine
from governance.engine.changes.verdict import Reason
from governance.engine.gate import shared_places
from governance.models import Contract, Track


def obstacles(track: Track, new: engine.Contract, *, side_by_side: bool) -> Iterator[Reason]:
    others = list(Track.objects.filter(contract_id=track.contract_id).exclude(pk=track.pk))
    yield from _taken_number(track, new, [each for each in others if each.major > track.major])
    for other in (each.current.parsed for each in others if not each.retired_at):
        # Taking another major's table would break that major's consumers, and no notice here reaches them.
        if side_by_side or not any(shared_places(other, track.current.parsed)):
            yield from shared_places(other, new)


def _taken_number(track: Track, new: engine.Contract, later: list[Track]) -> Iterator[Reason]:
    major = new.semver.major if new.semver else track.major
    if major <= track.major or not later:
        return
    if served := [each for each in later if not each.retired_at]:
        message = f"v{track.major} cannot become v{major}, as v{served[-1].major} exists. Make the change there."
        yield Reason("version", message)
    elif major <= later[-1].major:
        yield _used_up(later[-1])


def against_revival(contract: Contract, new: engine.Contract) -> Iterator[Reason]:
    """A retired contract comes back only as a major that it never had."""
    last = contract.tracks.latest("major")
    if new.semver and new.semver.major <= last.major:
        yield _used_up(last)


def _used_up(last: Track) -> Reason:
    return Reason("version", f"{last} was retired, and its numbers stay taken. Use {last.major + 1}.0.0.")
