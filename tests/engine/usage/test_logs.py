import gzip
import json
import random
import subprocess
import sys
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from governance.cli import main
from governance.engine.errors import InputError
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.logs import LogFile
from governance.engine.usage.scanner import scan
from tests.engine.usage.helpers import CASES, contract, counted, generic, scan_one, shop

LOGS = CASES / "postgres-logs"
NAMES = [f"{mode}.{kind}" for mode in ("statement", "duration") for kind in ("csv", "json", "log")]
SQL = "SELECT amount FROM sales.orders"
AT = "2027-01-05 09:30:00"
AMOUNT = {("finance", "sales.orders.amount", "named"): 1}
ACCESSED = [{"objectName": "SHOP.SALES.ORDERS", "columns": [{"columnName": "AMOUNT"}]}]


def by_login(result, *evidence):
    found = {}
    for (login, field, kind), count in counted(result).items():
        if kind in evidence and field.startswith("sales.orders."):
            found.setdefault(login, {})[field] = found.get(login, {}).get(field, 0) + count
    return found


@pytest.mark.parametrize("name", NAMES)
def test_a_postgres_log_matches_the_truth(name):
    truth, result = json.loads((LOGS / "truth.json").read_text()), scan_one((LOGS / name).read_bytes())
    assert by_login(result, "named", "star") == truth["reads"]
    assert by_login(result, "star") == truth["of_which_star"]
    assert by_login(result, "possible") == truth["failed_attempts"]
    assert result.proves_silence
    assert result.counts.damaged == 0


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("generic", f"Queries\n\nTime;User;Query\r\n13/01/2027 09:30;finance;{SQL}\r\n".encode("utf-16")),
        ("snowflake-query-history", f"START_TIME,USER_NAME,QUERY_TEXT\n{AT}.388 +0000,finance,{SQL}\n"),
        ("snowflake-access-history", json.dumps({"TIME": AT, "USER": "finance", "BASE_OBJECTS_ACCESSED": ACCESSED})),
        ("bigquery-jobs", json.dumps([{"creation_time": AT, "user_email": "finance", "query": SQL}], indent=1)),
        ("databricks-query-history", f"start_time,executed_by,statement_text\n1799141400000,finance,{SQL}\n"),
        ("redshift-query-history", f"start_time,usename,query_text\n{AT},finance  ,-- a\\n{SQL}\n"),
        ("postgres-stderr", f"{AT} UTC:10.0.0.1(5):finance@shop:[7]:LOG:  statement: {SQL}\n"),
    ],
)
def test_each_format_is_detected_and_read(kind, text):
    result = scan_one(text)
    assert (result.format, counted(result)) == (kind, AMOUNT)


def test_a_longer_gzipped_copy_counts_once_and_another_log_counts_too():
    whole = (LOGS / "statement.csv").read_bytes()
    files = [LogFile.of("a", whole[:3000]), LogFile.of("b", gzip.compress(whole)), LogFile.at(LOGS / "duration.csv")]
    short, long, other = scan(files, shop())
    assert (short.copy_of, short.rows, other.copy_of) == ("b", (), "")
    assert counted(long) == counted(scan_one(whole))
    assert short.fingerprint == long.fingerprint != other.fingerprint


@pytest.mark.parametrize("name", NAMES[:2])
def test_a_cut_record_is_possible_and_spares_the_next(name):
    first, second, *_ = (LOGS / name).read_text().splitlines(keepends=True)
    result = scan_one(first[: first.index(" FROM")] + "\n" + second)
    assert result.counts.damaged == 1
    assert counted(result)["finance", "sales.orders.legacy_status", "possible"] == 1
    assert counted(result)["finance", "sales.orders.legacy_status", "named"] == 1


@pytest.mark.parametrize(
    "message", ["", f"LOG:  duration: 512.0 ms  statement: {SQL}", "LOG:  statement: DROP TABLE t"]
)
def test_a_log_that_leaves_reads_out_proves_no_silence(message):
    assert scan_one(message and f"{AT} UTC [7] finance@shop {message}\n").covered == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{AT} UTC [7] LOG:  statement: {SQL}\n", "log_line_prefix"),
        (f"time,query\n{AT},{SQL}\n", "no user column"),
        ("hello\n", "known format"),
        (generic(SQL, time="01/02/2027 09:30"), "day or month first"),
        (generic(SQL, time=f"{AT} CST"), "several meanings"),
    ],
)
def test_an_unusable_log_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        scan_one(text)


def test_a_named_zone_settles_an_abbreviation():
    assert scan_one(generic(SQL, time=f"{AT} CST"), time_zone=ZoneInfo("America/Chicago")).span.start.hour == 15


@pytest.mark.parametrize(
    ("comment", "tag"),
    [
        ('/* {"app": "dbt", "node_id": "model.shop.revenue"} */', "dbt:model.shop.revenue"),
        ("""-- Looker Query Context '{"user_id":4,"dashboard_id":12}'\n""", "looker:dashboard=12"),
        ("-- Metabase:: userID: 1 queryType: native cardID: 5\n", "metabase:card=5"),
        ("/*controller='orders',traceparent='00-5bd6'*/", "sqlcommenter:controller=orders"),
    ],
)
def test_only_the_stable_part_of_a_comment_is_a_tag(comment, tag):
    assert [row.tags for row in scan_one(generic(comment + SQL)).rows] == [(tag,)]


@pytest.mark.parametrize("name", NAMES[:3])
def test_garbled_bytes_never_crash_a_scan(name):
    chance, whole, finished = random.Random(1), (LOGS / name).read_bytes(), 0
    for _ in range(15):
        data = bytearray(whole)
        for _ in range(8):
            start = chance.randrange(len(data))
            data[start : start + chance.randrange(30)] = chance.randbytes(chance.randrange(4))
        with suppress(InputError):
            finished += bool(scan_one(bytes(data)).rows)
    assert finished >= 12


def test_the_command_prints_one_entry_for_each_field_reader_and_evidence():
    command = [sys.executable, "-m", "governance", "usage", "scan", "-", "--contracts", CASES / "contracts", "--json"]
    done = subprocess.run(command, input=generic(SQL, SQL), capture_output=True, text=True, check=True)
    output = json.loads(done.stdout)
    expected = {"contract": "sales", "field": "orders.amount", "reader": "finance", "evidence": "named", "count": 2}
    assert (output["records"], output["unparsed"]) == (2, 0)
    assert output["reads"] == [expected | {"last_read_at": "2027-01-05T09:30:00Z", "applications": [], "tags": []}]


def test_the_command_reads_a_log_in_the_encoding_that_it_is_given():
    log = f"time,user,query\n{AT},jörg,{SQL}\n".encode("cp1252")
    arguments = ["usage", "scan", "-", "--contracts", str(CASES / "contracts")]
    assert "--encoding" in CliRunner().invoke(main, arguments, input=log).stderr
    assert "jörg" in CliRunner().invoke(main, [*arguments, "--encoding", "cp1252"], input=log).stdout


def test_queries_that_differ_in_a_digit_of_a_name_are_told_apart():
    table = {"name": "people", "properties": [{"name": "line1"}, {"name": "line2"}]}
    queries = [f"SELECT line{n} FROM people WHERE 'a{n}' > '' LIMIT {limit}" for n, limit in ((1, 5), (2, 5), (2, 6))]
    result = scan_one(generic(*queries), Catalog.build([("hr", 1, contract("hr", [table]))]))
    assert {row.field: row.count for row in result.rows} == {"people.line1": 1, "people.line2": 2}
