"""The SQL texts that a template may give: enough of them that each of its branches is in one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from governance.engine.consumers.templates import known_macros
from governance.engine.consumers.templates.limits import MAX_SIZE, TooMuch
from governance.engine.consumers.templates.names import Effects, Names, names_in
from governance.engine.consumers.templates.rendering import Rendering, copied_from, made_at
from governance.engine.consumers.templates.sandbox import Returned
from governance.engine.errors import InputError

MAX_VARIANTS = 32
_HOOKS = ("pre_hook", "post_hook", "pre-hook", "post-hook", "sql_header")

Answers = dict[int, bool]  # for each `if`, by its number


@dataclass(slots=True)
class Variants:
    renderings: list[Rendering] = field(default_factory=list)
    forced: list[Rendering] = field(default_factory=list)  # with a branch that no known setting takes
    side_queries: list[Rendering] = field(default_factory=list)  # hooks, and what it runs while it is rendered
    has_gaps: bool = False  # a branch is in none of them
    handed: list[str] = field(default_factory=list)  # the arguments of the macros that could not be run
    materialized: set[str] = field(default_factory=set)
    refs: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    macro_files: set[Path] = field(default_factory=set)

    @property
    def is_single(self) -> bool:
        return len(self.renderings) == 1 and not self.forced and not self.has_gaps


def variants_of(source: str, names: Names) -> Variants:
    try:
        return _Template(source, names).variants()
    except TemplateSyntaxError as error:
        raise InputError(f"Its Jinja is not valid: {error.message}", line=error.lineno) from error
    except (TooMuch, MemoryError, RecursionError):
        raise InputError("Its Jinja loops for too long, or gives too much text.") from None
    except (Exception, Returned) as error:  # A template can fail in any way that Python can.
        raise InputError(f"Its Jinja cannot be run without dbt: {str(error)[:200]}.") from error


class _Template:
    def __init__(self, source: str, names: Names) -> None:
        self._source, self._names, self._sandbox = source, names, names.sandbox
        self._found = Variants()
        self._offsets, self._strings = self._places()
        self._needs: dict[int, Answers] = {}  # what leads into each branch, by its number
        self._answers: Answers = {}
        self._taken: set[int] = set()
        self._texts: dict[int, str] = {}  # those of the file's own that no rendering has given yet
        tree = self._sandbox.parse(source)
        self._values = names.values(names_in(tree)) | {"_branch": self._branch}
        self._mark_arguments(tree)
        self._mark(tree, {})
        self._template = self._sandbox.compiled(tree)

    def variants(self) -> Variants:
        found = self._found
        self._render(found.renderings, {}, assumed=True)
        self._render(found.renderings, {}, assumed=False)
        forced, with_new_tables = [], []
        for branch, answers in self._needs.items():
            if branch not in self._taken:
                tables = len(found.sources), len(found.refs)
                self._force(answers)
                forced.append(answers)
                if tables != (len(found.sources), len(found.refs)):
                    with_new_tables.append(answers)
        # One branch may name a column of the table that another brings in.
        for one, other in product(with_new_tables, forced):
            if one is not other and one | other == other | one:
                self._force(one | other)
        found.has_gaps |= any(map(str.strip, self._texts.values())) or len(found.forced) == MAX_VARIANTS
        return found

    def _force(self, answers: Answers) -> None:
        if len(self._found.forced) < MAX_VARIANTS:
            try:
                self._render(self._found.forced, answers, assumed=True)
            except Exception:  # The branch may use what only its own condition makes sure of.
                self._found.has_gaps = True

    def _render(self, into: list[Rendering], answers: Answers, *, assumed: bool) -> None:
        found, self._answers = self._found, answers
        self._names.effects = effects = Effects()
        self._sandbox.restart(assumed=assumed)
        marked = self._output()
        queries = [self._at_line_of(r"run_query|statement|get_column_values") + each for each in effects.queries]
        hooks = [self._hook(each) for name in _HOOKS for each in _listed(effects.config.get(name))]
        for text, known in ((marked, into), *((each, found.side_queries) for each in (*queries, *hooks))):
            rendering = Rendering.of_marked(text, self._source)
            if rendering not in (*known, *found.renderings):
                known.append(rendering)
            for offset in rendering.copied:
                self._texts.pop(offset, None)
        found.handed += self._sandbox.handed
        found.materialized.update(map(str, _listed(effects.config.get("materialized"))))
        found.refs |= effects.refs
        found.sources |= effects.sources
        found.macro_files |= effects.macro_files

    def _output(self) -> str:
        parts, size = [], 0
        for part in self._template.generate(self._values):
            parts.append(part)
            size += len(part)
            if size > MAX_SIZE:
                raise TooMuch
        return "".join(parts)

    def _hook(self, hook: Any) -> str:
        """dbt renders a hook's text once more."""
        tree = self._sandbox.parse(str(hook.get("sql", "") if isinstance(hook, dict) else hook))
        return self._at_line_of("hook") + self._sandbox.compiled(tree).render(self._names.values(names_in(tree)))

    def _at_line_of(self, pattern: str) -> str:
        found = re.search(pattern, self._source)
        return made_at(self._source.count("\n", 0, found.start() if found else 0) + 1)

    def _branch(self, number: int, condition: Any) -> bool:
        answer = self._answers.get(number, bool(condition))
        self._taken.add(2 * number + answer)
        return answer

    def _places(self) -> tuple[Iterator[int], dict[tuple[int, str], list[int]]]:
        """Where each run of plain text starts; and each string, by its line and text. Jinja's tree has no offsets."""
        position, texts, strings = 0, [], defaultdict(list)
        for line, kind, value in self._sandbox.lex(self._source):
            position = self._source.index(value, position)
            if kind == "data" and value:
                texts.append(position)
            elif kind == "string":
                strings[line, value[1:-1]].append(position + 1)
            position += len(value)
        return iter(texts), strings

    def _mark_arguments(self, tree: nodes.Template) -> None:
        """In `dbt_utils.generate_surrogate_key(['id', 'user_id'])`, the strings are SQL of the file's own."""
        for call in filter(_takes_values, tree.find_all(nodes.Call)):
            for argument in (*call.args, *(each.value for each in call.kwargs)):
                for item in argument.items if isinstance(argument, nodes.List) else [argument]:
                    if isinstance(item, nodes.Const) and len(places := self._strings[item.lineno, item.value]) == 1:
                        item.value = f"{copied_from(places[0])}{item.value}{made_at(item.lineno)}"

    def _mark(self, node: nodes.Node, answers: Answers) -> None:
        """Make the template say where each part of its output comes from, and ask before it takes a branch."""
        if isinstance(node, nodes.Output):
            node.nodes = [part for each in node.nodes for part in (nodes.TemplateData(self._origin(each)), each)]
        elif isinstance(node, nodes.If):
            for branch in (node, *node.elif_):
                number = len(self._needs) // 2
                call = nodes.Call(nodes.Name("_branch", "load"), [nodes.Const(number), branch.test], [], None, None)
                branch.test = call.set_lineno(branch.lineno)
                self._needs[2 * number + 1] = taken = answers | {number: True}
                self._needs[2 * number] = answers = answers | {number: False}
                for child in branch.body:
                    self._mark(child, taken)
            for child in node.else_:
                self._mark(child, answers)
            if not node.else_:
                self._taken.add(2 * number)
        else:
            for child in node.iter_child_nodes():
                self._mark(child, answers)

    def _origin(self, node: nodes.Expr) -> str:
        if not isinstance(node, nodes.TemplateData):
            return made_at(node.lineno)
        offset = next(self._offsets)
        self._texts[offset] = node.data
        return copied_from(offset)


def _takes_values(call: nodes.Call) -> bool:
    macro = call.node
    if not isinstance(macro, nodes.Getattr) or not isinstance(macro.node, nodes.Name):
        return False
    return macro.node.name in known_macros.PACKAGES and macro.attr in known_macros.OF_VALUES


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
