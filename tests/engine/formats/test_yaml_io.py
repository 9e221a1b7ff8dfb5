from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.engine.errors import InputError
from governance.engine.formats.yaml_io import dump_yaml, load_yaml

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1)) | st.sampled_from(
    ["NO", "1e3", "012", "10:30", "<<", "~"]
)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


def test_scalars_keep_their_spelling():
    assert list(map(str, load_yaml("[NO, on, 012, 10:30, 1.10]"))) == ["NO", "on", "012", "10:30", "1.10"]


def test_json_may_have_tabs_and_surrogate_pairs():
    assert load_yaml('{\n\t"a": "\\ud83d\\ude00"\n}') == {"a": "😀"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2", "Duplicate key"),
        ("[" * 100_000, "nested too deeply"),
        (BOMB, "expand too far"),
        ("a: &a [*a]", "no finished anchor"),
        ("a: !!python/object:os.system x", "not supported"),
        ("a: 1\n---\nb: 2", "second YAML document"),
        ('a: "\\0"', "NUL"),
    ],
    ids=lambda value: value[:16],
)
def test_bad_yaml_is_refused_with_its_line_and_cause(text, cause):
    with pytest.raises(InputError, match=rf"Line \d+: .*{cause}"):
        load_yaml(text)


@quick
@given(DATA)
def test_dumped_data_reads_back_the_same_with_either_loader(data):
    text = dump_yaml({"data": data})
    assert load_yaml(text) == yaml.safe_load(text) == {"data": data}


@quick
@given(st.text("ab:-[]{},&*!|>'\"#%?<\\\n\t 1.", max_size=30))
def test_any_text_is_refused_or_read_as_plain_data(text):
    with suppress(InputError):
        data = load_yaml(text)
        assert load_yaml(dump_yaml([data])) == [data]
