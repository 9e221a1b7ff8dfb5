"""Promises in plain words, and links that open what they counted."""

import pytest

from governance.engine import formats
from governance.services.deprecations import lifecycle
from governance.web import plain_words
from tests.support.orders import ORDERS


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ('property: freshness, value: "< 30 minutes, 95% of days"', "At most 30 minutes old, on 95% of days"),
        ("property: freshness, value: 2, unit: h", "At most 2 hours old"),
        ('property: timeOfAvailability, value: "by 02:00"', "Delivered by 02:00"),
    ],
)
def test_a_service_level_reads_as_a_sentence(entry, words):
    [level] = formats.load(f"{ORDERS}slaProperties:\n  - {{{entry}}}\n").service_levels
    assert plain_words.service_level(level)[1] == words


def test_homes_figures_open_the_lists_that_they_count(clock, orders, dashboard, owner, client):
    for field in ("user_id", "note", "total"):
        lifecycle.deprecate(orders, field=field, actor=owner)
        clock.advance(days=35)
    clock.advance(days=-40)
    client.force_login(owner)
    home = client.get("/")
    for name, expected in (("overdue", ["orders.user_id"]), ("due", ["orders.user_id", "orders.note"])):
        assert f"/deprecations/?{name}=1" in home.text
        listed = [row.deprecation.subject for row, _ in client.get(f"/deprecations/?{name}=1").context["rows"]]
        assert (listed, home.context[f"{name}_count"]) == (expected, len(expected))
