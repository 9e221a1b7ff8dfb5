import json
from datetime import timedelta

from governance.engine.usage.edges import read_lineage, write_lineage
from governance.engine.usage.lineage.builds import dropped_views_in, views_in
from tests.engine.usage.helpers import scan_one
from tests.engine.usage.lineage.helpers import Pushes, ends, orders_catalog
from tests.engine.usage.schema.helpers import START, Fails, Source, csvlog

STAGE = "CREATE TABLE stg.o AS SELECT id, user_id AS buyer FROM sales.orders"
MART = "CREATE TABLE marts.r AS SELECT buyer AS who FROM stg.o"
INSERT = "INSERT INTO marts.r (who) SELECT {} FROM sales.orders"
BOTH = {"stg.o.buyer value", "marts.r.who value through stg.o"}
ONE = {"marts.r.who value"}


def dbt_run(column):
    return [
        "BEGIN",
        f'CREATE TABLE "shop"."marts"."r__dbt_tmp" AS (SELECT {column} AS who FROM "shop"."sales"."orders")',
        'ALTER TABLE "shop"."marts"."r" RENAME TO "r__dbt_backup"',
        'ALTER TABLE "shop"."marts"."r__dbt_tmp" RENAME TO "r"',
        "COMMIT",
        'DROP TABLE IF EXISTS "shop"."marts"."r__dbt_backup" CASCADE',
    ]


def test_a_second_hop_is_found_in_a_later_push_or_an_earlier_one():
    assert Pushes().push(STAGE).push(MART).ends() == BOTH
    assert Pushes().push(MART).push(STAGE).ends() == BOTH


def test_a_rebuild_replaces_a_tables_edges_and_a_drop_ends_them():
    pushes = Pushes().push(STAGE, MART).push("DROP TABLE stg.o", STAGE.replace("user_id", "account_id"))
    assert (pushes.ends(), pushes.ends("account_id")) == (set(), BOTH)
    assert pushes.push("DROP TABLE marts.r").ends("account_id") == {"stg.o.buyer value"}


def test_a_rebuild_that_failed_or_was_rolled_back_replaces_nothing():
    other = STAGE.replace("user_id", "account_id")
    assert Pushes().push(STAGE, MART).push(Fails(other)).ends() == BOTH
    assert Pushes().push(STAGE, MART).push("BEGIN", "DROP TABLE stg.o", other, "ROLLBACK").ends() == BOTH


def test_a_jobs_next_run_replaces_its_own_edges_and_no_others():
    pushes = Pushes().push(INSERT.format("user_id")).push(INSERT.format("amount"), login="other")
    assert pushes.ends() == ONE
    pushes.push(INSERT.format("account_id"))
    assert (pushes.ends(), pushes.ends("amount")) == (set(), ONE)


def test_two_inserts_of_one_run_both_count():
    runs = INSERT.format("user_id"), INSERT.format("amount")
    assert Pushes().push(*runs).ends() == ONE
    assert Pushes().push(*runs, step=timedelta(hours=3)).ends() == set()


def test_a_dbt_model_has_its_final_name():
    pushes = Pushes().push(*dbt_run("user_id"))
    assert pushes.ends() == ONE
    assert [build.table.name for build in pushes.lineage.builds] == ["r"]
    assert pushes.push(*dbt_run("user_id"), *dbt_run("account_id")).ends() == set()


def test_an_increment_replaces_a_models_edges_unless_it_was_staged_in_another_log():
    tag = '/* {"app": "dbt", "node_id": "model.shop.r"} */ '
    stage = tag + "CREATE TEMP TABLE r__dbt_tmp093000 AS SELECT user_id AS who FROM sales.orders"
    add = tag + "INSERT INTO marts.r (who) SELECT who FROM r__dbt_tmp093000"
    pushes = Pushes().push(stage, add).push(stage).push(add)
    assert pushes.ends() == ONE
    assert pushes.push(stage.replace("user_id", "account_id"), add).ends() == set()


