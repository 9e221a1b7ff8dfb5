"""What people are told when an incident opens, and when it ends."""

from datetime import datetime

from django.utils import timezone

from governance.models import Consumer, Incident
from governance.notices.message import Message

LISTED = 10
CHECK_LOAD = "Check the job that loads it. This ends by itself once a run reports good data."
RESTORE = "Undo the change, or change the contract. This ends by itself at the first sync that finds them agreeing."


def moment(at: datetime) -> str:
    local = timezone.localtime(at)
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


def opened(incident: Incident, consumer: Consumer | None = None, *, budget: str = "", readers: int = 0) -> Message:
    team, more = incident.track.contract.team, len(incident.findings) - LISTED
    if consumer:
        lead = f"{consumer} depends on {incident.subject}. {incident.summary}"
        action = f"Treat its results with care. {team} owns the data, and you will hear when this ends."
    else:
        lead = f"{incident.subject}: {incident.summary}"
        action = RESTORE if incident.kind == Incident.Kind.SCHEMA else CHECK_LOAD
    facts = {
        "Since": moment(incident.opened_at),
        "Major version": f"v{incident.track.major}",
        "Error budget": budget,
        "Owner": str(team) if consumer else "",
        "Consumers affected": "" if consumer else f"{readers:,}",
    }
    return Message(
        subject=str(incident),
        lead=lead,
        action=action,
        facts=tuple((label, value) for label, value in facts.items() if value),
        items=(*incident.findings[:LISTED], *([f"And {more:,} more."] if more > 0 else [])),
        link=incident.get_absolute_url(),
        link_label="Open the incident",
    )


def ended(incident: Incident, consumer: Consumer | None = None) -> Message:
    recovered = incident.state == Incident.State.RECOVERED
    who = f"{consumer} depends on {incident.subject}." if consumer else f"{incident.subject}:"
    if not recovered:
        action = "The data was not seen to recover. Check it before you rely on it."
    else:
        action = f"Run again whatever read it since {moment(incident.opened_at)}." if consumer else ""
    return Message(
        subject=f"{incident.get_state_display()}: {incident}",
        lead=f"{who} {incident.ending}",
        action=action,
        facts=(
            ("What happened", incident.summary),
            ("Since", moment(incident.opened_at)),
            ("Lasted", incident.duration),
        ),
        link=incident.get_absolute_url(),
        link_label="Open the incident",
    )
