"""One module for each way out. Each has a `TRANSPORT`, which holds all that is particular to its kind."""

from governance.models import Delivery
from governance.notices.failures import Permanent
from governance.notices.letter import Letter
from governance.notices.transports import email, pagerduty, slack, slack_bot, webhook
from governance.notices.transports.base import Transport

NOBODY = "There is nobody to send it to: the team has no channel and no members."


def _send_nowhere(letter: Letter) -> None:
    raise Permanent(NOBODY)


TRANSPORTS: dict[str, Transport] = {
    Delivery.Kind.EMAIL: email.TRANSPORT,
    Delivery.Kind.SLACK: slack.TRANSPORT,
    Delivery.Kind.SLACK_DIRECT: slack_bot.TRANSPORT,
    Delivery.Kind.WEBHOOK: webhook.TRANSPORT,
    Delivery.Kind.PAGERDUTY: pagerduty.TRANSPORT,
    Delivery.Kind.NOWHERE: Transport(name="nowhere", icon="circle-slash", send=_send_nowhere),
}
