"""`check --schema`, on each kind of schema."""

import json
from pathlib import Path

import pytest

from governance.engine.limits import MAX_DOCUMENT_BYTES
from tests.cli.gating.conftest import check

CREATE = """CREATE TYPE state AS ENUM ('new', 'paid');
CREATE TABLE users (id text PRIMARY KEY);
CREATE TABLE orders (id bigint PRIMARY KEY, user_id text REFERENCES users, ref varchar(20) UNIQUE, status state);
"""
FIELDS = (
    "name: id, logicalType: integer, required: true, primaryKey: true",
    "name: user_id, logicalType: string, relationships: [{to: users.id}]",
    "name: ref, logicalType: string, unique: true, logicalTypeOptions: {maxLength: 20}",
    "name: status, logicalType: string, enum: [{value: new}, {value: paid}]",
)
DYNAMIC = "DO $$ BEGIN EXECUTE format('ALTER TABLE %I DROP COLUMN ref', name); END $$;"
DROPPING = "CREATE FUNCTION f() RETURNS void AS $$ BEGIN ALTER TABLE orders DROP ref; END $$ LANGUAGE plpgsql;"


def held(files, *flags, fields=FIELDS):
    properties = ", ".join(f"{{{field}}}" for field in fields)
    head = "apiVersion: v3.2.0\nkind: DataContract\nid: orders\nversion: 1.0.0\n"
    Path("orders.yaml").write_text(f"{head}schema: [{{name: orders, properties: [{properties}]}}]")
    Path("schema").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("schema", name).write_text(text)
    return check("orders.yaml", "--schema", "schema", *flags)


def migrated(script, *flags, name="V2__change.sql"):
    return held({"V1__create.sql": CREATE, name: script}, *flags)


def rules(report):
    return [change["rule"] for change in report["changes"]]


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ("DO $$ BEGIN IF true THEN ALTER TABLE orders DROP COLUMN ref; END IF; END $$;", "field-removed"),
        ("DO $$ BEGIN EXECUTE 'ALTER TABLE orders DROP COLUMN ref'; END $$;", "field-removed"),
        (
            "SET search_path = a; CREATE TABLE orders (ref text); RESET ALL; ALTER TABLE orders DROP ref",
            "field-removed",
        ),
        ("ALTER TABLE orders DROP CONSTRAINT orders_pkey;", "unique-dropped"),
        ("ALTER TABLE orders DROP CONSTRAINT orders_ref_key, ADD UNIQUE (ref, status);", "unique-dropped"),
        ("DROP TABLE users CASCADE;", "foreign-key-dropped"),
        ("ALTER TYPE state RENAME VALUE 'paid' TO 'settled';", "allowed-value-removed"),
        ("ALTER TABLE orders ALTER ref TYPE varchar(10);", "limit-tightened"),
        ("ALTER TABLE orders ALTER id TYPE jsonb USING to_jsonb(id);", "type-changed"),
        ("ALTER TABLE orders SET SCHEMA archive;", "location-changed"),
        ("CREATE TABLE archive.orders (LIKE orders INCLUDING ALL); DROP TABLE orders;", "location-changed"),
    ],
)
def test_a_migration_that_takes_a_promise_away_is_blocked(script, rule):
    report = migrated(script)
    assert (report["verdict"], rules(report)[0]) == ("blocked", rule)


def test_a_key_that_was_replaced_or_never_declared_is_no_shortfall():
    assert rules(migrated("ALTER TABLE orders DROP CONSTRAINT orders_pkey; CREATE UNIQUE INDEX ON orders (id);")) == []
    bare = "CREATE TABLE orders (id bigint NOT NULL, user_id text, ref text, status text);"
    assert rules(held({"V1__create.sql": bare, "V2__change.sql": ""})) == []


@pytest.mark.parametrize(
    ("script", "dialect"),
    [
        (DYNAMIC, "postgres"),
        (
            "DO $$ BEGIN IF a THEN ALTER TABLE orders DROP ref; ELSE ALTER TABLE orders ADD ref text; END IF; END $$",
            "postgres",
        ),
        (DROPPING + "CREATE FUNCTION g() RETURNS void AS 'SELECT f()' LANGUAGE sql; SELECT g();", "postgres"),
        ("SELECT drop_column('orders', 'ref');", "postgres"),
        ("DO $$ BEGIN CALL tidy('orders'); END $$;", "postgres"),
        ("SELECT 'ALTER TABLE orders DROP ref' \\gexec", "postgres"),
        ("ALTER TABLE orders DROP COLUMN IF EXISTS ${column};", "postgres"),
        ("DROP TABLE IF EXISTS ${table};", "postgres"),
        ("ALTER TABLE orders FORGET ref;", "postgres"),
        ("SET @s = 'ALTER TABLE orders DROP ref'; PREPARE s FROM @s; EXECUTE s;", "mysql"),
        ("DECLARE @s nvarchar(99) = N'ALTER TABLE orders DROP COLUMN ref'; EXEC(@s)", "tsql"),
        ("ALTER TABLE IDENTIFIER($t) DROP COLUMN ref;", "snowflake"),
    ],
)
def test_a_statement_that_may_harm_a_contracted_table_is_blocked_though_not_understood(script, dialect):
    report = migrated(script, "--dialect", dialect)
    assert "cannot be told whether orders is kept" in " ".join(report["reasons"])


