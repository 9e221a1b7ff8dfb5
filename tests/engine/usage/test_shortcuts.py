"""Each shortcut that makes a scan quick gives the same result as the long way."""

import csv
import io
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from governance.engine.files.moments import TimestampParser
from governance.engine.usage import logs, reading, tally
from governance.engine.usage.catalog import Place
from governance.engine.usage.schema.remembered import RememberedCatalog
from governance.engine.usage.sql.analyser import Analyser, Analysis
from governance.engine.usage.sql.parsing import parse
from governance.engine.usage.sql.shortcuts import trees
from governance.engine.usage.sql.shortcuts.flat import FlatQueries
from governance.engine.usage.sql.shortcuts.shapes import is_faithful, shapes_of
from governance.engine.usage.sql.sqltext import lexer
from tests.engine.usage.helpers import CASES, counted, generic, scan_one, shop

AMOUNT = "SELECT amount FROM sales.orders"
PLACE = Place("postgres", "", ("sales",))


def record(message, *, second=0, session="a.1", severity="LOG", failed=""):
    at = (datetime(2027, 1, 5, tzinfo=UTC) + timedelta(seconds=second)).strftime("%Y-%m-%d %H:%M:%S.000 UTC")
    message, failed = ('"' + text.replace('"', '""') + '"' if text else "" for text in (message, failed))
    who = f'{at},"finance","shop",7,"[local]",{session},1,"idle",{at},4/1,0'
    return f'{who},{severity},00000,{message},,,,,,{failed},,,"psql","client backend",,0\n'


def test_queries_of_one_faithful_shape_have_the_same_code():
    def code(query):
        return lexer("postgres").sub(lambda m: "" if m["kept"] is None and m[0][0] in "'0123456789" else m[0], query)

    pieces = ["'", "'", "''", " 1", " 2", "1", "a", "e", "--{", "\n", '"', "/*{", "*/", "$$", "\\", " "]
    chance, seen = random.Random(1), {}
    queries = ["".join(chance.choices(pieces, k=chance.randrange(7))) for _ in range(6_000)]
    for query, shape in zip(queries, shapes_of(queries), strict=True):
        if is_faithful(shape):
            assert seen.setdefault(shape, code(query)) == code(query)
    assert len(seen) > 500


@pytest.mark.parametrize("template", ["SELECT 1 -- don't\n, {} -- won't\n", "SELECT E'\\'', {}, E'\\''"])
def test_a_quote_that_opens_no_string_hides_no_column(template):
    queries = [template.format(name) + " FROM sales.orders" for name in ("amount", "amount", "status")]
    assert {row.field: row.count for row in scan_one(generic(*queries)).rows} == {
        "orders.amount": 2,
        "orders.status": 1,
    }


def test_tags_that_differ_in_a_number_are_told_apart():
    queries = [f"-- Metabase:: cardID: {card}\n{AMOUNT}" for card in (5, 5, 6)]
    assert {row.tags[0]: row.count for row in scan_one(generic(*queries)).rows} == {
        "metabase:card=5": 2,
        "metabase:card=6": 1,
    }


def test_a_view_defined_later_changes_what_a_known_shape_reads():
    query = "SELECT * FROM v"
    result = scan_one(generic(query, query, f"CREATE VIEW v AS {AMOUNT}", query))
    assert counted(result) == {("finance", "sales.orders.amount", "named"): 2}


def test_a_shared_tree_reads_what_a_new_one_does(monkeypatch):
    lines = (CASES / "workloads.sql").read_text().splitlines()
    queries = [query for line in lines for query in (line, line.replace("amount", "created_at"))]
    analyser = Analyser(shop())
    shared = [analyser.analyse(query, PLACE)[0].reads for query in queries]
    monkeypatch.setattr(trees.Trees, "parse", lambda _, sql, dialect: parse(sql, dialect))
    analyser = Analyser(shop())
    assert shared == [analyser.analyse(query, PLACE)[0].reads for query in queries]


@pytest.mark.parametrize("name", ["statement.csv", "duration.csv"])
def test_a_csvlog_reads_the_same_in_small_blocks_and_when_saved_again(name, monkeypatch):
    text, saved = (CASES / "postgres-logs" / name).read_text(), io.StringIO()
    csv.writer(saved, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(text)))
    expected = scan_one(saved.getvalue())
    monkeypatch.setattr(logs, "_FIRST_BLOCK", 1_000)
    monkeypatch.setattr(logs, "_BLOCK", 10)
    assert scan_one(text) == expected


def test_damage_in_a_later_block_costs_only_its_own_record(monkeypatch):
    monkeypatch.setattr(logs, "_FIRST_BLOCK", 500)
    monkeypatch.setattr(logs, "_BLOCK", 500)
    good = record(f"statement: {AMOUNT}\nWHERE true")
    result = scan_one(good * 10 + good[: good.index("SELECT")] + "\n" + good * 10)
    assert (result.counts.damaged, counted(result)) == (1, {("finance", "sales.orders.amount", "named"): 20})


