"""The files of a folder of migrations, read as they are needed, and which of them a tool has accounted for."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.text import check_size, clean, read_text
from governance.engine.formats.sql.script import Script
from governance.engine.limits import MAX_MIGRATION_BYTES

MAX_FILES = 10_000
SQL_SUFFIXES = (".sql", ".ddl", ".psql", ".pgsql")

_NEVER_MIGRATIONS = ("__pycache__", "__MACOSX", "node_modules")


@dataclass
class Folder:
    """A file's name is its path inside the folder, with forward slashes."""

    place: str  # as messages name it; empty for uploads
    list_files: Callable[[], Iterable[str]]
    read: Callable[[str], str]
    entry: str | None = None  # the changelog that was named, where a file was given and not a folder
    accounted: set[str] = field(default_factory=set)  # those that ran, or that the tool is known to pass over
    assumptions: list[str] = field(default_factory=list)  # sentences for the output
    is_dialect_guessed: bool = False
    _texts: dict[str, str] = field(default_factory=dict)
    _lines: dict[str, list[str]] = field(default_factory=dict)
    _size: int = 0

    @classmethod
    def on_disk(cls, path: Path) -> Folder:
        return cls(str(path), lambda: _files_in(path), lambda name: read_text(path / name))

    @classmethod
    def of_texts(cls, files: Mapping[str, str]) -> Folder:
        check_size(sum(map(len, files.values())), limit=MAX_MIGRATION_BYTES)
        texts = {posixpath.normpath(name.replace("\\", "/")): text for name, text in files.items()}
        return cls("", lambda: texts, lambda name: clean(texts[name], file=name))

    @classmethod
    def around(cls, file: str, text: str, *, on_disk: bool) -> Folder:
        """The folder of one changelog. Text that was pasted or uploaded has no other file beside it."""
        place, name = os.path.split(file)
        folder = cls.on_disk(Path(place)) if on_disk else cls.of_texts({})
        folder.place, folder.entry, folder._texts[name] = place, name, text
        return folder

    @cached_property
    def names(self) -> list[str]:
        names = []
        for name in self.list_files():
            names.append(name)
            if len(names) > MAX_FILES:
                raise self.error(f"There are too many files: the limit is {MAX_FILES:,}.")
        return sorted(names)

    @cached_property
    def _name_set(self) -> frozenset[str]:
        return frozenset(self.names)

    def __contains__(self, name: str) -> bool:
        return name in self._name_set

    @property
    def how_to_choose(self) -> str:
        return "name the tool with --migration-tool" if self.place else "choose the migration tool"

    def scripts(self) -> list[str]:
        return [name for name in self.names if name.lower().endswith(SQL_SUFFIXES)]

    def called(self, base_name: str) -> list[str]:
        return [name for name in self.names if posixpath.basename(name) == base_name]

    def path(self, name: str) -> str:
        return os.path.join(self.place, name)

    def text(self, name: str) -> str:
        if name not in self._texts:
            self._texts[name] = self.read(name)
            self._size += len(self._texts[name])
            check_size(self._size, file=self.place, limit=MAX_MIGRATION_BYTES)
        return self._texts[name]

    def lines(self, name: str) -> list[str]:
        if name not in self._lines:
            self._lines[name] = self.text(name).split("\n")
        return self._lines[name]

    def texts_read(self) -> dict[str, str]:
        return {self.path(name): text for name, text in self._texts.items()}

    def script(self, name: str, forward: Callable[[str], str] = str) -> Script:
        """A file that runs. `forward` takes out the parts of it that do not."""
        self.accounted.add(name)
        return Script(self.path(name), forward(self.text(name)))

    def error(self, message: str) -> InputError:
        return InputError(message, file=self.place)

    def home(self, places: Iterable[str]) -> str:
        """The one folder that a tool reads, where it does not look into others: the outermost that holds its files."""
        found = sorted(set(places))
        outermost = [each for each in found if not any(_is_inside(each, other) for other in found[:50])]
        if len(outermost) > 1:
            raise self.error(f"There are migrations in several folders ({some(outermost)}). Name one of them.")
        return outermost[0] if outermost else ""

    def by_version(self, names: Iterable[str], version: Callable[[str], Any]) -> list[str]:
        ordered = sorted(names, key=version)
        for one, other in pairwise(ordered):
            if version(one) == version(other):
                raise self.error(f"{one} and {other} have the same version, so their order is not known. Renumber one.")
        return ordered


def some(names: list[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(names[:5]) + more


def _is_inside(place: str, other: str) -> bool:
    return place != other and (not other or place.startswith(f"{other}/"))


def _files_in(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read this folder: {error.strerror}.", file=str(error.filename))

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NEVER_MIGRATIONS)
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in names if not name.startswith("."))
