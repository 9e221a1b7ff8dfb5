"""PagerDuty's Events API v2. It wakes people, so it gets incidents only."""

import re
from typing import Any

from django.conf import settings

from governance.notices import http, vault
from governance.notices.failures import Permanent
from governance.notices.kinds import Kind
from governance.notices.letter import Entry, Letter, clip
from governance.notices.transports.base import Target, Transport

ROUTING_KEY = re.compile(r"(?:https://events(?:\.eu)?\.pagerduty\.com/integration/)?([A-Za-z0-9]{32})(?:/enqueue)?")
ACTIONS: dict[str, tuple[str, ...]] = {
    Kind.INCIDENT_OPENED: ("trigger",),
    Kind.INCIDENT_RECOVERED: ("resolve",),
    Kind.TEST: ("trigger", "resolve"),  # a test leaves no open alert behind
}


def read_target(text: str) -> Target:
    match = ROUTING_KEY.fullmatch(text)
    if not match:
        raise Permanent("Enter the 32-character integration key of a PagerDuty Events API v2 integration.")
    return Target("Events API v2", vault.Credentials(key=match[1]))


def send(letter: Letter) -> None:
    key = vault.unseal(letter.sealed).key
    for event in events(letter):
        http.post(settings.FOREWARN_PAGERDUTY_URL, http.encode({"routing_key": key, **event})).require_accepted()


def events(letter: Letter) -> list[dict[str, Any]]:
    return [
        {"event_action": action, "dedup_key": entry.dedup_key, **(_alert(entry) if action == "trigger" else {})}
        for entry in letter.entries
        for action in ACTIONS[entry.kind]
    ]


def _alert(entry: Entry) -> dict[str, Any]:
    message = entry.message
    return {
        "payload": {
            "summary": clip(message.subject, 1024),
            "source": entry.contract or "forewarn",
            "severity": "info" if entry.kind == Kind.TEST else "error",
            "timestamp": entry.created_at.isoformat(),
            "custom_details": {"What happened": message.lead, "What to do": message.action, **dict(message.facts)},
        },
        "client": "Forewarn",
        "client_url": entry.url,
        "links": [{"href": entry.url, "text": message.link_label}],
    }


TRANSPORT = Transport(
    name="PagerDuty",
    icon="siren",
    send=send,
    read_target=read_target,
    only=ACTIONS.keys(),
    note="incidents only",
    shown_as="json",
    as_json=events,
)
