"""Reading uploads: no database is needed."""

import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from governance.engine.errors import InputError
from governance.engine.files.uploads import consumer_list, sheets
from governance.engine.formats import uploaded
from tests.importing.files import workbook, zipped

CLEAN = 'consumer,team,logins\nboard,Société,"a, b"\n'
CELLS = {"consumer": "board", "team": "Société", "logins": "a, b"}


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (CLEAN.encode(), 2),
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), 2),
        (CLEAN.encode("utf-16"), 2),
        (f"```csv\n{CLEAN}```\n".encode(), 3),
        ("sep=;\nConsumer Name;TEAM;DB logins\n;;\n\nboard; Société ;a, b;;\n".encode(), 5),
        ("Consumers\n\nLogin(s)\tName\tteam_name\na, b\tboard\tSociété".encode(), 4),
        (workbook(Notes=[["Read me"]], List=[["Consumers"], [], ["Name", "Team", "Logins"], [*CELLS.values()]]), 4),
    ],
    ids=["clean", "windows", "utf-16", "fenced", "semicolons", "title-and-tabs", "xlsx"],
)
def test_a_list_reads_the_same_however_it_was_saved(data, line):
    assert consumer_list.read(data).entries == [consumer_list.Entry(line, CELLS)]


def test_a_row_is_numbered_by_the_line_that_it_starts_on():
    entries = consumer_list.read(b'consumer,logins\na,"x\ny"\nb,z\n').entries
    assert [(each.line, each.items("logins")) for each in entries] == [(2, ["x", "y"]), (4, ["z"])]


def test_columns_that_are_not_read_are_named():
    assert consumer_list.read(b"consumer,team,Feilds\na,b,c").notes == ['These columns were not read: "Feilds".']


def test_cells_beyond_the_header_are_an_error_and_not_dropped():
    assert "more cells" in consumer_list.read(b"consumer,contract,fields\na,orders,id,total").entries[0].error


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "list.csv:1: No header"),
        (b"consumer,team\n", "no rows"),
        (b'consumer,team\na,b\nc,"d\ne,f\n', "list.csv:3: A quote"),
        (b"\xd0\xcf\x11\xe0 old", "old .xls"),
        (zipped({"content.xml": "<a/>"}), "cannot be read as an Excel"),
        (b"consumer,team\n" + b"a,b\n" * (sheets.MAX_ROWS + 1), "too many rows"),
    ],
    ids=["empty", "header-only", "open-quote", "xls", "other-zip", "long"],
)
def test_a_list_that_cannot_be_read_names_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        consumer_list.read(data, file="list.csv")


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(InputError, match="once it is unpacked: the limit is 30 MB"):
        consumer_list.read(zipped({"xl/sharedStrings.xml": b" " * (sheets.MAX_UNPACKED_BYTES + 1)}))


def test_a_zip_gives_its_files_without_the_hidden_ones():
    archive = zipped({"c/a.yaml": "a", "c/": "", "c/README.md": "r", "__MACOSX/c/._a.yaml": "x", "c/.git/b.json": "x"})
    assert uploaded.gather([("c.zip", archive)]) == [uploaded.File("c/README.md"), uploaded.File("c/a.yaml", "a")]


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (lambda: zipped({f"{n}.yaml": b" " * 4_000_000 for n in range(6)}), "the limit is 20 MB"),
        (lambda: zipped({f"{n}.yaml": "" for n in range(uploaded.MAX_FILES + 1)}), "the limit is 1,000"),
        (lambda: zipped({"a.yaml": "a"}, zipfile.ZIP_BZIP2), "unusual compression"),
        (lambda: zipped({"a.yaml": "a"})[:-30], "damaged"),
        (lambda: zipped({}), "no file"),
    ],
)
def test_a_zip_past_a_limit_is_refused(archive, cause):
    with pytest.raises(InputError, match=cause):
        uploaded.gather([("c.zip", archive())])


SAMPLES = [CLEAN.encode(), zipped({"a.yaml": "a: 1" * 20}), workbook(List=[["Name", "Team"], ["a", 1.0]])]


@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 9999), st.binary(max_size=3)), max_size=4))
def test_a_damaged_upload_is_read_or_refused_and_never_crashes(sample, damage):
    data = bytearray(sample)
    for place, others in damage:
        data[place % len(data) : place % len(data) + len(others)] = others
    with suppress(InputError):
        assert all(entry.line > 1 for entry in consumer_list.read(bytes(data)).entries)
    with suppress(InputError):
        assert uploaded.gather([("c.zip", bytes(data))])
