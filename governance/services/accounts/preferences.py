"""What a person, or a team's channel, would rather not be sent; and who wants the digest."""

from collections.abc import Iterable

from django.db import transaction

from governance.models import Channel, Preferences, User
from governance.notices.kinds import OPTIONAL
from governance.services import audit
from governance.services.errors import Invalid
from governance.services.permissions import require_member


def of(user: User) -> Preferences:
    return Preferences.objects.filter(user=user).first() or Preferences(user=user)


@transaction.atomic
def update(*, actor: User, quiet: Iterable[str] | None = None, digest: bool | None = None) -> Preferences:
    """Change the actor's own. What is left out stays."""
    given = {"quiet": None if quiet is None else _optional(quiet), "digest": digest}
    changed = {name: value for name, value in given.items() if value not in (None, getattr(of(actor), name))}
    if changed:
        Preferences.objects.update_or_create(user=actor, defaults=changed)
        audit.record(actor, "person.preferences_changed", "changed their notification preferences", data=changed)
    return of(actor)


@transaction.atomic
def quiet_channel(channel: Channel, *, actor: User, quiet: Iterable[str]) -> None:
    require_member(actor, channel.team)
    if (kinds := _optional(quiet)) != channel.quiet:
        channel.quiet = kinds
        channel.save(update_fields=["quiet"])
        summary = f"changed which optional notices go to the {channel}"
        audit.record(actor, "channel.quieted", summary, team=channel.team, data={"quiet": kinds})


def forget_calendar(user: User) -> bool:
    live = Preferences.objects.filter(user=user).exclude(calendar_hash="")
    return bool(live.update(calendar_hash="", calendar_created_at=None))


def _optional(kinds: Iterable[str]) -> list[str]:
    wanted = set(kinds)
    if required := sorted(wanted - OPTIONAL.keys()):
        raise Invalid(f"{required[0][:50]!r} cannot be turned off. These can: {', '.join(OPTIONAL)}.", field="quiet")
    return [kind.value for kind in OPTIONAL if kind in wanted]
