"""Seeded contracts with rows that sit on their rules' edges, and those rows in a file and in each database."""

import json
import math
import os
import random
from dataclasses import dataclass

from governance.engine.quality.batches import BatchValidator
from tests.engine.quality.support import contract, custom, field

SEEDS = range(int(os.environ.get("FOREWARN_TEST_TABLES", 6)))  # more for a long run
PATTERNS = [
    "^a",
    "^[a-z]+$",
    r"\d",
    r"^\w+$",
    "^.{2}$",
    r"\bab\b",
    "(?i)^AB",
    r"^[^\s,]*$",
    r"^(a|it's)\z",
    r"\\",
    "[[:upper:]]",
    r"^[\D]+?$",
    r"^\S{1,3}$",
    "é",
]
NOT_IN_RE2 = ["^(?!ab).", r"(.)\1"]
OPTIONS = {
    "integer": {"minimum": [0, -1, 0.5], "exclusiveMaximum": [3, 2**53 + 1], "multipleOf": [2]},
    "number": {"exclusiveMinimum": [0, -0.5], "maximum": [0.3, 100], "multipleOf": [0.1, 0.25]},
    "string": {"minLength": [1, 2], "maxLength": [3], "pattern": PATTERNS},
    "date": {"minimum": ["2027-01-01"], "exclusiveMaximum": ["2027-03-01"]},
    "timestamp": {"minimum": ["2027-01-01T00:00:00Z"], "maximum": ["2027-01-01T12:00:00+02:00"]},
    "boolean": {},
}
EXTRAS = {
    "integer": {"physicalType": ["smallint", "int", "bigint"], "enum": [[0, 1, 2]]},
    "number": {"physicalType": ["decimal(5,2)"], "enum": [[0.1, 100]]},
    "string": {
        "physicalType": ["varchar(4)"],
        "enum": [["a", "ab", "it's", "a\\"]],
        "quality": [[{"metric": "missingValues", "mustBe": 0, "arguments": {"missingValues": [None, "NULL"]}}]],
    },
    "boolean": {"enum": [[True]]},
}
FORMATS = {
    "email": ["a@b.co", "a@b", "a b@c.de"],
    "date": ["2028-02-29", "2027-02-29", "2027-1-1"],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000", "123"],
    "ipv6": ["::1", "1::2::3"],
}
VALUES = {
    "integer": [-2, -1, 0, 1, 2, 3, 4, 2**15, -(2**31), 2**53, 2**53 + 1, 2**63 - 1],
    "number": [0.0, 0.1, 0.3, 0.1 + 0.2, -0.5, 0.125, 1e-7, 99.75, 100.0, 999.99, 1000.0],
    "string": [
        "",
        "a",
        "A",
        "a ",
        "ab",
        "AB",
        "ab\n",
        "a\nb",
        "it's",
        "NULL",
        "é",
        "😀😀",
        "a\\",
        "x ab,",
        "a1",
        "aa",
        "abcde",
    ],
    "date": ["2026-12-31", "2027-01-01", "2027-02-28", "2027-03-01"],
    "timestamp": [
        "2026-12-31T23:59:59.999999Z",
        "2027-01-01T00:00:00Z",
        "2027-01-01T10:00:00Z",
        "2027-01-01T10:00:01Z",
    ],
    "boolean": [True, False],
}
WRONG = ["N/A", "12", "2027-02-30", 1.5, 2.0, 7, True, [], {}]
WRONG_TEXT = ["N/A", "1_000", "1.5", " 2 ", "2.0", "NaN", "2027-02-30", "2027-01-01 03:00:00+05", "maybe", "t", "1e2"]
TYPES = {
    "integer": "bigint",
    "number": "double precision",
    "string": "text",
    "date": "date",
    "timestamp": "timestamptz",
    "boolean": "boolean",
    "object": "json",
    "array": "json",
}


