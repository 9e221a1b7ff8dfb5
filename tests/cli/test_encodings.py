import click
import pytest
from click.testing import CliRunner

from governance.cli import main


@pytest.fixture
def renamed(tmp_path):
    """In Windows-1252 these two names would both be a replacement character and one letter."""
    for name, column in (("old.sql", "左"), ("new.sql", "掌")):
        (tmp_path / name).write_text(f"CREATE TABLE t (\n  id int,\n  {column} int\n);", encoding="shift_jis")
    return [str(tmp_path / "old.sql"), str(tmp_path / "new.sql")]


def test_a_file_in_another_encoding_is_refused_with_the_way_to_state_it(renamed):
    result = CliRunner().invoke(main, ["diff", *renamed])
    assert result.exit_code == 2
    assert "old.sql:3: This is not UTF-8 text" in result.stderr
    assert "--encoding" in result.stderr


def test_a_rename_in_a_stated_encoding_is_seen(renamed):
    result = CliRunner().invoke(main, ["diff", *renamed, "--encoding", "shift_jis"])
    assert result.exit_code == 1
    assert "t.左" in result.stdout


def test_data_and_its_contract_each_have_their_own_encoding(renamed, tmp_path):
    (data := tmp_path / "t.csv").write_text("id,左\n1,x\n", encoding="euc_jp")
    arguments = ["validate", str(data), "--contract", renamed[0], "--encoding", "euc_jp"]
    assert "--contract-encoding" in CliRunner().invoke(main, arguments).stderr
    assert "左 is not a whole number" in CliRunner().invoke(main, [*arguments, "--contract-encoding", "sjis"]).stdout


@pytest.mark.parametrize("words", ["lint", "convert", "diff", "check", "publish", "validate"])
def test_every_command_that_reads_files_takes_an_encoding(words):
    command = main
    for word in words.split():
        command = command.get_command(click.Context(command), word)
    assert any("--encoding" in option.opts for option in command.params)
