"""Slack's Web API, with FOREWARN_SLACK_BOT_TOKEN: a direct message to the person who has an email address."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings

from governance.notices import http, slack_blocks
from governance.notices.failures import NotNeeded, Permanent, Temporary
from governance.notices.kinds import Kind
from governance.notices.letter import Letter
from governance.notices.transports.base import Transport

BLOCKS_REFUSED = ("invalid_blocks", "msg_blocks_too_long")
PASSING = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")


def send(letter: Letter) -> None:
    form = urlencode({"email": letter.recipient}).encode()
    found = _call("users.lookupByEmail", form, {"Content-Type": "application/x-www-form-urlencoded"})
    if found.get("error") == "users_not_found":
        raise NotNeeded("Nobody in the Slack workspace has this address. The notice is emailed instead.")
    _require_ok(found)
    post(found["user"]["id"], letter)


def post(channel: str, letter: Letter) -> None:
    result = _call("chat.postMessage", http.encode({"channel": channel, **slack_blocks.payload(letter)}))
    if result.get("error") in BLOCKS_REFUSED:
        result = _call("chat.postMessage", http.encode({"channel": channel, **slack_blocks.plain_payload(letter)}))
    _require_ok(result)


def _call(method: str, body: bytes, headers: dict[str, str] | None = None) -> dict[str, Any]:
    if not settings.FOREWARN_SLACK_BOT_TOKEN:
        raise Permanent("FOREWARN_SLACK_BOT_TOKEN is not set.")
    signed = {"Authorization": f"Bearer {settings.FOREWARN_SLACK_BOT_TOKEN}", **(headers or {})}
    answer = http.post(f"{settings.FOREWARN_SLACK_API_URL}/{method}", body, signed)
    answer.require_accepted()
    if (error := answer.json().get("error")) in PASSING:
        raise Temporary(f"Slack answered {error}.", wait=answer.wait)
    return answer.json()


def _require_ok(result: dict[str, Any]) -> None:
    """The Web API answers 200 even when it refuses."""
    if result.get("ok") is not True:
        error = str(result.get("error"))
        code = error if http.ERROR_CODE.fullmatch(error) else "with an error"
        raise Permanent(f"Slack answered {code}. Check the bot's token, its scopes, and that it may post there.")


TRANSPORT = Transport(
    name="Slack",
    icon="at-sign",
    send=send,
    only=(Kind.ESCALATION, Kind.FINAL),
    to_people=True,
    room=slack_blocks.ROOM,
    size=slack_blocks.size,
    pause=1,
    shown_as="slack",
)
