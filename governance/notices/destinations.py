"""Where a notice goes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from django.conf import settings

from governance.models import Channel, Delivery, Notice
from governance.notices.kinds import Kind
from governance.notices.transports import TRANSPORTS


@dataclass(frozen=True, slots=True)
class Destination:
    kind: str
    channel_id: int | None = None
    address: str = ""

    @classmethod
    def of(cls, channel: Channel) -> Self:
        return cls(channel.kind, channel.pk)

    @property
    def key(self) -> str:
        return f"channel:{self.channel_id}" if self.channel_id else f"{self.kind}:{self.address}"


def destinations(notice: Notice, deactivated: Collection[str]) -> list[Destination]:
    """The team's channels, or its members where no channel takes this notice; and the people that it names.

    `deactivated` has the addresses of people who have left. They get nothing, even through a channel.
    """
    offered = notice.team.channels.all() if notice.team else ()
    channels = [each for each in offered if _takes(each, notice) and each.target.lower() not in deactivated]
    named = {addressee.address for addressee in notice.addressees.all() if addressee.address not in deactivated}
    mailed = {channel.target.lower() for channel in channels if TRANSPORTS[channel.kind].to_people}
    people = (named if channels else named | _members(notice)) - mailed
    in_slack = settings.FOREWARN_SLACK_BOT_TOKEN and TRANSPORTS[Delivery.Kind.SLACK_DIRECT].takes(notice.kind)
    direct = named if in_slack else set()
    return [
        *map(Destination.of, channels),
        *(Destination(Delivery.Kind.EMAIL, address=address) for address in sorted(people)),
        *(Destination(Delivery.Kind.SLACK_DIRECT, address=address) for address in sorted(direct)),
    ]


def _takes(channel: Channel, notice: Notice) -> bool:
    if channel.archived_at or not TRANSPORTS[channel.kind].takes(notice.kind):
        return False
    # News of a broken channel would be lost in a broken channel.
    return not (notice.kind == Kind.DELIVERY_FAILED and channel.failing_since)


def _members(notice: Notice) -> set[str]:
    return {user.email.lower() for user in notice.team.members.all() if user.is_active} if notice.team else set()
