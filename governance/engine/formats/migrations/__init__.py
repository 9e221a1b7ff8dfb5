"""A folder of SQL migrations, replayed in the order in which its tool would run them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.text import check_size, clean, read_text
from governance.engine.formats import Imported, sql
from governance.engine.formats.draft import Draft
from governance.engine.formats.sql import doubts
from governance.engine.formats.sql.sections import forward_part
from governance.engine.limits import MAX_DOCUMENT_BYTES

MAX_FILES = 10_000
MAX_BYTES = 4 * MAX_DOCUMENT_BYTES

_SQL = (".sql", ".ddl", ".psql", ".pgsql")
_CODE = (".java", ".kt", ".py", ".rb", ".js", ".ts", ".go", ".php", ".cs", ".sh", ".xml", ".yaml", ".yml", ".json")
_TEMPLATES = (".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".erb", ".ftl")
_FLYWAY = re.compile(r"([VvBb])(\d+(?:[._]\d+)*)(?:__.*)?")
_UNDO = re.compile(r"U\d+(?:[._]\d+)*__.*|(?i:(?:.*\.)?(?:down|undo|rollback)|\d+\.undo\..*)")
_UNDO_FOLDERS = {"down", "undo", "rollback", "rollbacks", "revert", "verify"}
_INCLUDED = re.compile(r"""\bfile["']?\s*[=:]\s*["']?([^"'\s,}]+)""")


def read_folder(path: Path | str, *, dialect: str | None = None, with_past: bool = False) -> Imported:
    files: dict[str, str] = {}
    size = 0
    for found in _files_in(Path(path)):
        text = files[found.relative_to(path).as_posix()] = read_text(found) if _is_wanted(found) else ""
        _check_limits(len(files), size := size + len(text), str(path))
    return _replay(files, dialect, Draft(str(path), with_past=with_past))


def read_files(files: Mapping[str, str], *, dialect: str | None = None) -> Imported:
    """The same for uploads, given as file names and their texts."""
    _check_limits(len(files), sum(map(len, files.values())), "")
    tidy = {str(PurePosixPath(name.replace("\\", "/"))): text for name, text in files.items()}
    return _replay(tidy, dialect, Draft())


def _is_wanted(path: Path) -> bool:
    may_be_code = path.suffix == ".py" or _is_code(PurePosixPath(path.name), "")
    return path.suffix.lower() in _SQL or _is_changelog(path.name) or may_be_code


def _check_limits(count: int, size: int, place: str) -> None:
    check_size(size, file=place, limit=MAX_BYTES)
    if count > MAX_FILES:
        raise InputError(f"There are too many files: the limit is {MAX_FILES:,}.", file=place)


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read this folder: {error.strerror}.", file=str(error.filename))

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _replay(files: dict[str, str], dialect: str | None, draft: Draft) -> Imported:
    folder = draft.file
    forward = [path for path in map(PurePosixPath, files) if not _undoes(path, files)]
    scripts = _in_order([path for path in forward if path.suffix.lower() in _SQL], files, draft)
    if not scripts:
        raise InputError("There is no SQL migration here. Files ending in .sql were expected.", file=folder)
    _note_code([path for path in forward if _is_code(path, files.get(str(path), ""))], files, draft)
    named = [(os.path.join(folder, path), forward_part(clean(files[str(path)], file=str(path)))) for path in scripts]
    return sql.read_scripts(named, draft, dialect)


def _undoes(path: PurePosixPath, files: dict[str, str]) -> bool:
    twin = re.sub(r"(?<=[_-])down(?=\.\w+$)", "up", str(path))  # 3_ramp_down.sql undoes nothing on its own
    return (
        (twin != str(path) and twin in files)
        or bool(_UNDO.fullmatch(path.stem))
        or not _UNDO_FOLDERS.isdisjoint(path.parts[:-1])
    )


def _is_changelog(name: str) -> bool:
    return "changelog" in name.lower() and name.lower().endswith((".xml", ".yaml", ".yml", ".json"))


def _is_code(path: PurePosixPath, text: str) -> bool:
    if _is_changelog(path.name):
        return "changeSet" in text
    if path.suffix.lower() in _TEMPLATES or (path.suffix == ".py" and "def upgrade(" in text):  # as Alembic's are
        return True
    is_numbered = bool(re.match(r"[Vv]?\d|R__", path.name))
    return is_numbered and path.suffix.lower() in _CODE and not path.stem.endswith("snapshot")


def _note_code(paths: list[PurePosixPath], files: dict[str, str], draft: Draft) -> None:
    for path in sorted(paths):
        draft.root.unmodelled.setdefault("migrations", []).append(path.name)
        message = "This is not plain SQL, so it was not replayed, and it may change a table."
        draft.report(doubts.doubt(message, doubts.of_code(files[str(path)]), os.path.join(draft.file, path)))


def _in_order(paths: list[PurePosixPath], files: dict[str, str], draft: Draft) -> list[PurePosixPath]:
    versions: dict[tuple[int, ...], PurePosixPath] = {}
    for path in sorted(paths):
        version = _version(path)
        if version and path.stem[0] in "Vv" and (other := versions.setdefault(version, path)) != path:
            raise draft.error(f"{other} and {path} have the same version, so their order is not known. Renumber one.")
    if versions:  # a baseline only repeats what the versions before it did
        paths = [path for path in paths if not _is_baseline(path) or _version(path) < min(versions)]
    listed = [name for file in sorted(files) if _is_changelog(file) for name in _INCLUDED.findall(files[file])]
    return sorted(paths, key=lambda path: (_place_in(listed, path), *_rank(path)))


def _is_baseline(path: PurePosixPath) -> bool:
    return path.stem[0] == "B" and bool(_version(path))


def _place_in(listed: list[str], path: PurePosixPath) -> int:
    """Where a Liquibase changelog includes a file."""
    return next((at for at, name in enumerate(listed) if f"/{name}".endswith(f"/{path}")), len(listed))


def _version(path: PurePosixPath) -> tuple[int, ...]:
    match = _FLYWAY.fullmatch(path.stem[:255])
    parts = [int(part) for part in re.split(r"[._]", match[2])] if match else []
    while len(parts) > 1 and parts[-1] == 0:
        parts.pop()
    return tuple(parts)


def _rank(path: PurePosixPath) -> tuple[int, list[Any]]:
    """Flyway's versions whatever their folder, then other files with numbers as numbers, then repeatables."""
    if version := _version(path):
        return 1, list(version)
    natural = [int(part[:30]) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", str(path).lower()))]
    stage = 0 if path.name.startswith("before") else 3 if path.name.startswith("R__") else 2
    return 4 if path.name.startswith("afterMigrate") else stage, natural
