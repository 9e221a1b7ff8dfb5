"""The picture of what a field feeds."""

import itertools

import pytest

from governance.web.lineage import picture
from tests.lineage.helpers import build, edge, reach, reading, send
from tests.support.browser import assert_accessible, assert_fits_a_phone


def warehouse(owner):
    """200 nodes: 5 staging tables with 13 marts each, and two readers of every mart."""
    parts = []
    for first in range(5):
        staging = f"staging.orders_{first}"
        parts.append(build(staging, edge("orders.user_id", "user_id"), is_view=first % 2 == 0))
        for second in range(13):
            mart = f"marts.{'weekly_revenue_by_buyer_and_sales_channel' if second == 1 else 'sales'}_{first}_{second}"
            parts.append(build(mart, edge(f"{staging}.user_id", "buyer", "possible" if second == 2 else "value")))
            parts += [reading(f"dashboard_{first}_{second}_{each}", f"{mart}.buyer") for each in "ab"]
    send(owner, *parts)


def overlap(one, other):
    across = one.x < other.x + other.width and other.x < one.x + one.width
    return across and one.y < other.y + other.height and other.y < one.y + one.height


def test_two_hundred_nodes_are_all_drawn_and_none_covers_another(orders, owner):
    warehouse(owner)
    drawn = picture.draw("orders.user_id", reach(orders), picture.ON_A_PAGE)
    assert (len(drawn.nodes), drawn.is_whole) == (201, True)
    for drawing in (drawn.indented, drawn.in_columns):
        assert not any(overlap(*pair) for pair in itertools.combinations(drawing.boxes.values(), 2))


def test_a_card_shows_whole_paths_to_readers_and_counts_the_rest(orders, owner):
    warehouse(owner)
    nodes = picture.draw("orders.user_id", reach(orders)).nodes
    shown = [node for node in nodes if node.kind != "more"]
    counted = sum(int(node.name.split()[1]) for node in nodes if node.kind == "more")
    assert len(shown) < 20 and len(shown) + counted == 201
    assert any(node.kind == "reader" for node in shown)


def test_a_cycle_and_a_long_chain_are_drawn(orders, owner):
    chain = [build(f"s.t{number + 1}", edge(f"s.t{number}.a", "a")) for number in range(60)]
    send(owner, build("s.t0", edge("orders.user_id", "a"), edge("s.t60.a", "a")), *chain)
    drawn = picture.draw("orders.user_id", reach(orders), picture.ON_A_PAGE)
    assert (drawn.tables, drawn.in_columns, drawn.nodes[-1].name) == (61, None, "and 22 more")
    assert all(box.width >= 70 for box in drawn.indented.boxes.values())


def test_the_pages_give_it_as_text_too_and_names_stay_text(orders, owner, deprecate, client):
    send(owner, build("marts.<b>", edge("orders.user_id", "buyer")), reading("<i>", "marts.<b>.buyer"))
    client.force_login(owner)
    addresses = ["/contracts/orders/fields/orders.user_id/", "/contracts/orders/downstream/?field=user_id"]
    for address in (deprecate().get_absolute_url(), *addresses):
        text = client.get(address).text
        assert "orders.user_id feeds marts.&lt;b&gt;" in text and "marts.&lt;b&gt; is used by &lt;i&gt;" in text
        assert "marts.<b>" not in text
    assert "Downstream" not in client.get("/contracts/orders/fields/orders.total/").text


@pytest.mark.slow
def test_no_text_leaves_its_box_in_a_browser(orders, owner, page, sign_in):
    warehouse(owner)
    sign_in(owner)
    page.goto("/contracts/orders/fields/orders.user_id/")
    assert_accessible(page)
    page.goto("/contracts/orders/downstream/?field=user_id")
    spilling = """() => [...document.querySelectorAll('.lineage svg svg text')]
        .filter(text => text.getBoundingClientRect().width)
        .filter(text => text.getComputedTextLength() + 11 > text.parentNode.width.baseVal.value)
        .map(text => text.textContent)"""
    assert page.evaluate(spilling) == []
    assert_fits_a_phone(page)
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate(spilling) == []


def test_a_table_with_two_parents_is_drawn_once_and_names_the_other(orders, owner):
    both = build("s.both", edge("orders.user_id", "a"), edge("s.copy.a", "b"))
    send(owner, build("s.copy", edge("orders.user_id", "a")), both)
    nodes = picture.draw("orders.user_id", reach(orders)).nodes
    assert [node.notes for node in nodes if node.name == "s.both"] == [
        ["Table: a and b", "Built by etl", "Also from s.copy"]
    ]
