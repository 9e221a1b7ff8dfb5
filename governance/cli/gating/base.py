"""Finding the commit that a change starts from, when nobody names it."""

import os
from collections.abc import Sequence
from pathlib import Path

from governance.cli.gating.git import DEEPEN, Repository
from governance.engine.errors import InputError

# What CI systems call the target of a pull request: GitHub, GitLab, Bitbucket, Azure, Jenkins and Buildkite.
_TARGET_VARIABLES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "CHANGE_TARGET",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
)
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_CANNOT_TELL = "so it cannot be told what this change deletes, or which migrations are new."


def find_base(paths: Sequence[Path]) -> str | None:
    """The branch or commit that this change would be merged into. None outside git, or where there is no such."""
    repository = _repository(paths)
    if repository is None or not repository.head():
        return None
    base = _target_in_ci(repository) or _default_branch(repository)
    if base and repository.fork_point(repository.resolve(base)):
        return base
    if repository.is_shallow():
        raise InputError(f"This clone is too shallow to show where its branch began, {_CANNOT_TELL} {DEEPEN}")
    return None


def _repository(paths: Sequence[Path]) -> Repository | None:
    """The one repository that holds every path. One that git cannot read is an error, never a missing base."""
    roots = {_root_above(path) for path in paths}
    if roots == {None}:
        return None
    if len(roots) > 1:
        raise InputError(f"These paths are not all in one git repository, {_CANNOT_TELL} Check each by itself.")
    return Repository.holding(paths[0])


def _root_above(path: Path) -> Path | None:
    real = Path(os.path.realpath(path))
    return next((folder for folder in (real, *real.parents) if (folder / ".git").exists()), None)


def _target_in_ci(repository: Repository) -> str | None:
    variable = next((name for name in _TARGET_VARIABLES if os.environ.get(name)), None)
    if variable is None:
        return None
    target = os.environ[variable].removeprefix("refs/heads/")
    found = _first_present(repository, [target])
    if found is None and repository.has_remote():
        remedy = DEEPEN if repository.is_shallow() else "Fetch it first."
        cause = "is too shallow: it lacks" if repository.is_shallow() else "lacks"
        raise InputError(f"This clone {cause} {target}, which {variable} names as the base, {_CANNOT_TELL} {remedy}")
    return found


def _default_branch(repository: Repository) -> str | None:
    """A clone takes for the default whatever branch its origin had checked out, which may be the one under review."""
    named = repository.default_of_origin()
    if named == repository.branch() and named not in _USUAL_DEFAULTS:
        named = ""
    return _first_present(repository, [os.environ.get("CI_DEFAULT_BRANCH", ""), named, *_USUAL_DEFAULTS])


def _first_present(repository: Repository, branches: Sequence[str]) -> str | None:
    refs = (ref for branch in branches if branch for ref in (f"origin/{branch}", branch))
    return next((ref for ref in refs if repository.has(ref)), None)
