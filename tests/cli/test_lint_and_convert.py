import json

import pytest
from click.testing import CliRunner

from governance.cli import main
from governance.engine.formats import load

SHORT = "dataset: scans\nversion: 1.0.0\nschema:\n  - {name: id, type: string}\n"


@pytest.mark.parametrize(
    ("text", "status", "lines"), [(SHORT, 0, []), (SHORT + "  - {name: id}\n", 1, [5]), (SHORT + "x: [", 2, [5])]
)
def test_lint_of_a_folder_exits_by_its_worst_finding(tmp_path, text, status, lines):
    (tmp_path / "scans.yaml").write_text(text)
    result = CliRunner().invoke(main, ["lint", str(tmp_path), "--json"])
    assert (result.exit_code, [each["line"] for each in json.loads(result.stdout)["errors"]]) == (status, lines)


def test_convert_prints_the_same_contract_as_odcs(tmp_path):
    (tmp_path / "scans.yaml").write_text(SHORT)
    converted = load(CliRunner().invoke(main, ["convert", str(tmp_path / "scans.yaml")]).stdout)
    assert (converted, converted.format) == (load(SHORT), "odcs")
