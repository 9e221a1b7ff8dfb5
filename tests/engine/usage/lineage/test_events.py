from governance.engine.usage.catalog import Location
from governance.engine.usage.lineage.builds import current
from governance.engine.usage.openlineage import read_event
from tests.engine.usage.lineage.helpers import ends, orders_catalog

ORDERS = {"namespace": "postgres://db", "name": "shop.sales.orders"}


def event(kind="COMPLETE", day=1, column="", sql="", source=ORDERS):
    fields = {"buyer": {"inputFields": [source | {"field": column}]}}
    facet = {"columnLineage": {"fields": fields, "dataset": [source | {"field": "amount"}]}}
    return {
        "eventType": kind,
        "eventTime": f"2027-01-0{day}T00:00:00Z",
        "run": {"runId": "r"},
        "job": {"namespace": "airflow", "name": "load", "facets": {"sql": {"query": sql}}},
        "inputs": [source],
        "outputs": [{"namespace": "postgres://db", "name": "shop.marts.r", "facets": facet if column else {}}],
    }


def builds(*events):
    return current(build for each in events for build in read_event(each, orders_catalog()).lineage.builds)


def test_the_column_facet_gives_values_and_rows():
    found = builds(event(column="user_id"))
    assert (ends(found), ends(found, "amount")) == ({"marts.r.buyer value"}, {"marts.r rows"})


def test_the_sql_facet_stands_in_for_it():
    assert ends(builds(event(sql="INSERT INTO r (b) SELECT user_id FROM sales.orders"))) == {"marts.r.b value"}
    assert ends(builds(event(sql="SELECT user_id AS b FROM sales.orders"))) == {"marts.r.b value"}


def test_an_event_that_names_only_tables_is_possible_and_erases_no_columns_edge():
    assert ends(builds(event("START", column="user_id"), event(day=2))) == {"marts.r.buyer value", "marts.r possible"}


def test_only_a_run_that_completes_replaces_the_last():
    first = event(column="user_id")
    assert ends(builds(first, event("START", 2, "id"), event("FAIL", 3, "id"))) == {"marts.r.buyer value"}
    assert ends(builds(first, event("START", 2), event("COMPLETE", 3, "id"))) == set()


def test_a_job_reads_a_derived_table():
    catalog = orders_catalog()
    catalog.derived = {Location("", "stg", "o"): ()}
    reads = read_event(event(column="x", source={"namespace": "n", "name": "stg.o"}), catalog).lineage.reads
    assert {read.column for read in reads} == {"x", "amount"}


def test_an_input_with_no_columns_is_kept_before_it_is_known_to_be_derived():
    reads = read_event(event(source={"namespace": "n", "name": "stg.o"}), orders_catalog()).lineage.reads
    assert [(read.table.name, read.column, read.evidence) for read in reads] == [("o", "*", "possible")]
    assert read_event(event(), orders_catalog()).lineage.reads == []
