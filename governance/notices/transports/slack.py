"""A Slack channel, through an incoming webhook or, where it is given by name, the bot token."""

import re
from urllib.parse import urlsplit

from django.conf import settings

from governance.notices import http, slack_blocks, vault
from governance.notices.failures import Permanent
from governance.notices.letter import Letter
from governance.notices.transports import slack_bot
from governance.notices.transports.base import Target, Transport

CHANNEL_NAME = re.compile(r"#[\w.-]{1,80}|[CG][A-Z0-9]{8,}")
WORKFLOW_PATHS = ("/triggers/", "/workflows/")
WORKFLOW = (
    "A Slack Workflow Builder address answers that all is well, and drops the message's text. "
    "Use an incoming webhook's URL, which has /services/ in it."
)


def read_target(text: str) -> Target:
    if not CHANNEL_NAME.fullmatch(text):
        return Target.of_url(text)
    if not settings.FOREWARN_SLACK_BOT_TOKEN:
        raise Permanent("Enter an incoming webhook's URL. A channel's name needs FOREWARN_SLACK_BOT_TOKEN.")
    return Target(text)


def why_unusable(credentials: vault.Credentials) -> str:
    path = urlsplit(credentials.url).path.lower()
    return WORKFLOW if any(part in path for part in WORKFLOW_PATHS) else ""


def send(letter: Letter) -> None:
    if not letter.sealed:
        slack_bot.post(letter.recipient, letter)
        return
    url = vault.unseal(letter.sealed).url
    answer = http.post(url, http.encode(slack_blocks.payload(letter)))
    if answer.text in slack_bot.BLOCKS_REFUSED:
        answer = http.post(url, http.encode(slack_blocks.plain_payload(letter)))
    answer.require_accepted()
    # A mistyped URL can lead to a web page or to the Web API, and both answer 200.
    if answer.text.startswith("<") or answer.json().get("ok") is False:
        raise Permanent(f"{answer.host} did not answer as an incoming webhook does. Check the channel's URL.")


TRANSPORT = Transport(
    name="Slack",
    icon="hash",
    send=send,
    read_target=read_target,
    why_unusable=why_unusable,
    room=slack_blocks.ROOM,
    size=slack_blocks.size,
    pause=1,
    shown_as="slack",
)
