"""Each name and each `*` of one statement, as the resolver shows them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace

from sqlglot import exp

from governance.engine.consumers.templates.rendering import OMITTED
from governance.engine.usage.catalog import Contracted
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.sql.findings import Findings, Ref
from governance.engine.usage.sql.scopes import Refs, Relation, Scope


@dataclass(eq=False, slots=True)
class Star:
    """A `*` or, with no node, the way through another statement or model that takes every column."""

    node: exp.Expr | None
    taken: Relation = field(default_factory=Relation)
    given: Relation = field(default_factory=Relation)  # the same columns, marked as having passed through it
    joins_tables: bool = False
    obstacle: str = ""  # why a name that comes through it cannot be changed


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Passed(Contracted):
    """A contracted field or table, as seen through one or more stars. To the resolver it is any other."""

    unmarked: Contracted
    stars: tuple[Star, ...]  # from the table outwards


def unmarked(node: Contracted) -> Contracted:
    return node.unmarked if isinstance(node, Passed) else node


def stars_of(node: Contracted) -> tuple[Star, ...]:
    return node.stars if isinstance(node, Passed) else ()


def passed_through(relation: Relation, stars: Callable[[Contracted], tuple[Star, ...]]) -> Relation:
    def marked(refs: Refs) -> Refs:
        return tuple(ref._replace(node=_passed(ref.node, stars(ref.node))) for ref in refs)

    columns = [(name, marked(refs)) for name, refs in relation.columns]
    return replace(relation, columns=columns, rest=marked(relation.rest))


def _passed(node: Contracted, stars: tuple[Star, ...]) -> Passed:
    own = {each.name: getattr(node, each.name) for each in fields(Contracted)}
    return Passed(**own, unmarked=unmarked(node), stars=stars)


@dataclass(eq=False, slots=True)
class Reference:
    """A column's name, in an expression or in USING."""

    node: exp.Expr
    identifier: exp.Expr
    name: str
    is_qualified: bool
    refs: Refs  # the contracted fields that it reads, which may lie inside the column
    scope: Scope
    levels: list[list[Relation]]  # where it is looked for, from the inside outwards
    is_output: bool  # it is a sort key, and means a column of the query's own result

    @property
    def holders(self) -> list[Relation]:
        """The innermost relations that are known to have it."""
        for level in () if self.is_output else self.levels:
            if found := [each for each in level if each.find(self.name) is not None]:
                return found
        return []

    @property
    def columns(self) -> Refs:
        return tuple(ref for holder in self.holders for ref in holder.find(self.name) or ())

    @property
    def is_in_using(self) -> bool:
        return self.node.arg_key == "using"

    @property
    def is_sort_key(self) -> bool:
        """It is the whole of a key in a query's ORDER BY or DISTINCT ON."""
        return _is_sort_key(self.node)

    @property
    def aliases(self) -> dict[str, exp.Expr]:
        """What its query's other columns are called, with their expressions."""
        select = self.node.parent_select
        items = [each for each in (select.expressions if select else ()) if isinstance(each, exp.Alias)]
        return {each.alias.lower(): each.this for each in items if not is_inside(self.node, each)}


def is_inside(node: exp.Expr | None, ancestor: exp.Expr) -> bool:
    while node is not None and node is not ancestor:
        node = node.parent
    return node is ancestor


def _is_sort_key(node: exp.Expr) -> bool:
    parent = node.parent
    while isinstance(parent, exp.Paren | exp.Tuple):
        parent = parent.parent
    if isinstance(parent, exp.Distinct):
        return isinstance(parent.parent, exp.Select)
    return isinstance(parent, exp.Ordered) and isinstance(parent.parent and parent.parent.parent, exp.Select)


