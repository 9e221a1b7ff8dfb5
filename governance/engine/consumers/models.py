"""The models of a dbt project, as tables that other models read: which contracted columns each one passes on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from governance.engine.consumers.queries.contracts import Contracts
from governance.engine.consumers.queries.script import Script, passed_on
from governance.engine.consumers.templates.project import Project
from governance.engine.consumers.templates.rendering import MODELS
from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.usage.catalog import Contracted
from governance.engine.usage.sql.scopes import UNKNOWN, Relation

if TYPE_CHECKING:
    from governance.engine.consumers.templates.names import Names
    from governance.engine.consumers.templates.variants import Variants

_REBUILT = {"view", "table", "ephemeral"}


@dataclass(slots=True)
class _Model:
    variants: Variants | None  # None where it cannot be rendered
    tables: set[Contracted] = field(default_factory=set)  # those that it reads, itself or through other models
    passes_on: Relation | None = None  # None until it has been read


class Models:
    """With no project there are none, and `ref` knows a table only by its name."""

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

    def variants(self, source: str) -> Variants:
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

    def spelled_out(self, code: str) -> str:
        text = self.names.spelled_out(code)
        self.read(re.findall(rf"{MODELS}\.\W?(\w+)", text))
        return text

    def materializations(self, file: Path, variants: Variants) -> set[str]:
        """Empty for what dbt does not build, such as a test."""
        kind = self._project.kind_of(file) if self._project else ""
        if self._project and kind == "model":
            return variants.materialized or {self._project.materialization(file)}
        if kind == "snapshot":
            return {"snapshot"}
        return variants.materialized

    def lookup(self, parts: tuple[str, ...]) -> Relation | None:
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
                self._models[name].variants = self.variants(read_text(file)) if file.suffix == ".sql" else None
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
        namesake = self._contracts.relation(name, certain=True)
        for parent in self._parents(model):
            model.tables |= self._models[parent].tables
        relation, ways = UNKNOWN, set()
        if model.variants:
            ways = self.materializations(self._project.models[name], model.variants)
            relation = self._result(model, is_wanted=bool(namesake.rest))
        if namesake.rest and "ephemeral" not in ways and self._may_be_contracted(namesake, relation, model):
            return self._contracts.relation(name, certain=not relation.open)
        is_rebuilt = ways <= _REBUILT and model.variants and len(model.variants.renderings) == 1
        return passed_on(relation, "" if is_rebuilt else f"It comes through a `*` in {name}. List the columns there.")

    def _result(self, model: _Model, *, is_wanted: bool) -> Relation:
        assert model.variants is not None
        rendering = model.variants.renderings[0]
        if not is_wanted and not self._contracts.named_in(rendering.text, self.lookup):
            return UNKNOWN
        try:
            parts = list(Script(rendering, self._contracts, self.lookup).parts())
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
