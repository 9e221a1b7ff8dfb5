"""Telling people that a notice did not arrive."""

from django.utils import timezone

from governance.models import Channel, Delivery, Notice, Team, leavers
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.notices.outbox import notify

LISTED = 20


def raise_alarm(delivery: Delivery) -> None:
    """Flag the delivery, and tell its team and the owners of the contracts that it concerns."""
    now = timezone.now()
    Channel.objects.filter(deliveries=delivery, failing_since=None).update(failing_since=now)
    # An alarm that cannot be delivered raises no further alarm, or two broken channels would echo forever.
    notices = list(delivery.notices.exclude(kind=Kind.DELIVERY_FAILED).select_related("contract__team").order_by("id"))
    if not notices:
        return
    Delivery.objects.filter(pk=delivery.pk).update(alarmed_at=now)
    delivery.dismissed_for.clear()
    for team, concerned in _audiences(delivery, notices).items():
        owned = {notice.contract for notice in concerned if notice.contract and notice.contract.team == team}
        notify(
            f"delivery:{delivery.pk}:{delivery.attempts}:{team.pk}",
            Kind.DELIVERY_FAILED,
            _message(delivery, concerned),
            team=team,
            people=[contract.owner.email for contract in owned if not leavers.has_no_owner(contract)],
        )


def teams_alarmed(delivery: Delivery) -> set[Team]:
    return set(_audiences(delivery, list(delivery.notices.select_related("contract__team"))))


def _audiences(delivery: Delivery, notices: list[Notice]) -> dict[Team, list[Notice]]:
    audiences: dict[Team, list[Notice]] = {}
    for notice in notices:
        if notice.contract:
            audiences.setdefault(notice.contract.team, []).append(notice)
    if delivery.team and delivery.kind != Delivery.Kind.NOWHERE:
        audiences[delivery.team] = notices
    return audiences


def _message(delivery: Delivery, notices: list[Notice]) -> Message:
    """It counts the notices and links to them. Repeating their words would read as a second copy of each."""
    what = "A notice" if len(notices) == 1 else f"{len(notices)} notices"
    whom = delivery.team.name if delivery.team else delivery.recipient
    way = f" by {delivery.get_kind_display()} ({delivery.recipient_label})" if delivery.recipient else ""
    failed = delivery.state == Delivery.State.FAILED
    contracts = sorted({notice.contract.slug for notice in notices if notice.contract})[:LISTED]
    return Message(
        subject=f"{what} to {whom} {'could not be delivered' if failed else 'cannot be delivered yet'}",
        lead=f"{what} did not reach {whom}{way}. {delivery.error}",
        action="Fix the cause, then retry the delivery." if failed else "Forewarn keeps trying. Check the destination.",
        facts=(("Contracts", ", ".join(contracts)),) if contracts else (),
        link=delivery.get_absolute_url(),
        link_label="Open the delivery",
    )