def naming_column(item: exp.Expr, dialect: str) -> exp.Expr | None:
    """The identifier after which the database names a selected expression."""
    wrappers: tuple[type[exp.Expr], ...] = (exp.Paren,)
    if dialect in ("postgres", "redshift"):
        wrappers = (exp.Paren, exp.Cast, exp.Collate, exp.Bracket, exp.Case)
    while isinstance(item, wrappers):
        item = item.args.get("default" if isinstance(item, exp.Case) else "this") or exp.Null()
    if isinstance(item, exp.Alias):
        return item.args.get("alias")
    return item.this if isinstance(item, exp.Column) else None


class Recorder(Findings):
    """The resolver's watcher. It takes its findings too, to tell which reads no name or `*` accounts for."""

    def __init__(self, name: Callable[[exp.Expr], str], dialect: str) -> None:
        super().__init__()
        self._name, self._dialect = name, dialect
        self.references: dict[int, Reference] = {}  # by the id of the node
        self.stars: list[Star] = []
        self._balance: Counter[tuple[Contracted, Evidence]] = Counter()

    def add(self, node: Contracted, evidence: Evidence) -> None:
        super().add(node, evidence)
        self._balance[node, evidence] += 1

    def suspect(self, nodes: Iterable[Contracted]) -> None:
        for node in nodes:
            self.add(node, Evidence.POSSIBLE)

    @property
    def unnamed_reads(self) -> list[tuple[Contracted, Evidence]]:
        """Those of a whole row, a NATURAL join, a pivot and the like."""
        return [read for read, count in self._balance.items() if count > 0]

    def _account_for(self, refs: Iterable[Ref], evidence: Evidence) -> None:
        for ref in refs:
            self._balance[ref.node, evidence if ref.certain else Evidence.POSSIBLE] -= 1

    def named(self, node: exp.Expr, refs: Refs, scope: Scope) -> None:
        self._account_for(refs, Evidence.NAMED)
        parts: Sequence[exp.Expr] = node.parts if isinstance(node, exp.Column) else [node]
        names = [self._name(part) for part in parts]
        if names[0].startswith(OMITTED):
            return
        position, levels = 0, [list(each.relations) for each in scope.outwards() if each.relations]
        for size in range(min(len(names) - 1, 3), 0, -1):
            if relation := scope.relation(names[size - 1], names[size - 2] if size > 1 else ""):
                position, levels = size, [[relation]]
                break
        if node.arg_key == "using":
            levels = levels[:1]
        is_output = len(names) == 1 and not refs and _is_sort_key(node) and names[0] in self._outputs(node)
        found = Reference(node, parts[position], names[position], position > 0, refs, scope, levels, is_output)
        self.references[id(node)] = found

    def _outputs(self, node: exp.Expr) -> set[str]:
        select = node.parent_select
        names = [naming_column(each, self._dialect) for each in (select.expressions if select else ())]
        return {self._name(each) for each in names if each}

    def starred(self, node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
        self._account_for(relation.row(), Evidence.STAR)
        options = (node.find(exp.Star) or node).args
        omitted = {each.name.lower().removeprefix(OMITTED) for each in options.get("except_") or ()}
        kept = replace(relation, columns=[each for each in relation.columns if each[0].lower() not in omitted])
        star = Star(node, kept, joins_tables=isinstance(node, exp.Star) and len(scope.relations) > 1)
        if any(value for key, value in options.items() if key != "except_"):
            star.obstacle = "It comes through a `*` that renames or replaces columns."
        elif _is_in_set_operation(node.parent):
            star.obstacle = "It comes through a `*` in a UNION, whose columns go by position."
        star.given = passed_through(kept, lambda each: (*stars_of(each), star))
        self.stars.append(star)
        if isinstance(node.parent, exp.Select) and isinstance(node.parent.parent, exp.Exists):
            self._account_for(star.given.row(), Evidence.STAR)
        return star.given


def _is_in_set_operation(select: exp.Expr | None) -> bool:
    parent = select and select.parent
    while isinstance(parent, exp.Subquery):
        parent = parent.parent
    return isinstance(parent, exp.SetOperation)
