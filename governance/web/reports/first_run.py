"""The checklist that takes a new installation to its first useful day."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import BooleanField, Exists, ExpressionWrapper, QuerySet

from governance.models import Batch, Channel, Connection, Consumer, Contract, Invitation, User
from governance.models.compiled import compiled
from governance.services.accounts import teams
from governance.services.reports import system_health


@dataclass(frozen=True, slots=True)
class Step:
    title: str
    why: str
    url: str
    done: bool
    other_way: tuple[str, str] | None = None  # its words and its address


class Has(NamedTuple):
    team: bool
    colleague: bool
    contract: bool
    consumer: bool
    channel: bool
    reads: bool  # a connection, or logs


def steps(user: User) -> list[Step]:
    """None once all are done. Only an administrator is shown the step that needs the server's settings."""
    has = Has(*_has(user.pk)[0])
    if all(has) and (system_health.mail_is_set_up() or not user.is_admin):
        return []
    team = user.teams.filter(archived_at=None).first() or (teams.live().first() if user.is_admin else None)
    team_url = team.get_absolute_url() if team else "/teams/"
    found = [
        _first_step(user, has),
        Step(
            "Make contracts in Discovery",
            "Tick the tables that others read.",
            "/discovery/",
            has.contract,
            ("paste a CREATE TABLE or any schema", "/contracts/new/"),
        ),
        Step("Create a team", "Teams own contracts and consumers.", "/teams/new/", has.team),
        Step("Invite a colleague", "Someone to review your changes.", team_url, has.colleague),
        Step(
            "Add a consumer",
            "A dashboard, job or model that reads it.",
            "/consumers/new/",
            has.consumer,
        ),
        Step(
            "Add a channel",
            "Where a team hears of changes: email or Slack.",
            f"{team_url}channels/new/" if team else team_url,
            has.channel,
        ),
        Step(
            "Set up a mail server",
            "Set EMAIL_URL, and restart. Until then, email waits.",
            "",
            system_health.mail_is_set_up(),
        ),
    ]
    return [step for step in found if step.url or user.is_admin]


def _first_step(user: User, has: Has) -> Step:
    if not user.is_admin:
        why = "They show who reads each table. So does a database that an administrator connects."
        return Step("Send query logs", why, "/sources/", has.reads)
    why = "One address shows its tables, and who reads each."
    return Step("Connect a database", why, "/connections/new/", has.reads, ("send query logs", "/sources/"))


@compiled
def _has(user_id: int) -> QuerySet[User, Any]:
    return User.objects.filter(pk=user_id).values_list(
        Exists(teams.live()),
        ExpressionWrapper(Exists(User.objects.exclude(pk=user_id)) | Exists(Invitation.objects.all()), BooleanField()),
        Exists(Contract.objects.all()),
        Exists(Consumer.objects.filter(unclaimed=False)),
        Exists(Channel.objects.filter(archived_at=None)),
        ExpressionWrapper(Exists(Batch.objects.all()) | Exists(Connection.objects.all()), BooleanField()),
    )