@pytest.mark.parametrize(
    "script",
    [
        "DO $$ BEGIN ALTER TABLE orders ADD note text; EXCEPTION WHEN duplicate_column THEN NULL; END $$;",
        "DO $$ BEGIN EXECUTE format('GRANT SELECT ON orders TO %I', who); END $$;",
        "DO $$ BEGIN EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name); END $$;",
        "ALTER TABLE legacy DROP COLUMN ref;",
        "ALTER TYPE state ADD VALUE 'void';",
    ],
)
def test_a_doubt_that_takes_nothing_from_the_contract_blocks_only_in_strict_mode(script):
    report = migrated(script)
    assert (report["verdict"], report["grade"]) == ("pass", "risky")
    assert migrated(script, "--strict")["verdict"] == "blocked"


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("V2__Tidy.java", 'statement.execute("ALTER TABLE orders DROP ref");'),
        ("ab12_tidy.py", 'def upgrade():\n    op.drop_column("orders", "ref")'),
        ("V2__tidy.sql.j2", "ALTER TABLE orders DROP {{ column }};"),
    ],
)
def test_code_that_may_drop_a_column_is_blocked_until_a_later_migration_vouches_for_it(name, code):
    assert name in migrated(code, name=name)["reasons"][0]
    report = held({"V3__note.sql": f"-- forewarn: reviewed {name}"}, "--strict")
    assert (report["verdict"], "Marked as reviewed" in " ".join(report["warnings"])) == ("pass", True)


def test_a_review_covers_the_next_statement_and_never_a_break_that_is_understood():
    mark = "-- forewarn: reviewed\n"
    assert migrated(mark + DYNAMIC)["verdict"] == "pass"
    assert migrated(f"{mark}{DYNAMIC}\n{DYNAMIC}")["verdict"] == "blocked"
    assert migrated(f"{mark}ALTER TABLE orders DROP ref;")["verdict"] == "blocked"


def test_a_view_keeps_the_old_shape_until_what_it_rests_on_goes():
    view = """ALTER TABLE orders RENAME TO sales; ALTER TABLE sales RENAME user_id TO account_id;
        CREATE VIEW orders AS SELECT id, account_id AS user_id, ref, status FROM sales;"""
    assert rules(migrated(view)) == []
    assert rules(migrated(view.replace(" ref,", ""))) == ["field-removed"]
    for ending in ("DROP VIEW orders", "ALTER TABLE sales DROP ref CASCADE", "DROP TABLE sales CASCADE"):
        assert rules(migrated(view + ending)) == ["table-removed"]


def test_a_live_view_is_not_blocked_for_lacking_not_null(postgres):
    held({"V1__create.sql": CREATE})
    database = postgres.create_database()
    with postgres.connect(database) as connection:
        connection.execute(CREATE + "ALTER TABLE orders RENAME TO sales; CREATE VIEW orders AS TABLE sales")
    assert rules(check("orders.yaml", "--schema", postgres.url(database))) == []


ID, AT = "name: id, logicalType: integer, required: true", "name: at, logicalType: timestamp, physicalType: timestamptz"
MICROS = {"type": "long", "logicalType": "timestamp-micros"}


def avro(**types):
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    return {"order.avsc": json.dumps({"type": "record", "name": "Order", "fields": fields})}


def proto(body):
    head = 'syntax = "proto3"; import "google/protobuf/timestamp.proto"; message Line { int32 n = 1; }'
    return {"order.proto": f"{head} message Order {{ {body.replace('Time', 'google.protobuf.Timestamp')} }}"}


def manifest(enforced=True, materialized="table", padding=0, **types):
    columns = {name: {"data_type": kind, "constraints": [{"type": "not_null"}]} for name, kind in types.items()}
    config = {"materialized": materialized, "contract": {"enforced": enforced}}
    model = {"resource_type": "model", "name": "orders", "config": config, "columns": columns}
    about = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": "postgres"}
    content = {"metadata": about, "nodes": {"model.shop.orders": model}, "macros": {"sql": "x" * padding}}
    return {"manifest.json": json.dumps(content)}


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (avro(id="long", at=MICROS, more="string"), []),
        (avro(id="long"), ["field-removed"]),
        (avro(id=["null", "long"], at=MICROS), ["field-now-optional"]),
        (avro(id="long", at="long"), ["type-changed"]),
        (proto("int64 id = 1; Time at = 2;"), []),
        (proto("int64 id = 1;"), ["field-removed"]),
        (proto("Time id = 1; Time at = 2;"), ["type-changed"]),
        (manifest(id="bigint", at="timestamp with time zone"), []),
        (manifest(id="bigint"), ["field-removed"]),
        (manifest(id="bigint", at="timestamp"), ["type-changed"]),
        (manifest(materialized="ephemeral", id="bigint", at="timestamptz"), ["table-removed"]),
    ],
)
def test_avro_protobuf_and_a_manifest_are_held_against_the_contract(files, found):
    report = held(files, fields=(ID, AT))
    assert (rules(report), report["verdict"]) == (found, "blocked" if found else "pass")


def test_a_manifest_may_be_larger_than_a_contract():
    assert rules(held(manifest(padding=MAX_DOCUMENT_BYTES, id="bigint"), fields=(ID, AT))) == ["field-removed"]


def test_a_renumbered_protobuf_field_is_blocked():
    field = ID + ", customProperties: [{property: wireNumber, value: 1}]"
    assert rules(held(proto("int64 id = 2;"), fields=[field])) == ["wire-number-changed"]


def test_what_a_manifest_leaves_unsaid_is_reported():
    warnings = " ".join(held(manifest(enforced=False, id=None), fields=[ID])["warnings"])
    assert "has no enforced contract" in warnings
    assert "gives no type for orders.id" in warnings
