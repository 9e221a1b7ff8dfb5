"""A pull request's proposal."""

import os
import re
from dataclasses import replace
from pathlib import Path

from governance.cli import Undecided
from governance.cli.client import ServerError
from governance.cli.gating.git import Repository
from governance.cli.gating.outcomes import Outcome
from governance.cli.gating.remote import Remote, about
from governance.engine.errors import InputError


def reference(near: Path) -> str:
    """What tells this pull request from others, so that each push updates one proposal."""
    get = os.environ.get
    if (pull := re.fullmatch(r"refs/pull/(\d+)/\w+", get("GITHUB_REF", ""))) and get("GITHUB_REPOSITORY"):
        return f"{get('GITHUB_SERVER_URL', 'https://github.com')}/{get('GITHUB_REPOSITORY')}/pull/{pull[1]}"
    if number := get("CI_MERGE_REQUEST_IID"):
        return f"{get('CI_MERGE_REQUEST_PROJECT_URL') or get('CI_PROJECT_URL', '')}/-/merge_requests/{number}"
    if branch := get("GITHUB_HEAD_REF") or get("GITHUB_REF_NAME") or get("CI_COMMIT_BRANCH") or _branch(near):
        return branch
    raise Undecided("--propose found no pull request and no branch. Name this change with --reference.")


def propose(outcome: Outcome, remote: Remote, reference: str) -> Outcome:
    source = outcome.source
    if cause := _nothing_to_propose(outcome):
        return outcome.adding(warnings=[f"No proposal was opened for {source.slug}: {cause}."])
    body = remote.document(source) | {"contract": source.slug, "reference": reference}
    body |= {"rollout": "side_by_side"} if outcome.side_by_side else {}
    body |= {"raised": remote.asked.raised} if remote.asked.raised else {}
    try:
        with about(source):
            return replace(outcome, proposal=remote.client.post("proposals/", body)["url"])
    except ServerError as error:
        if outcome.verdict.passed or error.status not in (400, 409):
            raise
        return outcome.adding(warnings=[f"No proposal was opened. {error.message}"])  # the verdict says what to mend


def _nothing_to_propose(outcome: Outcome) -> str:
    if outcome.deleted:
        return "to end a contract, deprecate its major version"
    if outcome.is_new:
        return "it is new, and forewarn publish will register it"
    return "" if outcome.verdict.diff.changes else "it has not changed"


def _branch(near: Path) -> str:
    try:
        return Repository.holding(near).branch()
    except InputError:
        return ""
