"""A made-up company some weeks into several deprecations, built through the real services."""

from datetime import timedelta
from types import SimpleNamespace

from governance.models import Team
from governance.services import documents
from governance.services.consumers import replies
from governance.services.deprecations import escalation, lifecycle
from governance.services.ingest import batches
from governance.services.messaging import channels, deliveries
from governance.services.publishing import proposals, reviews
from governance.services.usage.readers import Names
from tests.support.cast import person
from tests.support.orders import ORDERS, add_consumer, ago, register, with_policy

FIELDS = """\
      - {name: account_id, logicalType: string}
      - {name: coupon, logicalType: string}
"""
GUIDE = """\
`account_id` holds the same buyer, and survives a merge of accounts.

```sql
JOIN accounts a ON a.id = o.account_id
```
"""


def report(owner, start, days, readers):
    """Complete logs for `days` days that begin `start` days ago. `readers` gives each login's reads on a day."""
    reads = [
        batches.Read("orders", field, Names(login), ago(days=back, hours=2), count(back), evidence)
        for back in range(start - days, start)
        for login, (fields, evidence, count) in readers.items()
        for field in fields
        if count(back)
    ]
    covers = batches.Covers(ago(days=start), ago(days=start - days), ["orders"])
    batches.record(actor=owner, source="warehouse", batch=f"{covers.start:%F}", reads=reads, covers=covers)


def build(clock, owner, teammate, analyst):
    scientist = person("scientist", Team.objects.create(slug="risk", name="Risk"))
    for member in (analyst, scientist):
        team = member.teams.get()
        channels.add(team, kind="email", target=f"{team.slug}@example.com", actor=member)
    orders = register(owner, with_policy(ORDERS + FIELDS, noticeDays=30))
    payments = register(owner, with_policy(ORDERS.replace("orders", "payments"), noticeDays=30))
    daily = {"kind": "dashboard", "logins": ["finance_ro"], "contact": analyst.email}
    dashboard = add_consumer(analyst, "finance-dashboard", orders, ["user_id", "note"], **daily)
    model = add_consumer(scientist, "fraud-model", orders, ["user_id"], kind="model")
    add_consumer(scientist, "chargeback-alerts", orders, ["user_id"], kind="job")
    add_consumer(analyst, "tax-report", orders, cadence="quarterly", kind="job")
    add_consumer(analyst, "ledger-sync", payments, kind="job")
    started = {"actor": owner, "reason": "Accounts replace users.", "guide": GUIDE}
    rename = lifecycle.deprecate(
        orders, field="user_id", replacement=["account_id"], sunset=clock.today + timedelta(days=60), **started
    )
    overdue = lifecycle.deprecate(payments, field="note", actor=owner)
    deliveries.deliver()
    clock.advance(days=20)
    lifecycle.deprecate(orders, field="coupon", sunset=clock.today + timedelta(days=90), actor=owner)
    clock.advance(days=14)
    readers = {
        "finance_ro": (
            ["user_id", "total", "id"],
            "named",
            lambda back: 12 if back % 7 in (3, 4) else 40 + back * 7 % 19,
        ),
        "etl_legacy": (["*"], "star", lambda back: back % 3 == 1 and 2),
        "fraud-model": (["user_id"], "named", lambda back: back > 18 and 9),
        "chargeback-alerts": (["user_id"], "named", lambda back: back > 12 and 3 + back % 4),
    }
    report(owner, 60, 34, readers)
    report(owner, 23, 23, readers)
    replies.reply(rename, actor=scientist, consumer=model, kind="migrated", text="Retrained on account_id.")
    escalation.sweep()
    text = orders.latest.document.replace("physicalType: int", "physicalType: bigint")
    widen = proposals.create(orders, actor=teammate, document=documents.read(text), submit=True, title="Widen total")
    reviews.vote(widen, actor=analyst, consumer=dashboard, kind="object", text="Our extract stores 32-bit numbers.")
    deliveries.deliver()
    return SimpleNamespace(orders=orders, dashboard=dashboard, rename=rename, overdue=overdue, widen=widen)
