"""A JSON webhook, signed as the Standard Webhooks specification says."""

import hmac
import secrets
import time
from base64 import b64decode, b64encode
from typing import Any
from urllib.parse import urlsplit

from governance.notices import http, vault
from governance.notices.failures import Gone
from governance.notices.letter import Entry, Letter
from governance.notices.transports import slack
from governance.notices.transports.base import Target, Transport

PREFIX = "whsec_"


def read_target(url: str) -> Target:
    return Target.of_url(url, PREFIX + b64encode(secrets.token_bytes(32)).decode())


def why_unusable(credentials: vault.Credentials) -> str:
    return slack.why_unusable(credentials) if urlsplit(credentials.url).hostname == "hooks.slack.com" else ""


def send(letter: Letter) -> None:
    credentials = vault.unseal(letter.sealed)
    body, message_id, timestamp = http.encode(payload(letter)), f"msg_{letter.id}", str(int(time.time()))
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": signature(credentials.key, message_id, timestamp, body),
    }
    answer = http.post(credentials.url, body, headers)
    if answer.status == 410:
        raise Gone(f"{answer.host} answered 410 Gone, so the channel was switched off.")
    answer.require_accepted()


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    signed = f"{message_id}.{timestamp}.".encode() + body
    return "v1," + b64encode(hmac.digest(b64decode(secret.removeprefix(PREFIX)), signed, "sha256")).decode()


def payload(letter: Letter) -> dict[str, Any]:
    notices = [_notice(entry) for entry in letter.entries]
    return {"type": "notices.created", "timestamp": letter.created_at.isoformat(), "data": {"notices": notices}}


def _notice(entry: Entry) -> dict[str, Any]:
    message = entry.message
    return {
        "id": entry.id,
        "kind": entry.kind,
        "created_at": entry.created_at.isoformat(),
        "team": entry.team,
        "consumer": entry.consumer,
        "contract": entry.contract,
        "deprecation": entry.deprecation,
        "dedup_key": entry.dedup_key,
        "subject": message.subject,
        "lead": message.lead,
        "action": message.action,
        "facts": [{"label": label, "value": value} for label, value in message.facts],
        "items": list(message.items),
        "detail": message.detail,
        "url": entry.url,
    }


TRANSPORT = Transport(
    name="webhook",
    icon="webhook",
    send=send,
    read_target=read_target,
    why_unusable=why_unusable,
    room=100,
    shown_as="json",
    as_json=payload,
)
