"""The contracts that a repository held at some commit."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from governance.cli.gating.git import Repository
from governance.cli.gating.sources import SQL_SUFFIXES, Reader, Source
from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.formats.changelogs import is_changelog
from governance.engine.formats.detection import CONTRACT_SUFFIXES, is_manifest, looks_like_contract

# These other files change how a folder of migrations is read, or what it warns of.
_WANTED = (
    *CONTRACT_SUFFIXES, *SQL_SUFFIXES, ".xml", ".plan", ".conf", ".properties", ".toml", ".java", ".kt", ".py", ".rb",
    ".js", ".ts", ".go", ".php", ".cs", ".sh",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Each source's path is where it would be in the working tree."""

    repository: Repository
    commit: str
    label: str
    reader: Reader

    def at(self, name: str) -> list[Source]:
        """The contracts in a file or a folder, chosen just as they are on disk."""
        everything = self.repository.files(self.commit)
        inside = [each for each in everything if name == "." or each.startswith(f"{name}/")]
        imports = [each for each in everything if each.endswith(".proto")] if name.endswith(".proto") else []
        if name.endswith(".json"):  # a dbt manifest is read with its catalog
            imports.append(str(PurePosixPath(name).with_name("catalog.json")))
        if self._is_changelog(name):  # it is read with the files that it includes
            inside = [each for each in everything if PurePosixPath(name).parent in PurePosixPath(each).parents]
        with self._copied([name, *imports, *(each for each in inside if each.lower().endswith(_WANTED))]) as copy:
            found = self.reader.at(copy / name)[0] if (copy / name).exists() else []
            return [self._in_place(each, copy) for each in found]

    def migrations(self, name: str, folder: str, read: Callable[[Path], Contract]) -> Contract | None:
        """The schema that a folder of migrations, or a changelog in it, gave. None where it was not there."""
        everything = self.repository.files(self.commit)
        inside = [each for each in everything if PurePosixPath(folder) in PurePosixPath(each).parents]
        with self._copied([each for each in inside if each.lower().endswith(_WANTED)]) as copy:
            return read(copy / name) if (copy / name).exists() else None

    def _is_changelog(self, name: str) -> bool:
        path = self.repository.root / name
        return path.is_file() and not is_manifest(path) and is_changelog(read_text(path))

    def among(self, names: Sequence[str], slugs: Collection[str]) -> list[Source]:
        """Those of these files that hold one of these contracts."""
        with self._copied([name for name in names if name.lower().endswith(CONTRACT_SUFFIXES)]) as copy:
            found = holding(slugs, (copy / name for name in names), self.reader)
            return [self._in_place(each, copy) for each in found]

    def contracts(self, names: Sequence[str]) -> list[Source]:
        """The contracts proper that can be read among these files."""
        names = [name for name in names if name.lower().endswith((".yaml", ".yml", ".json"))]
        found = []
        with self._copied(names) as copy:
            for name in names:
                with suppress(InputError):
                    found.append(self._in_place(self.reader.file(copy / name), copy))
        return [each for each in found if not each.is_schema]

    def _in_place(self, source: Source, copy: Path) -> Source:
        name = source.path.relative_to(copy).as_posix()
        contract = replace(source.contract, file=f"{self.label}:{name}")
        return replace(source, path=self.repository.root / name, contract=contract)

    @contextmanager
    def _copied(self, names: Sequence[str]) -> Iterator[Path]:
        """The readers take files, since Protobuf has imports and migrations come in folders."""
        with TemporaryDirectory(prefix="forewarn-") as folder:
            copy = Path(folder)
            for name, content in self.repository.read(self.commit, [each for each in names if _is_plain(each)]):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(content)
            try:
                yield copy
            except InputError as error:
                error.file = error.file.replace(f"{folder}{os.sep}", f"{self.label}:").replace(folder, self.label)
                raise


def holding(slugs: Collection[str], files: Iterable[Path], reader: Reader) -> Iterator[Source]:
    """A file that cannot be read is an error if it may be one of these contracts, and otherwise none of ours."""
    for file in files:
        if not (file.suffix.lower() in CONTRACT_SUFFIXES and file.is_file() and looks_like_contract(file)):
            continue
        try:
            source = reader.file(file)
        except InputError:
            if any(slug in file.stem.lower() or f"id: {slug}".encode() in file.read_bytes() for slug in slugs):
                raise
            continue
        if source.slug in slugs:
            yield source


def _is_plain(name: str) -> bool:
    return name != "." and not os.path.isabs(name) and ".." not in PurePosixPath(name.replace("\\", "/")).parts