def test_a_failure_is_matched_to_its_start_however_much_was_counted_between(monkeypatch):
    monkeypatch.setattr(reading, "_BATCH", 2)
    monkeypatch.setattr(reading, "_STEP", 2)
    monkeypatch.setattr(tally, "_BATCHES_PENDING", 1)
    others = record("statement: SELECT status FROM sales.orders", session="a.2") * 9
    result = scan_one(record(f"statement: {AMOUNT}") + others + record("timeout", severity="ERROR", failed=AMOUNT))
    assert counted(result) == {
        ("finance", "sales.orders.amount", "possible"): 1,
        ("finance", "sales.orders.status", "named"): 9,
    }


def test_records_out_of_order_land_on_their_own_days():
    rows = scan_one("".join(record(f"statement: {AMOUNT}", second=at) for at in (86_400, 9, 86_399, 5))).rows
    assert [(row.day.day, row.count, row.first_at.second, row.last_at.second) for row in rows] == [
        (5, 3, 5, 59),
        (6, 1, 0, 0),
    ]


def test_a_change_of_zone_within_a_log_is_followed():
    moments = TimestampParser()
    zones = ["CET", "CET", "CEST", "CEST", "UTC", "CET", "-03"]
    assert [moments.parse(f"2027-01-05 09:30:00 {zone}").hour for zone in zones] == [8, 8, 7, 7, 9, 8, 12]


def flat_queries(count):
    """Mostly valid, with names that are at once a column, an alias, a table or a function."""
    chance = random.Random(1)
    names = ["amount", "status", "customer_id", "email", '"ShipRegion"', "meta", "o.amount", "c.email", "o.customer_id"]
    names += ["amount", "o.status", "x.amount", "total", "o", "count", "nope"]
    values = ["{}", "{}", "sum({})", "count(*)", "-{} * 2", "{}::text", "coalesce({}, {})", "'it''s -- (' || {}", "$1"]
    values += ["CASE WHEN {} IS NULL THEN {} END", "cast({} AS int)", "count(DISTINCT {})", "{} + interval '1 day'"]
    tests = ["{} = {}", "{} NOT IN (1, 2)", "NOT ({} OR {})", "{} BETWEEN 1 AND {}", "{} IS NOT NULL /* amount */"]
    sources = ["sales.orders o", "orders AS o", "sales.orders o JOIN sales.customers c ON {} = {}", "scratch.t x"]
    sources += ["sales.orders o", "sales.orders o LEFT JOIN scratch.t x ON {} = {}", "sales.orders"]
    endings = [
        "",
        " GROUP BY {}",
        " ORDER BY {} DESC NULLS LAST, {} LIMIT 5",
        " GROUP BY 1 HAVING sum({}) > 1;",
        " AND",
    ]
    for _ in range(count):
        items = [chance.choice(values) + chance.choice(["", "", " AS total", " status"]) for _ in range(2)]
        items = chance.sample([*items, *items, "*", "o.*"], chance.randint(1, 2))
        select = f"SELECT {', '.join(items)} FROM {chance.choice(sources)}"
        start = chance.choice([select] * 6 + ["UPDATE sales.orders o SET status = 1", "DELETE FROM sales.orders o"])
        template = f"{start} WHERE {chance.choice(tests)}{chance.choice(endings)}"
        yield template.format(*chance.choices(names, k=template.count("{}")))


@pytest.mark.parametrize("known", [None, RememberedCatalog()])
def test_a_flat_query_reads_what_the_resolver_finds(known, monkeypatch):
    written = [
        line for file in CASES.glob("*.sql") if file.name != "schema.sql" for line in file.read_text().splitlines()
    ]
    analyser = Analyser(shop(), known)
    found = {query: analyser._flat.reads(query, PLACE) for query in (*written, *flat_queries(3_000))}
    found = {query: Analysis(reads) for query, reads in found.items() if reads is not None}
    monkeypatch.setattr(FlatQueries, "reads", lambda *_: None)
    assert len(found) > (150 if known else 300)  # for a source, a table that its catalog lacks goes to the resolver
    assert [query for query, flat in found.items() if analyser.analyse(query, PLACE)[0] != flat] == []


IN_TWO_PROCESSES = """
import sys
from governance.engine.errors import InputError
from governance.cli import second_process
from governance.engine.usage import scanner
from governance.engine.usage.logs import LogFile
from governance.engine.usage.options import Options
from tests.engine.usage.helpers import CASES, generic, shop

def outcome(file, forks):
    try:
        return scanner.scan([file], shop(), Options(keep_times=True), ahead=second_process.ahead if forks else None)
    except InputError as error:
        return type(error), str(error)

scanner._WORTH_A_PROCESS, second_process._MAX_AHEAD = 0, 100_000
log = (CASES / "postgres-logs" / "statement.csv").read_bytes() * 200
ambiguous = generic(*["SELECT 1"] * 300) + generic("SELECT 1", time="2027-01-05 09:30 CST")
for file in (LogFile.of("log", log), LogFile.of("log", ambiguous.encode())):
    assert outcome(file, True) == outcome(file, False)

scanner.reading.read = lambda *_: sys.exit()
assert "stopped before its end" in outcome(LogFile.of("log", log), True)[1]
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux does a scan fork.")
def test_a_second_process_gives_the_same_result_or_error_and_its_death_gives_no_result():
    done = subprocess.run([sys.executable, "-c", IN_TWO_PROCESSES], cwd=CASES.parents[2], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
