"""A Slack channel, through an incoming webhook or, where it is given by name, the bot token."""

from governance.notices import http, slack_blocks, vault
from governance.notices.failures import Permanent
from governance.notices.letter import Letter
from governance.notices.transports import slack_bot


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
