"""Every stored sample, and the one that would be stored today, migrates and reads whole."""

import json

import pytest

from tests.support.server import ROOT

STORED = sorted((ROOT / "tests/samples").glob("*.backup"))


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("stored", [None, *STORED], ids=lambda path: path.stem if path else "today")
def test_a_sample_migrates_and_reads_as_it_did_when_it_was_made(request, new_site, stored, kind):
    backup = stored or request.getfixturevalue("fresh_sample")
    site, facts = new_site(kind), backup.with_suffix(".json")
    site.manage("restore", backup)
    then, now = json.loads(facts.read_text())["facts"], json.loads(site.python("-m", "tests.samples", "--read", facts))
    assert set(now["pages"].values()) == {200}
    for subject, expected in then.items():
        # A later release may read more, such as a new table, but nothing less and nothing else.
        assert expected and {key: now[subject].get(key) for key in expected} == expected, subject
