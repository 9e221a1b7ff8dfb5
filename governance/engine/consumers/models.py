"""The models of a dbt project, as tables that other models read: which contracted columns each one passes on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from governance.engine.consumers.queries.contracts import Contracts
from governance.engine.consumers.queries.script import Part, Script, passed_on
from governance.engine.consumers.templates.project import Project
from governance.engine.consumers.templates.rendering import CALL, MODELS, UNKNOWN_PREFIX
from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.usage.catalog import Contracted
from governance.engine.usage.sql.scopes import UNKNOWN, Relation

if TYPE_CHECKING:
    from governance.engine.consumers.templates.compiled import Compiled
    from governance.engine.consumers.templates.names import Names
    from governance.engine.consumers.templates.variants import Variants

_REF = re.compile(rf"{MODELS}\.\W?(\w+)")
_DEEPEST = 20  # of the parents that are read only to learn a model's columns
_REBUILT = {"view", "table", "ephemeral"}


@dataclass(slots=True)
class _Model:
    source: str = ""
    variants: Variants | None = None  # None where it cannot be rendered
    tables: set[Contracted] = field(default_factory=set)  # those that it reads, itself or through other models
    passes_on: Relation | None = None  # None until it has been read
    columns: Relation | None = None  # only their names; None until they are asked for


class Models:
    """With no project there are none, and `ref` knows a table only by its name."""

    def __init__(self, contracts: Contracts, project: Project | None) -> None:
        self._contracts, self._project = contracts, project
        self._models: dict[str, _Model] = {}
        self._rendered_texts: dict[str, Variants] = {}
        self._names: Names | None = None
        self._compiled: Compiled | None = None

    @property
    def names(self) -> Names:
        from governance.engine.consumers.templates.names import Names

        self._names = self._names or Names(self._project, self._contracts.catalog, self._contracts.place.dialect)
        return self._names

    def variants(self, source: str) -> Variants:
        from governance.engine.consumers.templates.variants import variants_of

        if source not in self._rendered_texts:
            self._rendered_texts[source] = variants_of(source, self.names)
        return self._rendered_texts[source]

    def macro_files_of(self, model: str) -> set[Path]:
        variants = self._rendered(model).variants
        return variants.macro_files if variants else set()

    def sources_of(self, model: str) -> set[str]:
        variants = self._rendered(model).variants
        return variants.sources if variants else set()

    def spelled_out(self, code: str) -> str:
        text = self.names.spelled_out(code)
        self.read(_REF.findall(text))
        return text

    def compiled(self, file: Path, source: str) -> str | None:
        from governance.engine.consumers.templates.compiled import Compiled

        if not self._project:
            return None
        self._compiled = self._compiled or Compiled(self._project, self.names)
        sql = self._compiled.sql_of(file, source)
        self.read(_REF.findall(sql or ""))
        return sql

    def materializations(self, file: Path, source: str) -> set[str]:
        """Empty for what dbt does not build, such as a test."""
        kind = self._project.kind_of(file) if self._project else ""
        if kind == "snapshot":
            return {"snapshot"}
        try:
            stated = self.variants(source).materialized
        except InputError:
            stated = set()
        if self._project and kind == "model":
            return stated or {self._project.materialization(file)}
        return stated

    def lookup(self, parts: tuple[str, ...]) -> Relation | None:
        """What `ref` names. A seed, or another project's model, is known only by its name."""
        if len(parts) != 2 or not parts[0].startswith(MODELS):
            return None
        name = self._model_name(parts[1]) if parts[0] == MODELS else None
        if name is None:
            return self._by_name(parts[1].lower())
        model = self._models.get(name)
        return model.passes_on or UNKNOWN if model else UNKNOWN

    def with_columns(self, parts: tuple[str, ...]) -> Relation | None:
        """As `lookup`. A model far from any contract is parsed too, so that its columns are not taken for fields."""
        relation = self.lookup(parts)
        if relation and not (relation.columns or relation.rest):
            return replace(self._parent(parts, depth=0) or relation, open=True)
        return relation

    def _parent(self, parts: tuple[str, ...], depth: int) -> Relation | None:
        name = self._model_name(parts[1]) if len(parts) == 2 and parts[0] == MODELS else None
        return self._columns(name, depth + 1) if name else self.lookup(parts)

    def _columns(self, name: str, depth: int) -> Relation:
        """Those that the model has in every branch."""
        model = self._rendered(name)
        if model.columns is None and model.variants and depth < _DEEPEST:
            model.columns = UNKNOWN  # It stays so for a circle.
            with suppress(InputError):
                results = []
                for rendering in (*model.variants.renderings, *model.variants.forced):
                    script = Script(rendering, self._contracts, partial(self._parent, depth=depth))
                    results.append(_result_of(list(script.parts())))
                names = [each for each, _ in results[0].columns if all(r.find(each) is not None for r in results)]
                is_open = any(each.open or len(each.columns) != len(names) for each in results)
                model.columns = Relation([(each, ()) for each in names], open=is_open or model.variants.has_gaps)
        return model.columns or UNKNOWN

    def _by_name(self, name: str) -> Relation:
        relation = self._contracts.relation(name, certain=True)
        if not (relation.rest and self._project):
            return relation
        if (seed := self._project.seed_columns(name)) is not None:
            return self._namesake(name, Relation([(each, ()) for each in seed])) or UNKNOWN
        return self._contracts.relation(name, certain=name not in self._project.unread_models)

    def _namesake(self, name: str, own: Relation) -> Relation | None:
        """The schema of a table that dbt builds depends on the target, so it is told by its columns.

        With all of a contract's it is that table, and with most of them it may be.
        """
        contracted = self._contracts.relation(name, certain=True)
        lacked = [column for column, _ in contracted.columns if own.find(column) is None]
        if not own.open and 2 * len(lacked) >= len(contracted.columns):
            return None
        return self._contracts.relation(name, certain=not (own.open or lacked))

    def _model_name(self, written: str) -> str | None:
        return self._project.model_names.get(written.lower()) if self._project else None

    def _rendered(self, name: str) -> _Model:
        assert self._project is not None
        if name not in self._models:
            model = self._models[name] = _Model()
            with suppress(InputError):
                file = self._project.models[name]
                model.source = read_text(file)
                model.variants = self.variants(model.source) if file.suffix == ".sql" else None
        return self._models[name]

    def read(self, names: Iterable[str]) -> None:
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
        for parent in self._parents(model):
            model.tables |= self._models[parent].tables
        ways = self.materializations(self._project.models[name], model.source)
        relation, namesake = self._result(model), self._contracts.relation(name, certain=True)
        may_be_it = namesake.rest and "ephemeral" not in ways and not self._is_read(namesake, model)
        if may_be_it and (contracted := self._namesake(name, self._columns(name, depth=0))):
            return contracted
        is_rebuilt = ways <= _REBUILT and model.variants and model.variants.is_single
        return passed_on(relation, "" if is_rebuilt else f"It comes through a `*` in {name}. List the columns there.")

    def _result(self, model: _Model) -> Relation:
        if not model.variants or not self._contracts.named_in(model.variants.renderings[0].text, self.lookup):
            return UNKNOWN
        try:
            parts = list(Script(model.variants.renderings[0], self._contracts, self.lookup).parts())
        except InputError:  # It is named when it is checked itself.
            return UNKNOWN
        model.tables.update(use.node for part in parts for use in part.uses if len(use.node.path) == 1)
        result = _result_of(parts)
        return result if model.variants.is_single else replace(result, open=True)

    def _is_read(self, namesake: Relation, model: _Model) -> bool:
        """A contracted table that the project reads is not one that it builds."""
        assert self._project is not None
        tables = {ref.node for ref in namesake.rest}
        sources = (str(self.names.source(*key)).replace('"', "").replace("`", "") for key in self._project.sources)
        read = {
            each
            for name in sources
            for each in self._contracts.catalog.find(name.split("."), self._contracts.place).tables
        }
        return bool(tables & (model.tables | read))


def _result_of(parts: list[Part]) -> Relation:
    """A macro or a variable that stands for one column here may really give several."""
    if not parts or not parts[-1].statement:
        return UNKNOWN
    result = parts[-1].statement.output
    is_unclear = any(name == CALL or UNKNOWN_PREFIX in name for name, _ in result.columns)
    return replace(result, open=True) if is_unclear else result
