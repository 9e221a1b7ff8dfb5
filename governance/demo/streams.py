"""The company's Kafka cluster. Its groups are made up here, and synced by the real code."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from governance import connectors
from governance.connectors.streams.cluster import Kafka
from governance.connectors.streams.positions import Listing, Position
from governance.demo import clock, company
from governance.services.connections import registry, syncs
from governance.services.consumers import registry as consumers
from governance.services.consumers import subscriptions

SLUG, TOPIC = "baskets", "shop.baskets"
CONNECTED = -11  # the day
# Each is a consumer, and its group has the same name.
GROUPS = {
    "stock-holds": ("tomas", "Holds stock for a quarter of an hour after it goes into a basket."),
    "basket-reminders": ("felix", "Emails shoppers who left a basket. Its job is paused, and its group is far behind."),
}
LAGGING = "basket-reminders"


def connect() -> None:
    maya = company.person("maya")
    company.register(SLUG, maya.teams.get(), maya)
    for group, (handle, about) in GROUPS.items():
        contact = company.person(handle)
        details: dict[str, Any] = {"kind": "job", "description": about, "contact": contact.email, "logins": [group]}
        consumer = consumers.create(actor=contact, slug=group, team=contact.teams.get(), **details)
        subscriptions.subscribe(consumer, company.contract(SLUG), actor=contact, fields=[])
    connectors.SCHEMES["demo+kafka"] = (__name__, Cluster.__name__)
    registry.add(actor=company.person(company.LEAD), url=f"demo+kafka://kafka.{company.DOMAIN}", name="kafka")
    syncs.run_due()


class Cluster(Kafka):
    longest_cover = timedelta(days=3650)  # the visitor skips whole weeks

    def connect(self) -> None:
        """It calls no host."""
        self._partitions, self._sees_all = {TOPIC: [0]}, True

    def close(self) -> None:
        """Nothing is open."""

    def listing(self) -> Listing:
        end = int((timezone.now() - clock.at(CONNECTED)).total_seconds())
        positions = {(group, TOPIC): Position({0: end}, has_members=True) for group in GROUPS}
        positions[LAGGING, TOPIC] = Position({0: 0}, has_backlog=True)
        return Listing(positions, [])
