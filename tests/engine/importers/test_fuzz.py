"""Damaged files, through every reader that is ours. FUZZ_ROUNDS makes the run longer."""

import os
import random
import re

import pytest

from governance.engine.changes import compare
from governance.engine.errors import InputError
from governance.engine.formats import EXPORTS, export, load, load_path, load_schema, to_odcs
from governance.engine.gate import held_against
from governance.engine.lint import lint
from tests.engine.importers.samples import SAMPLES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
DIALECTS = ("postgres", "mysql", "tsql", "oracle", "snowflake", "bigquery", "databricks", "clickhouse", "sqlite")
MIGRATION = """CREATE TYPE st AS ENUM ('a', 'b'); CREATE DOMAIN d AS numeric(9, 2) CHECK (VALUE > 0);
CREATE TABLE s.t (id int PRIMARY KEY, a st, b d, c struct<x: array<int>>, u int REFERENCES t (id), UNIQUE (a, b));
CREATE TABLE k (LIKE t INCLUDING ALL); CREATE TABLE q AS SELECT id, a AS z FROM t; CREATE TABLE h () INHERITS (k);
CREATE VIEW v (p, r) AS SELECT id, CAST(a AS text) AS a FROM t; CREATE UNIQUE INDEX i ON t (b) WHERE b > 1;
ALTER TABLE t ADD e text DEFAULT 'x', ALTER e SET NOT NULL, ALTER e TYPE varchar(9), DROP CONSTRAINT t_pkey;
ALTER TABLE t RENAME e TO f; ALTER TABLE k DROP COLUMN IF EXISTS b CASCADE; ALTER TABLE q SET SCHEMA z;
ALTER TYPE st RENAME VALUE 'a' TO 'c'; COMMENT ON COLUMN t.f IS 'f'; SET search_path TO s; /* note */
CREATE FUNCTION f() RETURNS void AS 'ALTER TABLE t DROP u'; SELECT f(); EXEC sp_rename 't.f', 'g', 'COLUMN';
DO 'BEGIN IF x THEN EXECUTE ''ALTER TABLE t ADD n int''; END IF; END'; DROP TABLE h; DROP TYPE st CASCADE;
"""
SHORT = """dataset: orders
version: 1.0.0
owner: checkout
fields:
  - {name: id, type: int, required: true, constraints: [unique, {min: 1}]}
  - {name: status, type: string, deprecated: true, sunset: 2027-03-01}
"""
SEEDS = {name: (name, text) for name, text in SAMPLES.items() if name != "protobuf"}  # protoc reads that
SEEDS |= {"migration": ("sql", MIGRATION), "short": ("short", SHORT), "odcs": ("odcs", to_odcs(load(SAMPLES["dcs"])))}
JUNK = ["", "null", "[]", "{}", "-1", "1e999", '"x"', '""', "true", "$$", "/*", "${x}", "\n", "é", *"(),;'\"\\*&.:<"]


def damaged(text, chance):
    pieces = re.findall(r'"[^"\n]*"|\w+|\s+|.', text)
    for _ in range(chance.randint(1, 3)):
        place, other = chance.randrange(len(pieces)), chance.randrange(len(pieces))
        span = chance.choice([1, 1, 1, 2, 8])
        pieces[place : place + span] = chance.choice([[chance.choice(JUNK)], pieces[other : other + span]])
    return "".join(pieces[: chance.choice([None] * 9 + [chance.randrange(len(pieces))])])


def use(path, format, dialect, whole, to):
    contract = load(path.read_text(), format=format, dialect=dialect)
    lint(contract)
    compare(whole, contract)
    held_against(whole, load_schema(path, dialect=dialect) if format == "sql" else contract)
    assert compare(contract, load(to_odcs(contract))).changes == ()
    export(contract, to)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_file_is_read_or_refused_with_a_cause(seed, tmp_path):
    (format, text), chance, refused = SEEDS[seed], random.Random(seed), 0
    whole, path = load(text, format=format), tmp_path / "damaged.sql"
    for _ in range(ROUNDS):
        path.write_text(damaged(text, chance))
        try:
            use(path, format, chance.choice(DIALECTS) if format == "sql" else None, whole, chance.choice(EXPORTS))
        except InputError as error:
            assert "unexpected shape" not in error.message, path.read_text()
            refused += 1
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("seed", [*SEEDS, "protobuf"])
def test_a_file_saved_on_windows_is_the_same_contract(seed, encoding, tmp_path):
    text, path = SEEDS[seed][1] if seed in SEEDS else SAMPLES[seed], tmp_path / "saved"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_path(path) == load(text)


def test_a_promise_that_lost_its_target_is_not_an_improvement():
    old, new = (load(f"{SHORT}freshness_sla: {{target: {target}}}") for target in ("45 minutes", "null"))
    assert compare(old, new).grade in ("risky", "breaking")
