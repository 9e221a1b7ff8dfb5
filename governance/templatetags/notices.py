"""Tags that any page can use to show the state of notices."""

from typing import Any

from django import template

from governance.models import Channel, Delivery, Team, User, leavers
from governance.notices.transports import TRANSPORTS
from governance.notices.transports.base import Transport
from governance.services.messaging import channels, deliveries
from governance.services.reports import system_health
from governance.web.messaging.channels import ChannelForm

register = template.Library()


@register.inclusion_tag("health/_banners.html")
def health_banners(user: Any) -> dict[str, Any]:
    if not isinstance(user, User):
        return {}
    return {
        "problems": system_health.problems(),
        "mail_is_set_up": system_health.mail_is_set_up(),
        "in_trouble": deliveries.count_in_trouble(user),
    }


@register.filter
def live_channels(team: Team) -> list[Channel]:
    return list(channels.live().filter(team=team))


@register.simple_tag
def channel_form() -> ChannelForm:
    return ChannelForm(auto_id="channel_%s")


@register.filter
def transport(carrier: Channel | Delivery) -> Transport:
    return TRANSPORTS[carrier.kind]


@register.simple_tag
def deactivated_addresses() -> set[str]:
    return leavers.deactivated_addresses()
