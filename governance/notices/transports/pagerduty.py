"""PagerDuty's Events API v2. It wakes people, so it gets incidents only."""

from typing import Any

from django.conf import settings

from governance.notices import http, vault
from governance.notices.kinds import Kind
from governance.notices.letter import Entry, Letter, clip

ACTIONS: dict[str, tuple[str, ...]] = {
    Kind.INCIDENT_OPENED: ("trigger",),
    Kind.INCIDENT_RECOVERED: ("resolve",),
    Kind.TEST: ("trigger", "resolve"),  # a test leaves no open alert behind
}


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
