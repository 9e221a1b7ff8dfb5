"""PostgreSQL is the oracle: with the column renamed, a fixed script must give the same names and rows as before.

FIX_SCRIPTS sets how many are generated, and a third as many are taken from the corpus. `pytest -s` prints the figures.
"""

import json
import os
import random
import re
from collections import Counter
from pathlib import Path

import psycopg
import pytest
import yaml

from tests.fixes.conftest import CONTRACT, forewarn, write
from tests.fixes.generated import SCHEMA, Scripts

SCRIPTS = int(os.environ.get("FIX_SCRIPTS", "120"))
CORPUS = Path(__file__).parents[1] / "cases" / "usage"
# These depend on the clock or on where rows lie, or cannot share a transaction with ALTER TABLE.
UNREPEATABLE = re.compile(r"(?i)\b(commit|copy|declare|tablesample|ctid|current_time)\b")
ROWS = """
INSERT INTO sales.orders SELECT n, n % 4, 's' || n % 3, 'l' || n % 2, n * 3 % 7, 'd' || n % 5,
    '2026-01-01'::date + n, ARRAY['a', 't' || n], jsonb_build_object('a', n), 'r' || n % 2 FROM generate_series(1, 9) n;
INSERT INTO sales.customers SELECT n, 'c' || n, n || '@example.com', 'DE', 's' || n, '2025-01-01'
    FROM generate_series(1, 4) n;
INSERT INTO sales.order_items SELECT n, n % 3, n % 4, n FROM generate_series(1, 8) n;
INSERT INTO sales.products SELECT n, 's' || n, 'k', 'u', n FROM generate_series(1, 3) n;
INSERT INTO archive.orders SELECT n, n, 'old', n, '2024-01-01' FROM generate_series(1, 3) n;
INSERT INTO scratch.refunds SELECT n, n, 'r', n FROM generate_series(1, 3) n;
INSERT INTO scratch.flags SELECT n, 'l1', 'f' FROM generate_series(1, 3) n;
DROP VIEW scratch.open_orders; DROP FUNCTION scratch.legacy_count;
"""


@pytest.fixture
def database(postgres):
    with postgres.connect(
        postgres.create_database(), options="-c search_path=sales -c statement_timeout=3s"
    ) as connection:
        yield connection


def outcome(database, script, *, before="", after=""):
    """The last result's column names and rows, or None for an error. Nothing that the script does is kept."""
    try:
        with database.transaction(force_rollback=True):
            database.execute("SELECT setseed(0)")
            database.execute(before or "SELECT 1")
            cursor = database.execute(script, prepare=False)
            while cursor.nextset():
                pass
            result = [each.name for each in cursor.description or ()], cursor.rowcount
            rows = sorted(map(repr, cursor.fetchall())) if cursor.description else []
            database.execute(after or "SELECT 1")
            return result, rows
    except psycopg.Error:
        return None


def judge(database, folder, scripts, contracts, old, new):
    """Each script that names the column is fixed (it runs with the column dropped), left, or wrong."""
    write(folder, {f"{number}.sql": script for number, script in enumerate(scripts)})
    done = forewarn("consumer", "check", folder, "--contracts", contracts, "--search-path", "sales", "--fix", "--json")
    answer = json.loads(done.stdout)
    named = {Path(each["file"]).stem for each in (*answer["findings"], *answer["undecided"]) if not each.get("fixed")}
    rename = f"ALTER TABLE sales.orders RENAME {old} TO {new}"
    add = f"ALTER TABLE sales.orders ADD {new} {type_of(database, old)}; UPDATE sales.orders SET {new} = {old}"
    verdicts = {}
    for number, script in enumerate(scripts):
        fixed = (folder / f"{number}.sql").read_text()
        expected = outcome(database, script)
        if expected is None or expected != outcome(database, script):  # It is not valid, or it reads the clock.
            continue
        with_both = outcome(database, script, before=add)
        is_free = outcome(database, fixed, before=add, after=f"ALTER TABLE sales.orders DROP {old}") is not None
        if fixed != script and with_both is not None and outcome(database, fixed, before=add) != with_both:
            verdicts[script] = "wrong"
        elif outcome(database, fixed, before=rename) == expected and is_free:
            verdicts[script] = "unaffected" if fixed == script else "fixed"
        elif str(number) in named:
            verdicts[script] = "left"
        else:
            verdicts[script] = "missed" if fixed == script else "wrong"
    return verdicts


def type_of(database, column):
    query = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'sales.orders'::regclass"
    return database.execute(f"{query} AND attname = %s", [column]).fetchone()[0]


def share_fixed(verdicts):
    counts = Counter(verdicts.values())
    print(dict(counts))
    assert [script for script, verdict in verdicts.items() if verdict in ("wrong", "missed")] == []
    return counts["fixed"] / (counts["fixed"] + counts["left"])


def test_generated_scripts_are_fixed_and_none_wrongly(database, tmp_path):
    database.execute(SCHEMA)
    write(tmp_path, {"orders.odcs.yaml": CONTRACT})
    scripts = [Scripts(seed).script() for seed in range(SCRIPTS)]
    verdicts = judge(database, tmp_path / "code", scripts, tmp_path / "orders.odcs.yaml", "user_id", "account_id")
    assert len(verdicts) > 0.7 * len(set(scripts))
    assert share_fixed(verdicts) >= 0.95


def test_awkward_scripts_are_neither_fixed_wrongly_nor_missed(database, tmp_path):
    database.execute(SCHEMA)
    write(tmp_path, {"orders.odcs.yaml": CONTRACT})
    scripts = Path(__file__).with_name("awkward.sql").read_text().splitlines()
    verdicts = judge(database, tmp_path / "code", scripts, tmp_path / "orders.odcs.yaml", "user_id", "account_id")
    assert len(verdicts) > 0.9 * len(scripts)
    assert share_fixed(verdicts) >= 0.6


@pytest.mark.parametrize(("old", "new"), [("amount", "unit_total"), ("customer_id", "buyer_id")])
def test_the_corpus_of_hard_queries_is_never_fixed_wrongly(database, tmp_path, old, new):
    database.execute((CORPUS / "schema.sql").read_text() + ROWS)
    contract = yaml.safe_load((CORPUS / "contracts" / "sales.odcs.yaml").read_text())
    fields = contract["schema"][0]["properties"]
    going = next(each for each in fields if each["name"] == old)
    fields.append(going | {"name": new})
    going |= {"deprecated": True, "customProperties": [{"property": "replacedBy", "value": new}]}
    write(tmp_path, {"contracts/sales.odcs.yaml": yaml.safe_dump(contract)})
    files = ("workloads.sql", "scopes.sql", "corners.sql", "syntax.sql")
    scripts = [line for name in files for line in (CORPUS / name).read_text().splitlines()]
    scripts += [json.loads(line)["sql"] for line in (CORPUS / "queries.jsonl").read_text().splitlines()]
    scripts = [each for each in scripts if re.search(rf"(?i)\b{old}\b", each) and not UNREPEATABLE.search(each)]
    scripts = random.Random(0).sample(scripts, min(len(scripts), SCRIPTS // 3))
    assert share_fixed(judge(database, tmp_path / "code", scripts, tmp_path / "contracts", old, new)) >= 0.7
