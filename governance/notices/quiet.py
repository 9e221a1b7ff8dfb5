"""The destinations that asked not to be sent some optional notices. Those are in the inbox all the same."""

from collections.abc import Collection

from governance.models import Notice, Preferences
from governance.notices.destinations import Destination
from governance.notices.kinds import OPTIONAL


def without_quieted(notice: Notice, wanted: Collection[Destination]) -> list[Destination]:
    """Applied after the destinations are chosen, so that a quiet channel does not pass its news to every member."""
    if notice.kind not in OPTIONAL:
        return list(wanted)
    channels = {each.pk for each in notice.team.channels.all() if notice.kind in each.quiet} if notice.team else set()
    people = _people(notice.kind) if any(each.address for each in wanted) else set()
    return [each for each in wanted if each.channel_id not in channels and each.address not in people]


def _people(kind: str) -> set[str]:
    chosen = Preferences.objects.exclude(quiet=[]).values_list("user__email", "quiet")
    return {address.lower() for address, quiet in chosen if kind in quiet}
