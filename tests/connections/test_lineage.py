"""A connection feeds lineage from its catalog and its statements, with no log."""

from governance.services.deprecations import assessments, lifecycle

MART = "CREATE TABLE sales.revenue AS SELECT {} AS buyer, total FROM sales.orders"


def test_the_readers_of_a_mart_and_of_a_view_on_it_are_downstream_until_the_mart_moves(shop):
    def downstream():
        return [(route.label, route.end, route.through) for route in assessments.assess(deprecation).reach.listed]

    view = "CREATE VIEW sales.top AS SELECT buyer FROM sales.revenue"
    shop.database.run("GRANT CREATE ON SCHEMA sales TO finance_ro")
    shop.connect()
    shop.database.run(MART.format("user_id"), view, "GRANT SELECT ON sales.revenue, sales.top TO bi", user="finance_ro")
    shop.database.run("SELECT buyer FROM sales.top", "SELECT buyer FROM sales.revenue", user="bi")
    shop.sync()
    deprecation = lifecycle.deprecate(shop.contract, field="user_id", actor=shop.owner)
    assert downstream() == [("bi", "sales.revenue.buyer", ()), ("bi", "sales.top.buyer", ("sales.revenue",))]
    shop.database.run("DROP TABLE sales.revenue CASCADE", MART.format("account_id"), view, user="finance_ro")
    shop.sync()
    assert downstream() == []
