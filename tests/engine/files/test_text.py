import pytest
from hypothesis import given
from hypothesis import strategies as st

from governance.engine.errors import InputError
from governance.engine.files.text import ENCODINGS, decode, stated

TEXT = "id: 1\r\nname: Zoë\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_outranks_the_stated_encoding(encoding):
    with stated("cp1251"):
        assert decode(f"\ufeff{TEXT}".encode(encoding)) == "id: 1\nname: Zoë\n"


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16-be", 2), ("utf-32", 1)])
def test_another_encoding_is_refused_with_its_line_and_is_never_guessed(encoding, line):
    with pytest.raises(InputError, match="choose its encoding") as caught:
        decode(TEXT.encode(encoding))
    assert caught.value.line == line


@given(st.sampled_from(list(ENCODINGS)), st.text(st.characters(categories=["L", "N"]), max_size=20))
def test_text_in_a_stated_encoding_reads_as_python_reads_it(encoding, text):
    data = f"a{text}".encode(encoding, "ignore")
    with stated(encoding):
        assert decode(data) == data.decode(encoding)


@pytest.mark.parametrize("name", ["klingon", "hex", "rot13"])
def test_a_name_that_is_no_text_encoding_is_refused(name):
    with pytest.raises(InputError, match="is not an encoding"), stated(name):
        decode(b"a")
