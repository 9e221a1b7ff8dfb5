"""One file of a consumer's code, read: plain SQL, SQL with Jinja, or a part of a dbt project."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from governance.engine.consumers.models import Models
from governance.engine.consumers.queries.contracts import Contracts
from governance.engine.consumers.queries.script import Part, Script
from governance.engine.consumers.queries.uses import Use
from governance.engine.consumers.templates.project import Project
from governance.engine.consumers.templates.rendering import THIS, UNKNOWN_PREFIX, VALUE, Rendering
from governance.engine.errors import InputError
from governance.engine.usage.catalog import WORD, Contracted
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.sql.scopes import Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql

if TYPE_CHECKING:
    from governance.engine.consumers.templates.variants import Variants

_STORED = {"table", "incremental", "snapshot"}  # any other way of building a model may make a view
_BINDS_STARS = ("postgres", "redshift", "mysql")
_COMMENT = re.compile(r"(?s)\{#.*?#\}|--[^\n]*")
_DEFINITION = re.compile(r"(?s)\{%[-+]?\s*(macro|test|materialization)\s.*?\{%[-+]?\s*end\1")
_MAY_BE_A_TABLE = re.compile(rf"(?i)(?:\b(?:from|join|update|using)\s+|(?<![\w.])(?={NAME}\.))({DOTTED_NAME})")
_SHARDS = re.compile(r"\w\*|\*`|_\d{8}\b")  # a table's name may be one of these without being a contract's own
_JINJA = re.compile(r"\{[{%#]")


@dataclass(slots=True)
class Reading:
    source: str
    parts: list[Part] = field(default_factory=list)
    is_template: bool = False
    is_model: bool = False
    has_gaps: bool = False  # a branch of its Jinja is in none of the parts


class Reader:
    """For the files of one dbt project, or for those of none. Raises InputError where a file may hide a use."""

    def __init__(self, contracts: Contracts, project: Project | None) -> None:
        self._contracts, self._project = contracts, project
        self.models = Models(contracts, project)

    def read(self, file: Path, source: str) -> Reading:
        kind = self._project.kind_of(file) if self._project else ""
        if file.suffix == ".py":
            return self._unreadable(source, InputError("Python models cannot be read. Leave it out with --exclude."))
        if kind == "macro" or (kind == "test" and re.search(r"\{%-?\s*test\b", source)):
            macros = _DEFINITION.finditer(source)
            return Reading(source, [self._in_loose_text(source, each[0], {each.start(): each[0]}) for each in macros])
        if not kind and not self._has_jinja(source):
            return Reading(source, list(Script(Rendering(source), self._contracts, self.models.lookup).parts()))
        try:
            variants = self.models.variants(source)
        except InputError as error:
            return self._unreadable(source, error)
        self.models.read(variants.refs)
        return self._template(file, source, variants)

    def _has_jinja(self, source: str) -> bool:
        return bool(_JINJA.search(source) and _JINJA.search(Sql.read(source, self._contracts.place.dialect).code))

    def _unreadable(self, source: str, error: InputError) -> Reading:
        if self._names_a_contract(source):
            raise error
        return Reading(source)

    def _names_a_contract(self, code: str) -> bool:
        return bool(self._contracts.named_in(self.models.spelled_out(code), self.models.lookup))

    def _template(self, file: Path, source: str, variants: Variants) -> Reading:
        ways = self.models.materializations(file, variants)
        if not ways and not self._project and re.search(r"\b(?:source|ref)\s*\(", source):
            ways = {"view"}  # a model that was taken out of its project
        is_view = bool(ways - _STORED) and self._contracts.place.dialect in _BINDS_STARS
        reading = Reading(source, is_template=True, is_model=bool(ways))
        if self._contracts.named_in(" ".join(variants.handed), self.models.lookup):
            raise InputError("It hands a contracted table to a macro that is not installed, or needs a database.")
        for rendering in variants.renderings:
            reading.parts += self._parts(rendering, is_view)
        unread = dict(variants.unreached)
        for rendering in variants.forced:
            try:
                reading.parts += self._parts(rendering, is_view)
            except InputError:  # No real setting may take its branches together.
                unread |= _only_in(rendering, variants.renderings)
        for rendering in variants.side_queries:
            reading.parts += self._parts(rendering, is_view=False)
        reading.has_gaps = bool(unread)
        if unread:
            reading.parts.append(self._in_loose_text(source, source, unread))
        return reading

    def _parts(self, rendering: Rendering, is_view: bool) -> list[Part]:
        if not self._may_matter(rendering.text):
            return []
        parts = list(Script(rendering, self._contracts, self.models.lookup, is_view=is_view).parts())
        if THIS not in rendering.text or not parts or not parts[-1].statement:
            return parts
        own = Relation([(name, ()) for name, _ in parts[-1].statement.output.columns], open=True)

        def lookup(name: tuple[str, ...]) -> Relation | None:
            return own if name[-1] == THIS else self.models.lookup(name)

        return list(Script(rendering, self._contracts, lookup, is_view=is_view).parts())

    def _may_matter(self, text: str) -> bool:
        """Most models of a large project are far from any contract, and are not parsed."""
        if UNKNOWN_PREFIX in text or _SHARDS.search(text):
            return True
        return bool(self._contracts.named_in(text, self.models.lookup))

    def _in_loose_text(self, source: str, around: str, texts: dict[int, str]) -> Part:
        """In a macro, or a branch that was not read: a field's name, where the code around it reads its table."""
        names = " ; ".join(_MAY_BE_A_TABLE.findall(self.models.spelled_out(around)))
        columns = defaultdict(list)
        for column in (
            each for table in self._contracts.named_in(names, self.models.lookup) for each in table.children
        ):
            columns[column.stored_name].append(column)
        part, obstacle = Part(Rendering(source), None), "It is in Jinja that cannot be run here."
        for offset, text in texts.items():
            for word in WORD.finditer(_COMMENT.sub(lambda comment: " " * len(comment[0]), text)):
                place = offset + word.start()
                part.uses += [Use(each, Evidence.POSSIBLE, place, obstacle) for each in columns[word[0].lower()]]
        return part

    def tests_of_sources(self, file: Path, source: str) -> Reading:
        """dbt's own queries of a source's columns: its tests, and the column that shows its freshness."""
        assert self._project is not None
        part = Part(Rendering(source), None)
        for (source_name, name), written in self._project.sources.items():
            if written.file != file or not written.tested:
                continue
            parts = [each.strip('"`').lower() for each in str(self.models.names.source(source_name, name)).split(".")]
            is_sure = not any(VALUE in each for each in parts[-2:])
            start = re.search(rf"name\W+{re.escape(name)}\b", source)
            for table in self._contracts.catalog.find(parts if is_sure else parts[-1:], self._contracts.place).tables:
                for column in written.tested:
                    place = re.compile(rf"\b{re.escape(column)}\b").search(source, start.end() if start else 0)
                    part.uses.append(_tested(table, column, is_sure, place.start() if place else 0))
        return Reading(source, [part])


def _only_in(rendering: Rendering, others: list[Rendering]) -> dict[int, str]:
    seen = {offset for each in others for offset in each.copied}
    return {offset: text for offset, text in rendering.copied.items() if offset not in seen and text.strip()}


def _tested(table: Contracted, name: str, is_sure: bool, offset: int) -> Use:
    evidence = Evidence.NAMED if is_sure else Evidence.POSSIBLE
    use = Use(table, evidence, offset, "A test or a freshness check of the source names it.", unlisted=name.lower())
    for column in table.children:
        if column.stored_name == name.lower():
            return replace(use, node=column, unlisted="")
    return replace(use, may_be_elsewhere=True)
