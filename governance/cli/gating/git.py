"""Reading a git repository. Nothing here changes it."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from governance.engine.errors import InputError

DEEPEN = "Fetch the whole history: git fetch --unshallow, fetch-depth: 0 on GitHub, or GIT_DEPTH: 0 on GitLab."
# A hook is given these relative to the folder that it starts in, and git is run from others here.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    at: datetime
    parents: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Repository:
    """Files are named as git names them: from the root, with forward slashes."""

    root: Path

    @classmethod
    def holding(cls, path: Path) -> "Repository":
        """The path need not exist any more."""
        path = Path(os.path.realpath(path))
        folder = next(each for each in (path, *path.parents) if each.is_dir())
        done = _run(folder, "rev-parse", "--show-toplevel")
        if done.returncode:
            raise InputError(f"Cannot read a git repository here: {_complaint(done)}", file=str(folder))
        return cls(Path(os.path.realpath(os.fsdecode(done.stdout.rstrip(b"\r\n")))))

    def name_of(self, path: Path) -> str:
        real = Path(os.path.realpath(path))
        inner = [each for each in (real, *real.parents) if self.root in each.parents and (each / ".git").exists()]
        if inner or not real.is_relative_to(self.root):
            message = f"This is not part of the git repository at {self.root}. Check it in a command of its own."
            raise InputError(message, file=str(path))
        return real.relative_to(self.root).as_posix()

    def resolve(self, ref: str) -> str:
        if not ref or ref.startswith("-"):
            raise InputError("Name a branch, tag or commit after git:, as in git:origin/main.")
        if found := self._ask("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}"):
            return found
        remedy = f"This clone is shallow. {DEEPEN}" if self.is_shallow() else "Check the name, or fetch it first."
        if self._ask("rev-parse", "--verify", "--quiet", f"origin/{ref}"):
            remedy = f"Did you mean git:origin/{ref}?"
        raise InputError(f"The git repository has no commit {ref}. {remedy}")

    def has(self, ref: str) -> bool:
        return not ref.startswith("-") and bool(self._ask("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}"))

    def has_remote(self) -> bool:
        return bool(self._ask("remote"))

    def default_of_origin(self) -> str:
        return self._ask("symbolic-ref", "--short", "--quiet", "refs/remotes/origin/HEAD").removeprefix("origin/")

    def is_shallow(self) -> bool:
        return self._ask("rev-parse", "--is-shallow-repository") == "true"

    def is_cut_off(self, commit: Commit) -> bool:
        """Whether a commit has parents that this clone lacks."""
        header = b"" if commit.parents else self._git("cat-file", "commit", commit.id).partition(b"\n\n")[0]
        return b"\nparent " in header

    def ignores(self, name: str) -> bool:
        return bool(self._ask("check-ignore", "--", name))

    def head(self) -> str:
        return self._ask("rev-parse", "--verify", "--quiet", "HEAD")

    def branch(self) -> str:
        return self._ask("symbolic-ref", "--short", "--quiet", "HEAD")

    def fork_point(self, commit: str) -> str:
        return self._ask("merge-base", commit, "HEAD")

    def files(self, commit: str) -> list[str]:
        return _names(self._git("ls-tree", "-r", "-z", "--name-only", commit))

    def changed(self, commit: str, later: str = "") -> list[str]:
        """The files that differ between a commit and a later one, or the working tree."""
        names = _names(self._git("diff", "-z", "--name-only", "--no-renames", commit, *filter(None, [later]), "--"))
        return names if later else names + _names(self._git("ls-files", "-z", "--others", "--exclude-standard"))

    def deletions(self, commit: str, names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        """For each commit up to this one that deleted files at these paths, newest first: its parent, and the files."""
        paths = [f":(literal){name}" for name in names if name != "."]
        options = ("--no-renames", "--diff-filter=D")
        history = ("--first-parent", "-m", "-s", "--no-follow", "--no-show-signature", "--format=%H %P")
        for line in self._git("log", *history, *options, commit, "--", *paths).decode().splitlines():
            id, parent, *_ = line.split()
            yield parent, _names(self._git("diff", "-z", "--name-only", *options, parent, id, "--", *paths))

    def last_change(self, commit: str, name: str) -> Commit:
        """The commit that gave a file the content that it has at `commit`."""
        options = ("-1", "--no-follow", "--no-show-signature", "--format=%H %ct %P")
        id, seconds, *parents = self._git("log", *options, commit, "--", f":(literal){name}").decode().split()
        return Commit(id, datetime.fromtimestamp(int(seconds), UTC), tuple(parents))

    def editions(self, name: str, most: int) -> list[str]:
        """The commits that changed a file, newest first."""
        options = (f"-{most}", "--no-follow", "--no-show-signature", "--format=%H")
        return self._ask("log", *options, "HEAD", "--", f":(literal){name}").split()

    def read(self, commit: str, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Each of these files that the commit has, with its content."""
        names = [name for name in names if "\n" not in name]
        asked = b"".join(os.fsencode(f"{commit}:{name}\n") for name in names)
        output, at = self._git("cat-file", "--batch", "--follow-symlinks", given=asked), 0
        for name in names:
            end = output.index(b"\n", at)
            *kind, size = output[at:end].split()
            at = end + 1
            if size.isdigit():
                if kind[-1] == b"blob":
                    yield name, output[at : at + int(size)]
                at += int(size) + 1

    def _ask(self, *arguments: str) -> str:
        done = _run(self.root, *arguments)
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        done = _run(self.root, *arguments, given=given)
        if done.returncode:
            raise InputError(f"git {arguments[0]} failed: {_complaint(done)}", file=str(self.root))
        return done.stdout


def _run(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    command = ["git", "--no-optional-locks", *arguments]
    try:
        return subprocess.run(command, cwd=folder, input=given, capture_output=True, env=environment)
    except OSError as error:
        raise InputError(f"Cannot run git: {error.strerror}. Install it, or compare with a file.") from None


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(done.stderr.decode(errors="replace").split()).removeprefix("fatal: ")


def _names(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]
