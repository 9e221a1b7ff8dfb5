"""The check of a consumer's files, from their paths to what each one uses and how it could be fixed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from governance.engine.consumers.endings import Ending, Endings
from governance.engine.consumers.findings import LineUse, all_uses
from governance.engine.consumers.fixes.planning import Fix, plan
from governance.engine.consumers.queries.contracts import Contracts
from governance.engine.consumers.reading import Reader
from governance.engine.consumers.templates.project import PROJECT_FILE, PROPERTIES, Project, files_under, project_of
from governance.engine.errors import InputError
from governance.engine.files.rewriting import Editable
from governance.engine.files.text import read_text
from governance.engine.usage.catalog import Place
from governance.engine.usage.evidence import Evidence

_PLAIN = (".sql", ".psql", ".pgsql", ".mysql", ".bq", ".bqsql", ".hql", ".ddl", ".dml", ".sqlx")
SQL = (*_PLAIN, ".sql.j2", ".sql.jinja", ".sql.jinja2", ".sql.tpl")
_NOT_ASKED = "Only a file that it depends on was given. Check this one to fix it."


@dataclass(frozen=True, slots=True)
class Finding:
    line: int
    ending: Ending
    evidence: Evidence
    obstacle: str  # empty where the fix changes it


@dataclass(slots=True)
class Checked:
    file: Path
    findings: list[Finding] = field(default_factory=list)
    uses: list[LineUse] = field(default_factory=list)
    problem: InputError | None = None  # it may use a contract, and was not understood
    is_complete: bool = True  # false where it may use more than it shows, though nothing that is going
    unlisted: set[str] = field(default_factory=set)  # the columns that it names, and that no contract ever had
    before: Editable | None = None  # these three are set where there is a fix
    after: Editable | None = None
    uses_after: list[LineUse] = field(default_factory=list)


class Check:
    def __init__(self, endings: Endings, place: Place, excluded: Sequence[str] = ()) -> None:
        self._endings, self._contracts, self._excluded = endings, Contracts(endings, place), excluded
        self._projects: dict[Path | None, tuple[Project | None, Reader]] = {}

    def run(self, paths: Sequence[Path]) -> list[Checked]:
        """A macro or a properties file that is given brings in the models that depend on it, which are not fixed."""
        asked: dict[str, Path] = {}
        for file in (file for path in paths for file in self._files(path)):
            asked.setdefault(os.path.realpath(file), file)
        given = [_absolute(path) for path in paths if path.is_file()]
        affected = {os.path.realpath(model): model for file in given for model in self._affected_by(file)}
        files = [(file, True) for file in asked.values()]
        files += [(file, False) for real, file in affected.items() if real not in asked]
        files = [(file, may_fix) for file, may_fix in files if not self._is_excluded(file)]
        for file, _ in files:
            with suppress(InputError):  # It is named when it is checked.
                self._contracts.note_tables_made_in(read_text(file))
        return [self._check(file, may_fix) for file, may_fix in files]

    def _files(self, path: Path) -> Iterator[Path]:
        if not path.exists():
            raise InputError("There is no such file or folder.", file=str(path))
        files = files_under(path, (*SQL, *PROPERTIES, ".py")) if path.is_dir() else [path]
        for file in map(_absolute, files):
            project = self._project_of(file)[0]
            kind = project.kind_of(file) if project else ""
            if file.suffix in PROPERTIES:
                is_wanted = bool(kind) or file.name == PROJECT_FILE
            elif file.suffix == ".py":
                is_wanted = kind == "model" or not path.is_dir()
            else:
                is_wanted = not (project and project.is_output(file) and not project.is_output(_absolute(path)))
            if is_wanted:
                yield file

    def _is_excluded(self, file: Path) -> bool:
        names = [Path(os.path.relpath(each)).as_posix() for each in (file, *file.parents)] + [file.name]
        return any(fnmatch(name, pattern.rstrip("/")) for pattern in self._excluded for name in names)

    def _project_of(self, file: Path) -> tuple[Project | None, Reader]:
        folder = project_of(file)
        if folder not in self._projects:
            project = Project(folder) if folder else None
            self._projects[folder] = project, Reader(self._contracts, project)
        return self._projects[folder]

    def _affected_by(self, file: Path) -> list[Path]:
        project, reader = self._project_of(file)
        if project and file.suffix in PROPERTIES:
            names = {source for (source, _), table in project.sources.items() if table.file == file}
            if file.name == PROJECT_FILE:
                return list(project.models.values())
            return [path for name, path in project.models.items() if reader.models.sources_of(name) & names]
        if project and project.kind_of(file) == "macro":
            return [path for name, path in project.models.items() if file in reader.models.macro_files_of(name)]
        return []

    def _check(self, file: Path, may_fix: bool) -> Checked:
        reader = self._project_of(file)[1]
        read = partial(reader.properties if file.suffix in PROPERTIES else reader.read, file)
        try:
            original = Editable.read(file)
            reading = read(original.text)
            fix = plan(reading, self._endings, read)
        except InputError as error:
            return Checked(file, problem=error if error.file in ("", str(file)) else InputError(str(error)))
        except Exception as error:  # SQL of a shape that nobody foresaw must not look like a finding, nor a pass.
            return Checked(file, problem=InputError(f"It could not be followed ({type(error).__name__})."))
        checked = Checked(file, uses=all_uses(reading), is_complete=reading.is_complete)
        for use in (use for part in reading.parts for use in part.uses):
            is_unknown = use.unlisted and not self._endings.removed_from(use.node, use.unlisted)
            if is_unknown and self._endings.knows_history and use.evidence is Evidence.NAMED:
                checked.unlisted.add(f"{use.node.text}.{use.unlisted}")
        if fix.steps:
            self._prepare(checked, original, fix, "" if may_fix else _NOT_ASKED)
        checked.findings = _findings(fix)
        return checked

    def _prepare(self, checked: Checked, original: Editable, fix: Fix, obstacle: str) -> None:
        if not original.can_be_written:
            obstacle = "Its encoding would not give the rest of the file back unchanged."
        if obstacle:
            fix.obstacles = dict.fromkeys(fix.hits, obstacle) | fix.obstacles
            return
        edited = original
        for edits in fix.steps:
            edited = edited.edited(edit[:3] for edit in edits)
        checked.before, checked.after, checked.uses_after = original, edited, all_uses(fix.after)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _findings(fix: Fix) -> list[Finding]:
    """One for each line, field and kind of evidence."""
    found: dict[tuple[int, str, str, Evidence], Finding] = {}
    for hit in fix.hits:
        key = (hit.line, hit.ending.contract, hit.ending.field, hit.evidence)
        if key not in found or not found[key].obstacle:
            found[key] = Finding(hit.line, hit.ending, hit.evidence, fix.obstacles.get(hit, ""))
    return [found[key] for key in sorted(found)]