def test_a_temporary_or_dropped_table_is_passed_by():
    fill = "INSERT INTO marts.r (who) SELECT u FROM t"
    assert Pushes().push("CREATE TEMP TABLE t AS SELECT user_id u FROM sales.orders", fill).ends() == ONE
    assert Pushes().push("CREATE TABLE t AS SELECT user_id u FROM sales.orders", fill, "DROP TABLE t").ends() == ONE


def test_a_table_that_is_swapped_for_a_copy_of_itself_keeps_its_edges():
    swap = ["CREATE TABLE stg.n AS SELECT * FROM stg.o", "DROP TABLE stg.o", "ALTER TABLE stg.n RENAME TO o"]
    assert Pushes().push(STAGE, MART, *swap).ends() == BOTH
    assert Pushes().push(STAGE, MART).push(*swap).ends() == BOTH


def test_a_dump_gives_the_columns_that_an_insert_fills():
    pushes = Pushes().push(
        "INSERT INTO marts.r SELECT id, user_id FROM sales.orders", dump="CREATE TABLE marts.r (k int, who int);"
    )
    assert pushes.ends() == ONE


def test_what_a_procedure_writes_counts():
    body = INSERT.format("user_id")
    assert Pushes().push(f"CREATE PROCEDURE p() LANGUAGE plpgsql AS $$ BEGIN {body}; END $$").ends() == ONE


def test_a_write_that_is_not_understood_is_possible():
    assert Pushes().push("INSERT INTO marts.r SELECT user_id ~~~ ) ( FROM sales.orders").ends() == {"marts.r possible"}


def test_reads_of_a_derived_table_are_found_before_it_is_built_and_in_later_pushes():
    pushes = Pushes().push("SELECT buyer FROM stg.o WHERE id = 7", "SELECT x FROM other.t", STAGE)
    assert pushes.reads == {("o", "buyer", "named"), ("o", "id", "named"), ("t", "x", "named")}
    assert pushes.push("SELECT * FROM stg.o", "SELECT count(*) FROM stg.o").reads == {
        ("o", "*", "star"),
        ("o", "", "named"),
    }


def test_lineage_survives_its_json():
    lineage = Pushes().push(STAGE, MART).lineage
    assert lineage.builds and lineage.reads
    assert read_lineage(json.loads(json.dumps(write_lineage(lineage)))) == lineage


def test_a_scan_for_no_source_does_no_lineage():
    assert scan_one(csvlog([STAGE], START), orders_catalog()).lineage.builds == ()


def test_a_catalogs_views_give_edges_until_they_are_dropped():
    dump = "CREATE TABLE sales.orders (user_id int); CREATE VIEW bi.v AS SELECT user_id + 1 AS b FROM sales.orders;"
    source = Source().push(1, dump=dump)
    assert ends(views_in(source.catalog)) == {"bi.v.b value"}
    source.push(2, "DROP TABLE sales.orders CASCADE")
    assert (views_in(source.catalog), [build.table.name for build in dropped_views_in(source.catalog)]) == ([], ["v"])


def test_a_log_that_ends_between_a_contracted_tables_drop_and_its_rebuild_keeps_its_readers_edges():
    load = "CREATE TABLE sales.orders AS SELECT id, who AS user_id FROM raw.orders"
    assert Pushes().push(load, STAGE, "DROP TABLE sales.orders").ends() == {"stg.o.buyer value"}


FUNCTION = "CREATE FUNCTION buyers() RETURNS SETOF int LANGUAGE sql AS 'SELECT user_id FROM sales.orders';"


def test_a_function_of_the_catalog_or_the_log_may_feed_a_table_or_a_view():
    call = "CREATE TABLE marts.r AS SELECT * FROM buyers()"
    assert Pushes().push(call, dump=FUNCTION).ends() == Pushes().push(FUNCTION, call).ends() == {"marts.r possible"}
    views = views_in(Source().push(1, dump=f"{FUNCTION} CREATE VIEW bi.v AS SELECT buyers();").catalog)
    assert (ends(views), ends(views, "amount")) == ({"bi.v possible"}, set())
