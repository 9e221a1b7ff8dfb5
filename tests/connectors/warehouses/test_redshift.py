from datetime import timedelta

import pytest

from governance.connectors import connector_for
from governance.connectors.base import ConnectorError, NotPermitted
from governance.connectors.warehouses import redshift as module
from governance.engine.formats.selection import Selection
from governance.engine.usage.results import Evidence
from tests.connectors.helpers import evidence, reads
from tests.connectors.warehouses.helpers import AMOUNT, USER_ID, ago, syncs_of

LONG = f"{USER_ID} WHERE '{'x' * 9_000}' = ''"


def test_a_text_whose_pieces_span_several_fetches_is_whole(redshift, monkeypatch):
    monkeypatch.setattr(module, "_ROWS_AT_ONCE", 2)
    query_id = redshift.ran("finance", LONG, ago(days=1))
    redshift.db.execute("INSERT INTO sys_query_text SELECT * FROM sys_query_text WHERE query_id = %s", [query_id])

    assert reads(syncs_of(redshift)()) == {("finance", "orders.user_id"): 1}


@pytest.mark.parametrize("lost", ["sequence = 1", "sequence > 0", "true"])
def test_a_text_that_lacks_a_piece_may_read_any_field(redshift, lost):
    redshift.ran("finance", LONG, ago(days=1))
    redshift.db.execute(f"DELETE FROM sys_query_text WHERE {lost}")

    assert evidence(syncs_of(redshift)())["finance", "orders.amount"] is Evidence.POSSIBLE


def test_a_dropped_user_goes_by_number_and_the_housekeeper_is_left_out(redshift):
    for number in (1, 999_999):
        query_id = redshift.ran("finance", AMOUNT, ago(days=1))
        redshift.db.execute("UPDATE all_history SET user_id = %s WHERE query_id = %s", [number, query_id])

    assert reads(syncs_of(redshift)()) == {("999999", "orders.amount"): 1}


def test_a_history_that_a_restore_lost_is_a_hole(redshift):
    redshift.ran("finance", USER_ID, ago(days=4))
    sync = syncs_of(redshift)
    redshift.behind = timedelta(days=3)
    end = sync().result.span.end
    redshift.behind, restored = timedelta(), ago(days=1)
    redshift.db.execute("DELETE FROM all_history")
    redshift.ran("finance", USER_ID, restored)

    assert sync().result.holes == ((end, restored),)


def test_datashares_are_a_doubt_unless_it_sees_that_there_is_none(redshift):
    def doubts():
        return [(each.kind, each.names) for each in syncs_of(redshift)().troubles if each.is_doubt]

    redshift.db.execute("INSERT INTO all_datashares VALUES ('in', 'shop', 'INBOUND'), ('other', 'dev', 'OUTBOUND')")
    assert doubts() == []

    redshift.db.execute("INSERT INTO all_datashares VALUES ('out', 'shop', 'OUTBOUND')")
    assert doubts() == [("datashare", ("out",))]

    redshift.db.execute("UPDATE rights SET is_superuser = false")
    assert doubts() == [("datashare", ())]


def test_another_database_whose_relations_are_read_is_a_doubt_whatever_their_names(redshift):
    redshift.ran("bi", "SELECT * FROM sales.lines", ago(days=1), database="marts")
    redshift.ran("bi", "SELECT * FROM lake.raw.clicks, sales.dropped_since", ago(days=1))
    redshift.ran("bi", "SELECT 1 FROM pg_class, svv_tables, shop.sales.lines", ago(days=1), database="dev")

    [trouble] = syncs_of(redshift)().troubles

    assert (trouble.kind, trouble.names, trouble.is_doubt) == ("unlisted", ("lake", "marts"), True)


def test_an_external_table_has_its_columns(redshift):
    redshift.db.execute("INSERT INTO svv_external_tables VALUES ('lake', 'clicks', 'shop'), ('far', 'x', 'dev')")
    redshift.db.execute("INSERT INTO svv_columns VALUES ('lake', 'clicks', 'url', 1, 'Where.', 'character varying', 9)")

    with connector_for(redshift.url) as connector:
        [[url]] = (table.fields for table in connector.read_schema(Selection.of(["clicks"])).tables)

    assert "far" not in {each.schema for each in syncs_of(redshift)().relations}
    assert (url.name, url.physical_type.lower(), url.description) == ("url", "character varying(9)", "Where.")


def test_a_query_cannot_write_through_a_function_and_a_missing_table_is_not_permitted(redshift):
    with connector_for(redshift.url) as connector:
        with pytest.raises(ConnectorError, match="read-only"):
            list(connector.rows("SELECT nextval('sales.numbers')"))
        with pytest.raises(NotPermitted):
            list(connector.rows("SELECT * FROM sales.gone"))
