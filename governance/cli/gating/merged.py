"""Which doubts belong to migrations that the base already had."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from pathlib import Path, PurePosixPath

from governance.cli.gating.snapshots import Snapshot
from governance.cli.gating.sources import SQL_SUFFIXES
from governance.engine.contract import Contract
from governance.engine.errors import Doubt, InputError
from governance.engine.files.text import decode, read_text

_PLANS = (".xml", ".yaml", ".yml", ".json", ".plan", ".properties")  # files that say which others run
_READ = (*_PLANS, *SQL_SUFFIXES)
_NEXT_CHANGESET = r"\W*(?:changeset|include)\b"


@dataclass(frozen=True)
class Migrations:
    """A file or a folder of migrations, and the commit to compare it with."""

    path: Path
    snapshot: Snapshot
    read: Callable[[Path], Contract]  # replays them

    def merged(self, doubts: Iterable[Doubt]) -> frozenset[Doubt]:
        try:
            return frozenset(filter(self._is_merged, doubts))
        except InputError:
            return frozenset()  # they are kept in another repository, or were unreadable then

    def is_new(self, file: str, line: int | None) -> bool:
        try:
            return not self._was_there(file, line)
        except InputError:
            return True

    def _is_merged(self, doubt: Doubt) -> bool:
        return self._was_there(doubt.file, doubt.line) and self._had_run(doubt)

    def _was_there(self, file: str, line: int | None) -> bool:
        name = self.snapshot.repository.name_of(Path(file))
        if self._is_newly_listed(name) or (f"{name}.conf" in self._changed and f"{name}.conf" not in self._moved):
            return False
        if name not in self._at_base:
            return name in self._moved
        if name not in self._changed:
            return True
        return line is not None and name in self._edited and _only_grew_after(line, *self._edited[name])

    def _had_run(self, doubt: Doubt) -> bool:
        """A changeset's text may be old though it never ran: `ignore` or a context elsewhere held it back."""
        if not doubt.changeset or self._ran is None:
            return True
        place = (PurePosixPath(doubt.file).name, doubt.changeset)
        return (*place, doubt.message) in self._ran or (*place, "") in self._ran

    @cached_property
    def _ran(self) -> set[tuple[str, str, str]] | None:
        """The changesets that gave a doubt or altered a table at the base. None where no changelog has changed."""
        if not any(name.lower().endswith(_PLANS) for name in self._edited):
            return None
        before = self.snapshot.migrations(self.snapshot.repository.name_of(self.path), str(self._here), self.read)
        if before is None:
            return None
        doubts = [each for each in before.warnings if isinstance(each, Doubt)]
        ran = {(PurePosixPath(each.file).name, each.changeset, each.message) for each in doubts}
        return ran | {(PurePosixPath(each.file).name, each.changeset, "") for each in before.alterations}

    @cached_property
    def _moved(self) -> set[str]:
        """The files that came here unchanged, from among these migrations or with their whole folder."""
        repository = self.snapshot.repository
        gone = [name for name in self._changed & self._at_base if not (repository.root / name).exists()]
        if any(map(self._is_here, self._at_base)):  # one from elsewhere, such as a folder of drafts, never ran
            gone = [name for name in gone if self._is_here(name)]
        contents = repository.read(self.snapshot.commit, gone)
        before = {(_version(name), content.replace(b"\r\n", b"\n")) for name, content in contents}
        came = [name for name in self._changed - self._at_base if before and self._is_here(name)]
        return {name for name in came if (_version(name), _content(repository.root / name)) in before}

    @cached_property
    def _here(self) -> PurePosixPath:
        return PurePosixPath(self.snapshot.repository.name_of(self.path if self.path.is_dir() else self.path.parent))

    def _is_here(self, name: str) -> bool:
        return self._here in PurePosixPath(name).parents

    def _is_newly_listed(self, name: str) -> bool:
        """An old file is a new migration once a changelog or a plan first names it, or names it again."""
        named = re.compile(rf"(?<![\w-]){re.escape(PurePosixPath(name).stem)}(?![\w-])")
        plans = [texts for file, texts in self._edited.items() if file.endswith(_PLANS) and file != name]
        file = PurePosixPath(name).name
        if sum(now.count(file) - before.count(file) for before, now in plans) > 0:
            return True
        was_named = any(named.search(before) for before, _ in plans)
        return not was_named and any(named.search(now) for _, now in plans)

    @cached_property
    def _at_base(self) -> set[str]:
        return set(self.snapshot.repository.files(self.snapshot.commit))

    @cached_property
    def _changed(self) -> set[str]:
        return set(self.snapshot.repository.changed(self.snapshot.commit))

    @cached_property
    def _edited(self) -> dict[str, tuple[str, str]]:
        """The text at the base and now of each migration or plan here that has changed."""
        repository = self.snapshot.repository
        names = [name for name in self._changed - self._moved if self._is_here(name) and name.lower().endswith(_READ)]
        names = [name for name in names if (repository.root / name).is_file()]
        before = dict(repository.read(self.snapshot.commit, names))
        return {name: (decode(before.get(name, b"")), read_text(repository.root / name)) for name in names}


def _version(name: str) -> str:
    """What a tool knows a migration by. Under another name, or in a folder with another number, it runs again."""
    path = PurePosixPath(name)
    is_named_by_folder = path.stem in ("up", "migration")
    return f"{path.parent.name}/{path.name}" if is_named_by_folder else path.name


def _content(path: Path) -> bytes | None:
    return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else None


def _only_grew_after(line: int, before: str, now: str) -> bool:
    """Whether the statement or the changeset at this line is as it was, in a file that has been added to."""
    same = len(commonprefix([before, now]))  # noqa: RUF071 - these are texts, not paths
    lines = now[:same].split("\n")
    if not before[same:].strip():
        had = before.rstrip().split("\n")
        return line <= len(had) and now.split("\n")[line - 1].rstrip() == had[line - 1].rstrip()
    if len(lines) <= line:
        return False
    later = "\n".join(lines[line:])
    return bool(re.search(rf"^{_NEXT_CHANGESET}", later, re.I | re.M) or re.match(_NEXT_CHANGESET, now[same:], re.I))