@dataclass
class Case:
    fields: list
    rows: list  # each has `n`, its position

    @property
    def contract(self):
        return contract(self.fields)

    def verdicts(self):
        """By `validate`: the messages of each quarantined row, and its result."""
        batch = BatchValidator(self.contract).validate(self.rows)
        told = {each.index: {why.message.partition(" (item ")[0] for why in each.reasons} for each in batch.rejects}
        return told, batch.result

    def create(self, execute, *, marker="%s", types=TYPES):
        columns = ", ".join(f"{each['name']} {types[each['logicalType']]}" for each in self.fields)
        execute("DROP TABLE IF EXISTS orders CASCADE")
        execute(f"CREATE TABLE orders ({columns})")
        one = f"({', '.join([marker] * len(self.fields))})"
        cells = [_cell(row[each["name"]], each) for row in self.rows for each in self.fields]
        execute(f"INSERT INTO orders VALUES {', '.join([one] * len(self.rows))}", cells)


def _cell(value, described):
    is_nested = described["logicalType"] in ("object", "array")
    return json.dumps(value) if is_nested and value is not None else value


def case(seed, *, depth=2, kinds=tuple(OPTIONS), patterns=PATTERNS, as_text=False, nan=True, is_typed=False):
    """With `is_typed`, nested values fit a struct or a list, and no key's verdict depends on the rows' order."""
    chance = random.Random(seed)
    fields = [_field(chance, name, depth, kinds, patterns) for name in "abcde"]
    for each in fields:
        if each["logicalType"] in OPTIONS and not is_typed:
            each |= chance.choice([{}, {}, {}, {"unique": True}, {"primaryKey": True}])
    rows = [{"n": n} | {each["name"]: _value(chance, each, [None], is_typed) for each in fields} for n in range(25)]
    for row in rows:
        for each in fields:
            name, value = each["name"], row[each["name"]]
            if as_text and value is not None:
                row[name] = chance.choice([str(value) or "a"] * 3 + [chance.choice(WRONG_TEXT)])
            elif nan and each["logicalType"] == "number" and chance.random() < 0.1:
                row[name] = chance.choice([math.nan, math.inf])
    return Case([field("integer", "n"), *fields], rows)


def _some(chance, choices):
    return {name: chance.choice(among) for name, among in choices.items() if chance.random() < 0.35}


def _field(chance, name, depth, kinds, patterns):
    kind = chance.choice([*kinds, "string", *["object", "array"] * bool(depth)])
    made = field(kind, name, required=chance.random() < 0.4)
    if kind == "object":
        members = [_field(chance, child, depth - 1, kinds, patterns) for child in ("p", "q'")]
        return made | {"properties": members, "customProperties": custom(closed=chance.random() < 0.3)}
    if kind == "array":
        options = _some(chance, {"minItems": [1], "maxItems": [2]})
        items = _field(chance, "item", depth - 1, kinds, patterns)
        if items["logicalType"] == "string":
            options |= _some(chance, {"uniqueItems": [True]})
        return made | {"items": items, "logicalTypeOptions": options}
    if kind == "string" and chance.random() < 0.2:
        return made | {"logicalTypeOptions": {"format": chance.choice(list(FORMATS))}}
    options = OPTIONS[kind] | ({"pattern": patterns} if kind == "string" else {})
    return made | {"logicalTypeOptions": _some(chance, options)} | _some(chance, EXTRAS.get(kind, {}))


def _value(chance, described, wrong, is_typed):
    inside = [None] if is_typed else WRONG
    die = chance.randrange(10)
    if die < 2:
        return chance.choice(wrong) if die else None
    if "properties" in described:
        members = {each["name"]: _value(chance, each, inside, is_typed) for each in described["properties"]}
        if is_typed:
            return members
        return chance.choice([members, members, members | {"other": 1}, {"p": members["p"]}])
    if "items" in described:
        return [_value(chance, described["items"], inside, is_typed) for _ in range(chance.randrange(4))]
    return chance.choice(FORMATS.get(described["logicalTypeOptions"].get("format")) or VALUES[described["logicalType"]])
