"""One module for each way out. `send(letter)` returns only if the destination accepted it, and else raises NotSent."""

from collections.abc import Callable
from dataclasses import dataclass

from governance.models import Delivery
from governance.notices import slack_blocks
from governance.notices.letter import Entry, Letter
from governance.notices.transports import email, pagerduty, slack, slack_bot, webhook


@dataclass(frozen=True, slots=True)
class Transport:
    send: Callable[[Letter], None]
    room: int  # how much one message holds, in the units of `size`
    size: Callable[[Entry], int] = lambda entry: 1
    pause: float = 0  # seconds between two messages to one destination


TRANSPORTS: dict[str, Transport] = {
    Delivery.Kind.EMAIL: Transport(email.send, room=200),
    Delivery.Kind.SLACK: Transport(slack.send, room=slack_blocks.ROOM, size=slack_blocks.size, pause=1),
    Delivery.Kind.SLACK_DIRECT: Transport(slack_bot.send, room=slack_blocks.ROOM, size=slack_blocks.size, pause=1),
    Delivery.Kind.WEBHOOK: Transport(webhook.send, room=100),
    Delivery.Kind.PAGERDUTY: Transport(pagerduty.send, room=1),
}
