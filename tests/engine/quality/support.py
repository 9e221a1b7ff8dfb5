import csv
import json

import duckdb

from governance.engine.formats import load
from governance.engine.quality.batches import BatchValidator

ORDERS = [
    {"name": "id", "logicalType": "integer", "primaryKey": True},
    {"name": "name", "logicalType": "string"},
    {"name": "total_cents", "logicalType": "integer", "required": True, "logicalTypeOptions": {"minimum": 0}},
]


def field(logical, name="x", options=None, **more):
    return {"name": name, "logicalType": logical, "logicalTypeOptions": options or {}, **more}


def custom(**properties):
    return [{"property": name, "value": value} for name, value in properties.items()]


def document(fields, table=None, **more):
    schema = [{"name": "orders", "properties": fields, **(table or {})}]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "orders", "version": "1.0.0", "status": "active"}
    return json.dumps({**head, "schema": schema, **more}, ensure_ascii=False)


def contract(fields=ORDERS, table=None, **more):
    return load(document(fields, table, **more))


def broken_rules(promise, records, **options):
    """For each record, the rules that it breaks."""
    rejects = BatchValidator(promise, **options).validate(records).rejects
    found = {reject.index: [reason.rule for reason in reject.reasons] for reject in rejects}
    return [found.get(index, []) for index in range(len(records))]


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def json_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def write_parquet(path, query, *parameters):
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE rows AS {query}", parameters)
        db.execute(f"COPY rows TO '{path}' (FORMAT parquet)")
    return path


def parquet_rows(path):
    with duckdb.connect() as db:
        rows = db.execute("FROM read_parquet($1)", [str(path)])
        names = [column[0] for column in rows.description]
        return [dict(zip(names, row, strict=True)) for row in rows.fetchall()]
