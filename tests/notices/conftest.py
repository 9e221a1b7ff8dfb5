import itertools

import pytest

from governance.models import Contract
from governance.notices import sender
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.notices.outbox import notify
from governance.services.messaging import channels


@pytest.fixture(autouse=True)
def nothing_was_slow():
    sender._slow_kinds.clear()


@pytest.fixture
def contract(checkout, owner):
    return Contract.objects.create(slug="orders", name="Orders", team=checkout, owner=owner)


@pytest.fixture
def add_channel(finance, admin):
    return lambda kind, target, team=finance: channels.add(team, kind=kind, target=target, actor=admin).channel


@pytest.fixture
def tell(finance, contract):
    """Write a notice about orders to Finance. Other keywords are parts of the message."""
    numbers = itertools.count(1)

    def write(kind=Kind.ANNOUNCEMENT, *, team=finance, people=(), dedup_key="", **words):
        number = next(numbers)
        usual = {
            "subject": f"orders.field_{number} goes away",
            "lead": f"finance-dashboard reads orders.field_{number}, which goes away on 5 Mar 2027.",
            "action": "Switch to orders.account_id.",
            "link": f"/deprecations/{number}/",
        }
        message = Message(**usual | words)
        return notify(f"n{number}", kind, message, team=team, people=people, contract=contract, dedup_key=dedup_key)

    return write
