"""The checklist that takes a new installation to its first useful day."""

from dataclasses import dataclass

from governance.models import Batch, Channel, Consumer, Contract, Invitation, User
from governance.services import health, teams


@dataclass(frozen=True, slots=True)
class Step:
    title: str
    why: str
    url: str
    done: bool


def steps(user: User) -> list[Step]:
    """None once all are done. Only an administrator is shown the step that needs the server's settings."""
    team = user.teams.filter(archived_at=None).first() or (teams.live().first() if user.is_admin else None)
    team_url = team.get_absolute_url() if team else "/teams/"
    found = [
        Step("Create a team", "Teams own contracts and consumers.", "/teams/new/", teams.live().exists()),
        Step("Invite a colleague", "Someone to review your changes.", team_url, _has_company(user)),
        Step(
            "Register a contract",
            "Paste a CREATE TABLE or any schema, or import a folder of them.",
            "/contracts/new/",
            Contract.objects.exists(),
        ),
        Step(
            "Add a consumer",
            "A dashboard, job or model that reads it.",
            "/consumers/new/",
            Consumer.objects.filter(unclaimed=False).exists(),
        ),
        Step(
            "Add a channel",
            "Where a team hears of changes: email or Slack.",
            f"{team_url}channels/new/" if team else team_url,
            Channel.objects.filter(archived_at=None).exists(),
        ),
        Step(
            "Set up a mail server", "Set EMAIL_URL, and restart. Until then, email waits.", "", health.mail_is_set_up()
        ),
        Step("Send query logs", "They show who really reads each field.", "/sources/", Batch.objects.exists()),
    ]
    shown = [step for step in found if step.url or user.is_admin]
    return [] if all(step.done for step in shown) else shown


def _has_company(user: User) -> bool:
    return User.objects.exclude(pk=user.pk).exists() or Invitation.objects.exists()
