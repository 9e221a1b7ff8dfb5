"""The commands in docs/ci.md, run by a shell with the variables that each CI system would set."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from governance.models import Proposal, Version
from tests.cli.gating.conftest import DROP, FILE, REMOVED, contract, token_of

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/ci.md").read_text()
NOTE = "      - {name: note, logicalType: string}\n"


def snippet(name):
    return yaml.safe_load(re.search(rf"```yaml\n# {re.escape(name)}\n(.*?)```", PAGE, re.S)[1])


def shell(script, variables=None):
    preamble = f'forewarn() {{ {shlex.quote(sys.executable)} -m governance "$@"; }}\n'
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | (variables or {})
    return subprocess.run(["sh", "-ec", preamble + script], env=environment, capture_output=True, text=True)


def github(job, secrets, before):
    workflow = snippet(".github/workflows/contracts.yml")
    step = workflow["jobs"][job]["steps"][-1]
    context = {f"secrets.{name}": value for name, value in secrets.items()} | {"github.event.before": before}
    variables = {name: context[value.strip("${ }")] for name, value in step["env"].items()}
    runner = {"GITHUB_BASE_REF": "main", "GITHUB_REF": "refs/pull/7/merge", "GITHUB_REPOSITORY": "shop/orders"}
    return shell(step["run"], variables | runner)


def gitlab(job, secrets, before):
    runner = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": before, "CI_COMMIT_BEFORE_SHA": before, "CI_MERGE_REQUEST_IID": "7"}
    runner["CI_MERGE_REQUEST_PROJECT_URL"] = "https://git.example.com/shop/orders"
    done = shell("\n".join(snippet(".gitlab-ci.yml")[f"{job}-contracts"]["script"]), secrets | runner)
    if job == "check":
        assert ElementTree.parse("forewarn.xml").getroot().get("failures") == str(done.returncode)
    return done


@pytest.mark.parametrize(("run", "reference"), [(github, "/shop/orders/pull/7"), (gitlab, "/-/merge_requests/7")])
def test_a_pipeline_blocks_a_break_and_publishes_a_safe_change(served, repo, owner, monkeypatch, run, reference):
    monkeypatch.delenv("FOREWARN_TOKEN")
    secrets = {f"FOREWARN_{scope.upper()}_TOKEN": token_of(owner, scope) for scope in ("check", "publish")}
    before = repo.git("rev-parse", "HEAD")
    repo.git("update-ref", "refs/remotes/origin/main", before)
    repo.commit(REMOVED)
    blocked = run("check", secrets, before)
    assert blocked.returncode == 1, blocked.stderr
    assert Proposal.objects.get().reference.endswith(reference)
    repo.commit(contract("1.1.0", more=NOTE))
    done = run("publish", secrets, before)
    assert (done.returncode, Version.objects.count()) == (0, 2), done.stderr


def test_the_hooks_pass_a_sound_commit_and_block_a_dropped_column(repo):
    offered = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
    lint, check = (offered[hook["id"]] | hook for hook in snippet(".pre-commit-config.yaml")["repos"][0]["hooks"])
    assert re.search(lint["files"], FILE)
    repo.write("migrations/V2__drop.sql", DROP)
    assert shell(f"{lint['entry']} {FILE}").returncode == 0
    blocked = shell(f"{check['entry']} {shlex.join(check['args'])}", {"GIT_INDEX_FILE": ".git/index"})
    assert (blocked.returncode, "deprecate it first" in blocked.stdout) == (1, True)


def test_the_command_for_no_server_passes_an_unchanged_repository(repo):
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    done = shell(re.search(r"```sh\n(.*?)```", PAGE, re.S)[1])
    assert (done.returncode, "Consumers were not checked" in done.stderr) == (0, True)
