import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from governance.engine.changes import compare
from governance.engine.errors import InputError, MissingExtra
from governance.engine.formats import load, load_path, protobuf
from tests.engine.importers.helpers import at, names, read
from tests.engine.importers.samples import PROTOBUF
from tests.support.programs import require_program

IMPORTING = 'syntax = "proto3";\nimport "money.proto";\nmessage Order { Money total = 1; }\n'
EDITS = [
    ("string id = 1;", "string id = 1; bool rush = 13;"),
    ("string id = 1;", "// The key.\n string id = 1 [deprecated = true];"),
    ("PAID = 1;", "PAID = 1; VOID = 2;"),
    ("string id = 1;", ""),
    ("string id = 1;", "string key = 1;"),
    ("string id = 1;", "string id = 14;"),
    ("string id = 1;", "repeated string id = 1;"),
    ("string id = 1;", "optional string id = 1;"),
    ("string id = 1;", 'string id = 1 [json_name = "ID"];'),
    ("int32 tip", "int64 tip"),
    ("sint64 cents", "int64 cents"),
    ("map<string, int64>", "map<int32, int64>"),
    ("PAID = 1;", "PAID = 2;"),
    ("PAID = 1;", ""),
    ("string account = 8; }", "} optional string account = 8;"),
    ("reserved 9 to 11, 20;", "reserved 9 to 11; bool rush = 20;"),
    ("package shop;", "package store;"),
]


@cache
def sample():
    return read(PROTOBUF, "protobuf")


def test_numbers_presence_and_reservations_are_kept():
    order = sample().tables[0]
    assert order.reserved == ("9-11", "20", "old")
    assert [(each.wire_number, each.required, each.deprecated) for each in order.fields[:2]] == [
        (1, True, False),
        (2, False, True),
    ]
    assert at(sample(), "Order.lines[].cents").physical_type == "sint64"


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_an_edit_is_breaking_exactly_when_buf_says_so(old, new, tmp_path):
    buf = require_program("buf", also_in=[Path(sys.executable).parent])
    edited = PROTOBUF.replace(old, new)
    for folder, text in (("old", PROTOBUF), ("new", edited)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "order.proto").write_text(text, encoding="utf-8")
    done = subprocess.run([buf, "breaking", "new", "--against", "old"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode in (0, 100), done.stderr
    assert (compare(sample(), read(edited, "protobuf")).grade == "breaking") == bool(done.returncode), done.stdout


def test_editions_are_read():
    text = 'edition = "2023"; message M { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; }'
    assert [field.required for field in read(text, "protobuf").tables[0].fields] == [False, True]


def test_a_required_field_must_be_sent():
    text = 'syntax = "proto2"; message M { required int32 a = 1; optional int32 b = 2 [default = 5]; }'
    fields = read(text, "protobuf").tables[0].fields
    assert [(field.must_be_present, field.default) for field in fields] == [(True, None), (False, 5)]


@pytest.fixture
def on_disk(tmp_path):
    (tmp_path / "money.proto").write_text('syntax = "proto3"; message Money { int64 cents = 1; }')
    (tmp_path / "order.proto").write_text(IMPORTING)
    return tmp_path / "order.proto"


def test_a_file_on_disk_imports_its_neighbours(on_disk):
    assert names(at(load_path(on_disk), "Order.total")) == ["cents"]


def test_pasted_text_imports_nothing_even_under_the_name_of_a_real_file(on_disk):
    with pytest.raises(InputError, match=r"money\.proto.*well-known types") as raised:
        load(IMPORTING + "// pasted", file=str(on_disk))
    assert raised.value.line == 2


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(protobuf, "find_spec", lambda name: None)
    with pytest.raises(MissingExtra, match="protobuf"):
        read(PROTOBUF, "protobuf")
