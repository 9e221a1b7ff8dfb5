"""One file of a consumer's code, read: plain SQL, SQL with Jinja, or a part of a dbt project."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from governance.engine.consumers.models import Models
from governance.engine.consumers.properties import Properties
from governance.engine.consumers.queries.clients import filled_in
from governance.engine.consumers.queries.contracts import Contracts
from governance.engine.consumers.queries.mentions import mentions
from governance.engine.consumers.queries.script import MACRO_NOT_RUN, Part, Script
from governance.engine.consumers.queries.uses import Use
from governance.engine.consumers.templates.project import Project
from governance.engine.consumers.templates.rendering import CODE, THIS, UNKNOWN_PREFIX, Rendering
from governance.engine.errors import InputError
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.scopes import Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql

_STORED = {"table", "incremental", "snapshot"}  # any other way of building a model may make a view
_BINDS_STARS = ("postgres", "redshift", "mysql")
_COMMENT = re.compile(r"(?s)\{#.*?#\}|--[^\n]*")
_DEFINITION = re.compile(r"(?s)\{%[-+]?\s*(macro|test|materialization)\s.*?\{%[-+]?\s*end\1")
_MAY_BE_A_TABLE = re.compile(rf"(?i)(?:\b(?:from|join|update|using)\s+|(?<![\w.])(?={NAME}\.))({DOTTED_NAME})")
_SHARDS = re.compile(r"\w\*|\*`|_\d{8}\b")  # a table's name may be one of these without being a contract's own
_BRANCHES = re.compile(r"\bif\b")
_TABLE_FROM_JINJA = re.compile(r"(?i)\b(?:from|join)\s+[\w.]*\{\{(?!-?\s*(?:source|ref)\s*\([^(){}~]*['\"]\s*\))")
_COMPILED = "It was found in the SQL that dbt compiled, since a macro here needs dbt."
_JINJA = re.compile(r"\{[{%#]")


@dataclass(slots=True)
class Reading:
    source: str
    parts: list[Part] = field(default_factory=list)
    is_template: bool = False
    is_model: bool = False
    has_gaps: bool = False  # a branch of its Jinja is in none of the parts

    @property
    def is_complete(self) -> bool:
        return not self.has_gaps and not any(part.has_unknown_table for part in self.parts)


class Reader:
    """For the files of one dbt project, or for those of none. Raises InputError where a file may hide a use."""

    def __init__(self, contracts: Contracts, project: Project | None) -> None:
        self._contracts, self._project = contracts, project
        self.models = Models(contracts, project)

    def read(self, file: Path, source: str) -> Reading:
        kind = self._project.kind_of(file) if self._project else ""
        if file.suffix == ".py":
            return self._unreadable(source, InputError("Python cannot be read. Leave it out with --exclude."))
        if kind == "macro" or (kind == "test" and re.search(r"\{%-?\s*test\b", source)):
            macros = _DEFINITION.finditer(source)
            uses = [self._in_loose_text(each[0], {each.start(): each[0]}) for each in macros]
            return Reading(source, [Part(Rendering(source), None, each) for each in uses])
        if not kind and not self._has_jinja(source):
            rendering = filled_in(source, self._contracts.place.dialect)
            return Reading(source, list(Script(rendering, self._contracts, self.models.lookup).parts()))
        try:
            return self._template(file, source)
        except InputError:
            if reading := self._as_compiled(file, source):
                return reading
            raise

    def _as_compiled(self, file: Path, source: str) -> Reading | None:
        """It shows uses and no places, so nothing is fixed. It shows one branch, so names in the source count too."""
        sql = self.models.compiled(file, source)
        if sql is None:
            return None
        is_view = self._is_view(self.models.materializations(file, source))
        part = Part(Rendering(source), None)
        for compiled in Script(Rendering(sql), self._contracts, self.models.lookup, is_view=is_view).parts():
            for use in compiled.uses:
                word = re.search(rf"(?i)(?<!\w){re.escape(use.unlisted or use.node.stored_name)}(?!\w)", source)
                offset = word.start() if word else 0
                part.uses.append(replace(use, offset=offset, obstacle=_COMPILED, reference=None, star=None))
        known = {(use.node, use.unlisted) for use in part.uses}
        if _BRANCHES.search(source):
            loose = self._in_loose_text(source, {0: source})
            part.uses += [use for use in loose if (use.node, use.unlisted) not in known]
        return Reading(source, [part], has_gaps=True)

    def _has_jinja(self, source: str) -> bool:
        return bool(_JINJA.search(source) and _JINJA.search(Sql.read(source, self._contracts.place.dialect).code))

    def _unreadable(self, source: str, error: InputError) -> Reading:
        if self._names_a_contract(source):
            raise error
        return Reading(source, has_gaps=bool(_TABLE_FROM_JINJA.search(source)))

    def _names_a_contract(self, code: str) -> bool:
        return bool(self._contracts.named_in(self.models.spelled_out(code), self.models.lookup))

    def _is_view(self, ways: set[str]) -> bool:
        return bool(ways - _STORED) and self._contracts.place.dialect in _BINDS_STARS

    def _template(self, file: Path, source: str) -> Reading:
        try:
            variants = self.models.variants(source)
        except InputError as error:
            return self._unreadable(source, error)
        self.models.read(variants.refs)
        ways = self.models.materializations(file, source)
        if not ways and not self._project and re.search(r"\b(?:source|ref)\s*\(", source):
            ways = {"view"}  # a model that was taken out of its project
        if self._contracts.named_in(" ".join(variants.handed), self.models.lookup):
            raise InputError(MACRO_NOT_RUN)
        reading = Reading(source, is_template=True, is_model=bool(ways), has_gaps=variants.has_gaps)
        read = list(variants.renderings)
        # A fix must hold in every text that the file gives, also in one that reads another table.
        if any(self._may_matter(each.text) for each in (*variants.renderings, *variants.forced)):
            for rendering in (*variants.renderings, *variants.forced):
                try:
                    parts = self._parts(rendering, self._is_view(ways))
                except InputError:
                    if rendering in variants.renderings or CODE in rendering.text:
                        raise
                    reading.has_gaps = True  # No real setting may take its branches together.
                    continue
                read.append(rendering)
                reading.parts += parts
                reading.has_gaps |= bool(parts) and not any(part.statement for part in parts)
        else:
            read += variants.forced
        for rendering in variants.side_queries:
            if self._may_matter(rendering.text):
                reading.parts += self._parts(rendering, is_view=False)
        if reading.has_gaps:
            unread = _not_in(source, [*read, *variants.side_queries])
            reading.parts.append(Part(Rendering(source), None, self._in_loose_text(source, unread)))
        return reading

    def _parts(self, rendering: Rendering, is_view: bool) -> list[Part]:
        parts = list(Script(rendering, self._contracts, self.models.with_columns, is_view=is_view).parts())
        if THIS not in rendering.text or not parts or not parts[-1].statement:
            return parts
        own = Relation([(name, ()) for name, _ in parts[-1].statement.output.columns], open=True)

        def lookup(name: tuple[str, ...]) -> Relation | None:
            return own if name[-1] == THIS else self.models.with_columns(name)

        return list(Script(rendering, self._contracts, lookup, is_view=is_view).parts())

    def _may_matter(self, text: str) -> bool:
        """Most models of a large project are far from any contract, and are not parsed."""
        if UNKNOWN_PREFIX in text.lower() or _SHARDS.search(text):
            return True
        return bool(self._contracts.named_in(text, self.models.lookup))

    def _in_loose_text(self, around: str, texts: dict[int, str]) -> list[Use]:
        """In a macro, a hook or an unread branch: a field's name, where the code around it reads its table."""
        names = " ; ".join(_MAY_BE_A_TABLE.findall(self.models.spelled_out(around)))
        tables = [Ref(table, certain=False) for table in self._contracts.named_in(names, self.models.lookup)]
        uses: list[Use] = []
        for offset, text in texts.items():
            code = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
            uses += mentions(code, offset, tables, self._contracts.endings, "It is in Jinja that cannot be run here.")
        return uses

    def properties(self, file: Path, source: str) -> Reading:
        assert self._project is not None
        uses = Properties(source, self._project, self._contracts, self.models).uses(self._in_loose_text)
        return Reading(source, [Part(Rendering(source), None, list(uses))])


def _not_in(source: str, renderings: list[Rendering]) -> dict[int, str]:
    """The parts of a template that none of these has copied, by offset: its other branches, and all its Jinja."""
    copied = {offset: len(text) for each in renderings for offset, text in each.copied.items()}
    found, position = {}, 0
    for offset, size in [*sorted(copied.items()), (len(source), 0)]:
        found[position] = source[position:offset]
        position = offset + size
    return found
