"""A producer's real git repository, and a real server whose clock the test moves."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from django.utils import timezone

from governance.cli import client, main
from governance.services.accounts import tokens
from tests.support.programs import require_program

FILE = "contracts/orders.yaml"
CREATE = "CREATE TABLE orders (id text PRIMARY KEY, user_id text, total int);\nCREATE TABLE jobs (id int);\n"
DROP = "ALTER TABLE orders DROP COLUMN user_id;\n"


def contract(version="1.0.0", *, user_id=True, sunset=None, id="orders", table="orders", more=""):
    ending = f", deprecated: true, customProperties: [{{property: sunset, value: {sunset}}}]" if sunset else ""
    field = f"      - {{name: user_id, logicalType: string{ending}}}\n" if user_id else ""
    return (
        f"apiVersion: v3.2.0\nkind: DataContract\nid: {id}\nversion: {version}\nstatus: active\n"
        f"schema:\n  - name: orders\n    physicalName: {table}\n    properties:\n"
        "      - {name: id, logicalType: string, required: true}\n"
        f"      - {{name: total, logicalType: integer, physicalType: int}}\n{field}{more}"
    )


REMOVED = contract("2.0.0", user_id=False)


def forewarn(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def check(*arguments):
    """The JSON report, once the exit code is seen to agree with it."""
    result = forewarn("check", *arguments, "--json")
    assert result.exit_code in (0, 1), result.output
    report = json.loads(result.stdout)
    assert (report["verdict"], bool(report["reasons"])) == [("pass", False), ("blocked", True)][result.exit_code]
    return report


def reasons(*arguments):
    return " ".join(check(*arguments)["reasons"])


def undecided(*arguments):
    result = forewarn(*arguments)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    return result.stderr


class Repo:
    def __init__(self, root):
        self.root = root

    def git(self, *arguments):
        now = timezone.now().isoformat()
        environment = os.environ | {"GIT_AUTHOR_DATE": now, "GIT_COMMITTER_DATE": now}
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.root, env=environment, check=True, capture_output=True, text=True
        ).stdout.strip()

    def write(self, name, text):
        path = Path(self.root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def commit(self, text=None):
        if text:
            self.write(FILE, text)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "CI_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1")
    monkeypatch.setattr(client, "PAUSES", (0, 0, 0))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def repo(tmp_path, monkeypatch, clock):
    """On 4 Jan 2027, main holds orders 1.0.0 and the migration that creates it."""
    require_program("git")
    repo = Repo(tmp_path / "producer")
    repo.write("migrations/V1__create.sql", CREATE)
    repo.git("init", "-b", "main")
    repo.commit(contract())
    monkeypatch.chdir(repo.root)
    return repo


def token_of(user, scope="publish"):
    return tokens.create(name="ci", scopes=[scope], actor=user)[1]


@pytest.fixture
def served(live_server, transactional_db, repo, owner, monkeypatch):
    """The repository's contract is registered."""
    monkeypatch.setenv("FOREWARN_URL", live_server.url)
    monkeypatch.setenv("FOREWARN_TOKEN", token_of(owner))
    assert forewarn("publish", "contracts").stdout == "Registered orders 1.0.0, owned by checkout.\n"
    return owner.teams.get().contracts.get()
