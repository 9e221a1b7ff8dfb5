"""One rich sample of each format."""

import json

SQL = """
CREATE TYPE state AS ENUM ('open', 'paid');
CREATE TYPE point2 AS (x real, y real);
CREATE DOMAIN cents AS bigint NOT NULL CHECK (VALUE >= 0);
CREATE SCHEMA archive;
CREATE TABLE customers (id serial PRIMARY KEY, email varchar(200) NOT NULL UNIQUE, "Nick name" text DEFAULT 'it''s');
CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY,
  line smallint CHECK (line BETWEEN 1 AND 99),
  customer_id int REFERENCES customers ON DELETE SET NULL,
  state state DEFAULT 'open',
  channel varchar(10) CHECK (channel IN ('web', 'shop')),
  total cents,
  rate numeric(9, 3) DEFAULT -1.5 CHECK (rate > -2),
  code text CHECK (code ~ '^[A-Z]+$' AND length(code) <= 8),
  tags text[],
  spot point2,
  placed_at timestamptz(3) NOT NULL DEFAULT now(),
  note text,
  PRIMARY KEY (id, line),
  UNIQUE (code, channel)
);
CREATE TABLE archive.orders (id uuid, body jsonb);
CREATE UNIQUE INDEX by_time ON orders (placed_at DESC);
COMMENT ON COLUMN orders.note IS 'Café notes; free text';
COMMENT ON TABLE orders IS 'One row a line';
"""
AVRO = json.dumps(
    {
        "type": "record",
        "name": "Order",
        "namespace": "shop",
        "doc": "One order",
        "fields": [
            {"name": "id", "type": {"type": "string", "logicalType": "uuid"}, "doc": "Café"},
            {"name": "total", "type": {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}},
            {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}, "aliases": ["placed"]},
            {"name": "hash", "type": {"type": "fixed", "name": "Hash", "size": 16}},
            {"name": "deck", "type": ["null", {"type": "enum", "name": "Deck", "symbols": ["TOP"]}], "default": None},
            {"name": "either", "type": ["int", "string", "Hash"], "deprecated": True, "sunset": "2027-03-01"},
            {"name": "tip", "type": "int", "default": 0},
            {
                "name": "from",
                "type": {"type": "record", "name": "Place", "fields": [{"name": "lat", "type": "double"}]},
            },
            {"name": "stops", "type": {"type": "array", "items": "Place"}, "default": []},
            {"name": "labels", "type": {"type": "map", "values": ["null", "string"]}},
            {"name": "parent", "type": ["null", "Order"], "default": None},
        ],
    },
    indent=1,
    ensure_ascii=False,
)
JSON_SCHEMA = json.dumps(
    {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "order",
        "type": "object",
        "additionalProperties": False,
        "required": ["id", "note"],
        "properties": {
            "id": {"type": "string", "format": "uuid", "description": "Café"},
            "note": {"type": ["string", "null"], "maxLength": 20, "deprecated": True},
            "at": {"type": "string", "format": "date-time"},
            "state": {"enum": ["open", "paid"], "default": "open"},
            "total": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
            "stops": {"type": "array", "items": {"$ref": "#/definitions/place"}, "minItems": 1},
            "labels": {"type": "object", "additionalProperties": {"type": "integer"}},
            "either": {"type": ["integer", "string"], "minimum": 1},
            "pair": {"type": "array", "items": [{"type": "string"}, {"type": "integer"}]},
            "anything": True,
        },
        "definitions": {"place": {"type": "object", "properties": {"lat": {"type": "number"}}, "required": ["lat"]}},
    },
    indent=1,
    ensure_ascii=False,
)
PROTOBUF = """syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
// One order, café included.
message Order {
  reserved 9 to 11, 20;
  reserved "old";
  enum State { OPEN = 0; PAID = 1; }
  message Line { string sku = 1; sint64 cents = 2; }
  string id = 1;
  optional int32 tip = 2 [deprecated = true];
  State state = 3;
  repeated Line lines = 4;
  map<string, int64> counts = 5;
  google.protobuf.Timestamp at = 6;
  oneof payer { string card = 7; string account = 8; }
  Order parent = 12;
}
"""
DBT = """version: 2
groups:
  - {name: checkout, owner: {email: checkout@example.com}}
exposures:
  - {name: finance_dashboard, type: dashboard, depends_on: ["ref('orders')"]}
models:
  - name: orders
    description: Café orders
    config: {contract: {enforced: true}, group: checkout}
    constraints:
      - {type: primary_key, columns: [id, line]}
      - {type: check, expression: "total >= 0"}
    columns:
      - {name: id, data_type: bigint}
      - {name: line, data_type: int}
      - {name: total, data_type: "numeric(9,2)", constraints: [{type: not_null}]}
      - name: state
        data_type: varchar(10)
        data_tests: [not_null, {accepted_values: {values: [open, paid]}}, dbt_utils.not_constant]
      - name: customer_id
        data_type: int
        tests: [{relationships: {arguments: {to: "ref('customers')", field: id}}}]
  - name: customers
    config: {contract: {enforced: true}}
    columns:
      - {name: id, data_type: int, tests: [unique]}
"""
DCS = """dataContractSpecification: 1.1.0
id: orders
info: {title: Café orders, version: 2.1.0, owner: checkout, contact: {name: Desk, email: desk@example.com}}
servers:
  production: {type: postgres, host: db.example.com, port: 5432, database: shop, schema: sales}
  stream: {type: kafka, host: broker.example.com, topic: orders}
terms: {usage: Reports, noticePeriod: P90D}
models:
  orders:
    fields:
      id: {$ref: "#/definitions/id", primaryKey: true}
      total: {type: decimal, precision: 9, scale: 2, minimum: 0}
      count: {type: long, required: true}
      at: {type: timestamp}
      state: {type: text, enum: [open, paid], pii: true}
      stops: {type: array, items: {type: object, fields: {lat: {type: double}}}}
      labels: {type: map, keys: {type: string}, values: {type: int}}
      mystery: {description: It has no type}
    quality:
      - {type: sql, query: SELECT count(*) FROM orders, mustBeGreaterThanOrEqualTo: 5}
definitions:
  id: {type: string, format: uuid, title: Order id}
servicelevels:
  freshness: {threshold: 25h, timestampField: orders.at}
"""
SAMPLES = {"sql": SQL, "avro": AVRO, "jsonschema": JSON_SCHEMA, "protobuf": PROTOBUF, "dbt": DBT, "dcs": DCS}
