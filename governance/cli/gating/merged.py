"""Which doubts belong to migrations that the base already had."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from pathlib import Path, PurePosixPath

from governance.cli.gating.snapshots import Snapshot
from governance.cli.gating.sources import SQL_SUFFIXES
from governance.engine.errors import Doubt, InputError
from governance.engine.files.text import decode, read_text

_PLANS = (".xml", ".yaml", ".yml", ".json", ".plan")  # files that say which others run
_READ = (*_PLANS, *SQL_SUFFIXES)
_NEXT_CHANGESET = r"\W*(?:changeset|include)\b"


@dataclass(frozen=True)
class Migrations:
    """A file or a folder of migrations, and the commit to compare it with."""

    path: Path
    snapshot: Snapshot

    def merged(self, doubts: Iterable[Doubt]) -> frozenset[Doubt]:
        try:
            return frozenset(filter(self._is_merged, doubts))
        except InputError:
            return frozenset()  # they are kept in another repository, or were unreadable then

    def _is_merged(self, doubt: Doubt) -> bool:
        name = self.snapshot.repository.name_of(Path(doubt.file))
        if name not in self._at_base or self._is_newly_listed(name) or f"{name}.conf" in self._changed:
            return False
        if name not in self._changed:
            return True
        return doubt.line is not None and name in self._edited and _only_grew_after(doubt.line, *self._edited[name])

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
        here = PurePosixPath(repository.name_of(self.path if self.path.is_dir() else self.path.parent))
        names = [name for name in self._changed if here in PurePosixPath(name).parents and name.lower().endswith(_READ)]
        names = [name for name in names if (repository.root / name).is_file()]
        before = dict(repository.read(self.snapshot.commit, names))
        return {name: (decode(before.get(name, b"")), read_text(repository.root / name)) for name in names}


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
