"""Every record is understood, of a kind listed as harmless, or searched for contracted tables."""

import json

import pytest

from governance.cli import usage_report
from governance.engine.errors import InputError
from governance.engine.usage import logs
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.logs import long_queries
from governance.engine.usage.logs.base import Outcome
from governance.engine.usage.results import Counts
from tests.engine.usage.helpers import ORDERS, contract, counted, generic, scan_one
from tests.engine.usage.test_false_zeros import AT, NAMED, POSSIBLE, SQL, stderr, table
from tests.engine.usage.test_shortcuts import record

EVERY_FIELD = {("finance", f"sales.orders.{field}", "possible"): 1 for field in ORDERS}
HARMLESS = [
    "connection authorized: user=orders database=orders",
    'automatic vacuum of table "shop.sales.orders": index scans: 1',
    f"duration: 0.1 ms  parse <unnamed>: {SQL}",
    "duration: 0.1 ms",
    "an extension has started",
]


def unclear(result):
    return {reader.login: reader.count for reader in result.unclear}


@pytest.mark.parametrize("write", [stderr, record])
def test_a_record_of_no_known_kind_makes_the_table_that_it_names_possible(write):
    result = scan_one(write("statement: SELECT 1") + write("job 7 is exporting sales.orders"))
    assert (counted(result), result.counts.kinds) == (EVERY_FIELD, {"query": 1, "unlisted": 1})


def test_harmless_records_read_nothing_and_the_kinds_add_up():
    result = scan_one(stderr("statement: SELECT 1", *HARMLESS))
    report = json.loads(json.dumps(usage_report.as_json([result], [])))
    assert (result.rows, result.unclear, result.proves_silence) == ((), (), True)
    assert (report["records"], report["kinds"]) == (
        6,
        {"query": 1, "connection": 1, "server": 1, "timing": 2, "other": 1},
    )
    assert "1 about connections, 2 with only a duration" in usage_report.summary([result])


def test_a_statement_that_only_another_message_gives_is_read_once():
    spilled = record('temporary file: path "base/tmp", size 9', failed=SQL)
    assert counted(scan_one(spilled * 2)) == {NAMED: 1}
    assert counted(scan_one(record(f"statement: {SQL}") + spilled)) == {NAMED: 1}
    assert counted(scan_one(spilled + record(f"duration: 0.1 ms  statement: {SQL}"))) == {NAMED: 1}


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("LOG", "Dauer: 0.1 ms  Ausführen S_1: "),
        ("СООБЩЕНИЕ", "оператор: "),
        ("LOG", "期間: 0.1 ミリ秒  文: "),
        ("LOGG", "sats: "),
    ],
)
def test_a_statement_in_another_language_is_read_and_the_cause_is_named(label, message):
    for log in (f"{AT} UTC [7] finance@shop {label}:  {message}{SQL}\n", record(message + SQL, severity=label)):
        result = scan_one(log)
        assert counted(result) == {NAMED: 1}
        assert "lc_messages" in result.doubts[0]


def test_a_failure_in_another_language_is_possible():
    who = f"{AT} UTC [7] finance@shop"
    assert counted(scan_one(f"{who} ERREUR:  division par zéro\n{who} INSTRUCTION :  {SQL}\n")) == {POSSIBLE: 1}


def test_a_log_shows_its_platform_and_its_databases():
    result = scan_one(stderr(f"statement: {SQL}").replace("@shop", "@Shop_Staging") + stderr(HARMLESS[0]))
    assert (result.platform, list(result.databases)) == ("postgres", ["shop_staging"])
    assert (scan_one(generic(SQL)).platform, scan_one(generic(SQL)).databases) == ("", {})


def test_a_warehouse_shows_the_databases_that_its_queries_name():
    export = table("start_time user_name database_name query_text", [AT, "bi", "BI", "SELECT 1 FROM shop.sales.orders"])
    assert set(scan_one(export).databases) == {"bi", "shop"}


def test_a_physical_standby_is_no_replication_client():
    line = f"{AT} UTC [7] rep@[unknown] LOG:  replication connection authorized: user=rep\n"
    assert scan_one(line).replication_clients == ()
    assert scan_one(line.replace("[unknown]", "shop")).replication_clients[0][:3] == ("rep", "", "shop")


