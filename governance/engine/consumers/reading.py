"""One file of a consumer's code, read: plain SQL, SQL with Jinja, or a dbt model with the models that it builds on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from governance.engine.consumers.queries.script import Contracts, Part, Script, passed_on
from governance.engine.consumers.queries.uses import Use
from governance.engine.consumers.templates.project import Project
from governance.engine.consumers.templates.rendering import MODELS, THIS, UNKNOWN_PREFIX, VALUE, Rendering
from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.usage.catalog import WORD, Contracted
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.sql.scopes import UNKNOWN, Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql

if TYPE_CHECKING:
    from governance.engine.consumers.templates.names import Names
    from governance.engine.consumers.templates.variants import Variants

_STORED = {"table", "incremental", "snapshot"}  # any other way of building a model may make a view
_REBUILT = {"view", "table", "ephemeral"}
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


@dataclass(slots=True)
class _Model:
    variants: Variants | None  # None where it cannot be rendered
    tables: set[Contracted] = field(default_factory=set)  # those that it reads, itself or through other models
    passes_on: Relation | None = None  # None until it has been read


class Reader:
    """For the files of one dbt project, or for those of none. Raises InputError where a file may hide a use."""

    def __init__(self, contracts: Contracts, project: Project | None) -> None:
        self._contracts, self._project = contracts, project
        self._models: dict[str, _Model] = {}
        self._rendered_texts: dict[str, Variants] = {}
        self._names: Names | None = None

    @property
    def names(self) -> Names:
        from governance.engine.consumers.templates.names import Names

        self._names = self._names or Names(self._project, self._contracts.catalog, self._contracts.place.dialect)
        return self._names

    def read(self, file: Path, source: str) -> Reading:
        kind = self._project.kind_of(file) if self._project else ""
        if file.suffix == ".py":
            return self._unreadable(source, InputError("Python models cannot be read. Leave it out with --exclude."))
        if kind == "macro" or (kind == "test" and re.search(r"\{%-?\s*test\b", source)):
            macros = _DEFINITION.finditer(source)
            return Reading(source, [self._in_loose_text(source, each[0], {each.start(): each[0]}) for each in macros])
        if not kind and not self._has_jinja(source):
            return Reading(source, list(Script(Rendering(source), self._contracts, self._model).parts()))
        try:
            variants = self._variants(source)
        except InputError as error:
            return self._unreadable(source, error)
        self._read_models(variants.refs)
        return self._template(file, source, variants)

    def _has_jinja(self, source: str) -> bool:
        return bool(_JINJA.search(source) and _JINJA.search(Sql.read(source, self._contracts.place.dialect).code))

    def _variants(self, source: str) -> Variants:
        from governance.engine.consumers.templates.variants import variants_of

        if source not in self._rendered_texts:
            self._rendered_texts[source] = variants_of(source, self.names)
        return self._rendered_texts[source]

    def macro_files_of(self, model: Path) -> set[Path]:
        variants = self._rendered(model.stem).variants
        return variants.macro_files if variants else set()

    def sources_of(self, model: Path) -> set[str]:
        variants = self._rendered(model.stem).variants
        return variants.sources if variants else set()

    def _unreadable(self, source: str, error: InputError) -> Reading:
        if self._names_a_contract(source):
            raise error
        return Reading(source)

    def _names_a_contract(self, code: str) -> bool:
        return bool(self._contracts.named_in(self._spelled_out(code), self._model))

    def _spelled_out(self, code: str) -> str:
        text = self.names.spelled_out(code)
        self._read_models(re.findall(rf"{MODELS}\.\W?(\w+)", text))
        return text

    def _template(self, file: Path, source: str, variants: Variants) -> Reading:
        ways = self._materializations(file, variants)
        if not ways and not self._project and re.search(r"\b(?:source|ref)\s*\(", source):
            ways = {"view"}  # a model that was taken out of its project
        is_view = bool(ways - _STORED) and self._contracts.place.dialect in _BINDS_STARS
        reading = Reading(source, is_template=True, is_model=bool(ways))
        if self._contracts.named_in(" ".join(variants.handed), self._model):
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
        parts = list(Script(rendering, self._contracts, self._model, is_view=is_view).parts())
        if THIS not in rendering.text or not parts or not parts[-1].statement:
            return parts
        own = Relation([(name, ()) for name, _ in parts[-1].statement.output.columns], open=True)

        def lookup(name: tuple[str, ...]) -> Relation | None:
            return own if name[-1] == THIS else self._model(name)

        return list(Script(rendering, self._contracts, lookup, is_view=is_view).parts())

    def _may_matter(self, text: str) -> bool:
        """Most models of a large project are far from any contract, and are not parsed."""
        if UNKNOWN_PREFIX in text or _SHARDS.search(text):
            return True
        return bool(self._contracts.named_in(text, self._model))

    def _in_loose_text(self, source: str, around: str, texts: dict[int, str]) -> Part:
        """In a macro, or a branch that was not read: a field's name, where the code around it reads its table."""
        names = " ; ".join(_MAY_BE_A_TABLE.findall(self._spelled_out(around)))
        columns = defaultdict(list)
        for column in (each for table in self._contracts.named_in(names, self._model) for each in table.children):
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
            parts = [each.strip('"`').lower() for each in str(self.names.source(source_name, name)).split(".")]
            is_sure = not any(VALUE in each for each in parts[-2:])
            start = re.search(rf"name\W+{re.escape(name)}\b", source)
            for table in self._contracts.catalog.find(parts if is_sure else parts[-1:], self._contracts.place).tables:
                for column in written.tested:
                    place = re.compile(rf"\b{re.escape(column)}\b").search(source, start.end() if start else 0)
                    part.uses.append(_tested(table, column, is_sure, place.start() if place else 0))
        return Reading(source, [part])

    def _materializations(self, file: Path, variants: Variants) -> set[str]:
        """Empty for what dbt does not build, such as a test."""
        kind = self._project.kind_of(file) if self._project else ""
        if self._project and kind == "model":
            return variants.materialized or {self._project.materialization(file)}
        if kind == "snapshot":
            return {"snapshot"}
        return variants.materialized

    def _model(self, parts: tuple[str, ...]) -> Relation | None:
        """What `ref` names. A seed, or another project's model, is known only by its name."""
        if len(parts) != 2 or not parts[0].startswith(MODELS):
            return None
        name = self._model_name(parts[1]) if parts[0] == MODELS else None
        if name is None:
            return self._contracts.relation(parts[1], certain=True)
        model = self._models.get(name)
        return model.passes_on or UNKNOWN if model else UNKNOWN

    def _model_name(self, written: str) -> str | None:
        return self._project.model_names.get(written.lower()) if self._project else None

    def _rendered(self, name: str) -> _Model:
        assert self._project is not None
        if name not in self._models:
            self._models[name] = _Model(None)
            with suppress(InputError):
                file = self._project.models[name]
                self._models[name].variants = self._variants(read_text(file)) if file.suffix == ".sql" else None
        return self._models[name]

    def _read_models(self, names: Iterable[str]) -> None:
        """Parents come first, without recursion: a chain of models may be thousands long, or a circle."""
        waiting = [name for name in map(self._model_name, names) if name]
        opened = set()
        while waiting:
            model = self._rendered(waiting[-1])
            if model.passes_on is None and waiting[-1] not in opened:
                opened.add(waiting[-1])
                waiting += [name for name in self._parents(model) if name not in opened]
            elif (name := waiting.pop()) and model.passes_on is None:
                model.passes_on = self._passed_on(name, model)

    def _parents(self, model: _Model) -> Iterator[str]:
        return filter(None, map(self._model_name, sorted(model.variants.refs) if model.variants else ()))

    def _passed_on(self, name: str, model: _Model) -> Relation:
        assert self._project is not None
        namesake = self._contracts.relation(name, certain=True)
        for parent in self._parents(model):
            model.tables |= self._models[parent].tables
        relation, ways = UNKNOWN, set()
        if model.variants:
            ways = self._materializations(self._project.models[name], model.variants)
            relation = self._result(model, is_wanted=bool(namesake.rest))
        if namesake.rest and "ephemeral" not in ways and self._may_be_contracted(namesake, relation, model):
            return self._contracts.relation(name, certain=not relation.open)
        is_rebuilt = ways <= _REBUILT and model.variants and len(model.variants.renderings) == 1
        return passed_on(relation, "" if is_rebuilt else f"It comes through a `*` in {name}. List the columns there.")

    def _result(self, model: _Model, *, is_wanted: bool) -> Relation:
        assert model.variants is not None
        rendering = model.variants.renderings[0]
        if not is_wanted and not self._contracts.named_in(rendering.text, self._model):
            return UNKNOWN
        try:
            parts = list(Script(rendering, self._contracts, self._model).parts())
        except InputError:  # It is named when it is checked itself.
            return UNKNOWN
        model.tables.update(use.node for part in parts for use in part.uses if len(use.node.path) == 1)
        return parts[-1].statement.output if parts and parts[-1].statement else UNKNOWN

    def _may_be_contracted(self, namesake: Relation, result: Relation, model: _Model) -> bool:
        """A model's schema depends on the target. One that is named as a contracted table is may be that table."""
        assert self._project is not None
        tables = {ref.node for ref in namesake.rest}
        sources = (str(self.names.source(*key)).replace('"', "").replace("`", "") for key in self._project.sources)
        read = {
            each
            for name in sources
            for each in self._contracts.catalog.find(name.split("."), self._contracts.place).tables
        }
        if tables & (model.tables | read):
            return False
        lacked = [name for name, _ in namesake.columns if result.find(name) is None]
        return result.open or 2 * len(lacked) < len(namesake.columns)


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
