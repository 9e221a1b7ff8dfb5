"""Names in expressions, where any table's columns count and many are not known."""

from collections.abc import Callable, Iterable

from sqlglot import exp

from governance.engine.usage.results import Evidence
from governance.engine.usage.sql.expressions import Expressions
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.flows.flow import Flow, among, one_of, uncertain, unknown_columns
from governance.engine.usage.sql.scopes import Refs, Relation, Scope


class FlowExpressions(Expressions):
    def __init__(self, dialect: str, flow: Flow, subquery: Callable[[exp.Expr, Scope], Relation]) -> None:
        super().__init__(dialect, flow, subquery, None)
        self.flow = flow

    def value(self, node: object, scope: Scope) -> Refs:
        """What stands for an expression. A column that is passed on as it is keeps its nested fields."""
        with self.flow.gathering() as made:
            self.visit(node, scope)
        if isinstance(node.this if isinstance(node, exp.Alias) else node, exp.Column):
            return tuple(Ref(each.node, each.certain) for each in made.inputs)
        return (Ref(made),)

    def _step(self, node: exp.Expr, scope: Scope) -> Iterable[object]:
        if isinstance(node, exp.Window):
            with self.flow.deciding_rows():
                self.visit([value for key, value in node.args.items() if key != "this"], scope)
            return [node.this]
        if isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            self._subquery(node.this, scope)  # What it selects is not used.
            return ()
        if isinstance(node, exp.Anonymous) and self.dialect == "mysql" and node.name.lower() == "values":
            return [exp.column(each.name, "excluded") for each in node.expressions]
        return super()._step(node, scope)

    def _unlisted(self, relation: Relation, name: str) -> Refs:
        return super()._unlisted(relation, name) or column_of(relation, name)

    def _unqualified(self, names: list[str], steps: list[str], scope: Scope) -> tuple[Refs, list[str]]:
        table = scope.relation(names[-1], names[-2] if len(names) > 1 else "")
        if table and not table.open:
            return super()._unqualified(names, steps, scope)
        if table and scope.column(names[0]) is None:  # It is the whole row, unless the table has such a column.
            self.flow.read(table.row() if table.item else uncertain(table.row()), Evidence.STAR)
        return _column(scope, names[0]), [*names[1:], *steps]


def column_of(relation: Relation, name: str) -> Refs:
    if (refs := relation.find(name)) is not None:
        return refs
    return one_of(among(unknown_columns(relation) or [(ref,) for ref in relation.rest], name))


def _column(scope: Scope, name: str) -> Refs:
    """A known column comes first, then an output column, then one of a table whose columns are not known."""
    levels = [each for each in scope.outwards() if each.relations or each.aliases]
    guessed: Refs = ()
    for level in levels:
        known = [each.find(name) for each in level.relations if name.lower() not in each.hidden]
        if any(refs is not None for refs in known):
            found = tuple(ref for refs in known for ref in refs or ())
            return uncertain((*guessed, *found)) if guessed else found
        stars = [refs for each in level.relations for refs in unknown_columns(each)]
        options = one_of(among(stars, name))
        if options:  # What is known of the other tables may be out of date.
            listed = [(ref,) for each in level.relations if not each.open for ref in each.rest]
            options += uncertain(one_of(among(listed, name)))
        if level.aliases and name in level.aliases and not guessed:
            return (*level.aliases[name], *uncertain(options))
        guessed += uncertain(options) if guessed else options
    if guessed or not levels:
        return guessed
    # No table is known to have it, so what is known of one of them is out of date.
    return one_of(among([(ref,) for each in levels[0].relations for ref in each.rest], name))