def test_redshifts_padding_is_no_cut():
    result = scan_one(table("start_time usename query_text", [AT, "finance", SQL.ljust(4000)]))
    assert (counted(result), result.unclear, result.counts.unparsed) == ({NAMED: 1}, (), 0)


@pytest.mark.parametrize(
    ("header", "limit"), [("start_time usename query_text", 4000), ("time user query", 1023), ("time user query", 4096)]
)
def test_a_statement_cut_before_its_table_is_a_doubt_about_its_reader_alone(header, limit):
    cut = ("SELECT x" + ", yy" * 2000)[:limit]
    assert unclear(scan_one(table(header, [AT, "finance", SQL], [AT, "bi", cut]))) == {"bi": 1}


def test_a_text_of_a_usual_limits_length_is_whole_where_another_is_longer():
    queries = [f"{SQL} WHERE status = '".ljust(size - 1, "x") + "'" for size in (1023, 1500)]
    result = scan_one(generic(*queries))
    assert (counted(result)[NAMED], result.unclear) == (2, ())


def test_a_query_with_no_text_and_an_unknown_prepared_statement_are_unclear():
    assert unclear(scan_one(generic(*[SQL] * 30) + generic("", user="bi"))) == {"bi": 1}
    assert unclear(scan_one(stderr("statement: SELECT 1", "statement: EXECUTE p"))) == {"finance": 1}


def test_a_typing_error_that_failed_is_no_doubt():
    assert scan_one(generic("SELEKT x FORM y", status="failed")).unclear == ()


def test_a_footer_is_no_doubt():
    assert scan_one(table("time user query", [AT, "finance", SQL], ["(1 row)"])).unclear == ()


@pytest.mark.parametrize("time", ["46114.75", "46114,75", "46114.750"])
def test_a_spreadsheets_count_of_days_is_a_time(time):
    assert f"{scan_one(generic(SQL, time=time)).span.start:%Y-%m-%d %H:%M}" == "2026-04-02 18:00"


def test_bytes_in_another_encoding_hide_no_read_and_the_warning_says_what_to_do():
    catalog = Catalog.build([("s", 1, contract("s", [{"name": "stock", "properties": [{"name": "größe"}]}]))])
    log = table("time user query", [AT, "finance", "SELECT größe FROM stock"]).encode("cp1252")
    result = scan_one(log, catalog)
    assert ([row.evidence for row in result.rows], unclear(result)) == (["possible"], {"finance": 1})
    assert "State the log's encoding" in result.warnings[-1]
    assert [row.evidence for row in scan_one(log, catalog, encoding="cp1252").rows] == ["named"]


def test_a_bad_byte_in_a_literal_changes_nothing():
    result = scan_one(stderr(f"statement: {SQL} WHERE 'é' > ''").encode("cp1252"))
    assert (counted(result), result.unclear) == ({NAMED: 1}, ())


@pytest.mark.parametrize("write", [lambda sql: record(f"statement: {sql}"), generic])
def test_a_huge_insert_is_read_for_what_follows_its_rows(write):
    rows = ", ".join(f"({n}, 'it''s (a) \"row\"', NULL, '2027-01-05'::date)" for n in range(30_000))
    result = scan_one(write(f"INSERT INTO sales.orders VALUES {rows} RETURNING amount"))
    assert (counted(result), result.counts.unparsed, result.unclear) == ({NAMED: 1}, 0, ())


def test_a_long_script_keeps_the_bodies_of_its_functions():
    body = "$$ BEGIN " + "NULL; " * 10_000 + "RETURN NEW.amount; END $$"
    assert long_queries.shortened(body, Outcome.DONE, "postgres", Counts()) == (body, Outcome.DONE)


def test_a_statement_that_is_too_long_to_parse_makes_its_tables_possible(monkeypatch):
    monkeypatch.setattr(long_queries, "MAX_CODE", 60_000)
    result = scan_one(generic("SELECT " + "f(a), " * 12_000 + "1 FROM sales.orders"))
    assert (counted(result), result.counts.unparsed) == (EVERY_FIELD, 1)


@pytest.mark.parametrize("start", [stderr("statement: SELECT 1"), record("statement: SELECT 1"), "time,user,query\n"])
def test_an_endless_line_is_refused(start, monkeypatch):
    monkeypatch.setattr(logs, "_MAX_UNREAD", 3_000_000)
    with pytest.raises(InputError, match="over the limit"):
        scan_one(start + "x" * 6_000_000)
