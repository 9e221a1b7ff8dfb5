"""`USING (user_id)` needs one name on both sides, so it becomes `ON o.account_id = c.user_id`."""

import re
from collections.abc import Mapping

from sqlglot import exp

from governance.engine.consumers import spelling
from governance.engine.consumers.endings import Ending
from governance.engine.consumers.fixes.edits import Edit, Unfixable, in_case_of, in_file, qualifier, span_of, written
from governance.engine.consumers.queries.references import Reference, is_inside, unmarked
from governance.engine.consumers.queries.statement import Statement
from governance.engine.consumers.templates.rendering import Span
from governance.engine.usage.sql.scopes import Relation

_TOO_HARD = "The query joins on it by USING, and {}. Write the join with ON."


class Joins:
    def __init__(self, statement: Statement, moves: Mapping[Reference, Ending]) -> None:
        self._statement, self._moves = statement, moves
        self._lists: dict[int, list[Reference]] = {}  # the names of each USING, in order, by the id of its join
        for reference in statement.references:
            if reference.is_in_using:
                self._lists.setdefault(id(reference.node.parent), []).append(reference)
        self._changed = [names for names in self._lists.values() if any(each in moves for each in names)]
        self._merged: dict[tuple[int, str], list[Reference]] = {}  # by the id of the query, and the name
        self._owners: dict[tuple[int, str], Relation] = {}  # whose value the merged column has
        self.edits = [self._edit(names) for names in self._changed]

    def owner_of(self, reference: Reference) -> Relation | None:
        """For a bare name that stood for a column which USING had merged, the table to put before it."""
        if reference.is_qualified or reference.is_output:
            return None
        for key, names in self._merged.items():
            select = _join(names[0]).parent
            if key[1] != reference.name or select is None or not is_inside(reference.node, select):
                continue
            joined = [each for name in names for each in name.levels[0]]
            seen = [level for level in reference.levels if any(one is other for one in level for other in joined)]
            inner = reference.levels[: next((i for i, each in enumerate(reference.levels) if each in seen[:1]), 0)]
            if not seen or any(each.find(reference.name) is not None for level in inner for each in level):
                continue
            if any(each.open for level in inner for each in level):
                raise Unfixable(_TOO_HARD.format(f"a subquery's {reference.name} may be the joined column"))
            side = _join(names[-1]).side
            if side == "FULL" or (side == "RIGHT" and reference.node.find_ancestor(exp.Join)):
                raise Unfixable(_TOO_HARD.format("takes the column from either side of an outer join"))
            return self._owners[key]
        return None

    def moves_on(self, relation: Relation, reference: Reference) -> bool:
        """Whether that relation's column of this name is the field that is replaced."""
        ending = self._moves.get(reference)
        nodes = [unmarked(ref.node) for ref in relation.find(reference.name) or ()]
        return any(ending and (each.contract, each.text) == (ending.contract, ending.field) for each in nodes)

    def _edit(self, names: list[Reference]) -> Edit:
        join, sql = _join(names[0]), self._statement.sql
        self._require_plain(join, names)
        first, last = span_of(names[0].identifier, self._statement), span_of(names[-1].identifier, self._statement)
        keyword = re.compile(r"(?i)\b(USING)\s*\(\s*\Z").search(sql.mask, 0, first.start)
        if not keyword:
            raise Unfixable(_TOO_HARD.format("its place cannot be told"))
        span = Span(keyword.start(), sql.mask.index(")", last.end) + 1)
        start = self._statement.offset + span.start
        if not self._statement.rendering.text.startswith(sql.text[slice(*span)], start):
            raise Unfixable(_TOO_HARD.format("has a comment inside that"))
        condition = f" {in_case_of(keyword[1], 'and')} ".join(map(self._equality, names))
        return Edit(*in_file(span, self._statement), f"{in_case_of(keyword[1], 'on')} {condition}", adds_names=True)

    def _require_plain(self, join: exp.Join, names: list[Reference]) -> None:
        select = join.parent
        if not isinstance(select, exp.Select) or join.this.find(exp.Join, exp.Select).__class__ is exp.Join:
            raise Unfixable(_TOO_HARD.format("the join is in brackets"))
        if any(isinstance(each, exp.Star) for each in select.expressions):
            raise Unfixable(_TOO_HARD.format("`*` would then give the column twice"))
        own = {each.name for each in names}
        for other in select.args["joins"]:
            listed = self._lists.get(id(other), [])
            if other.method or (listed not in self._changed and own & {each.name for each in listed}):
                raise Unfixable(_TOO_HARD.format("another join depends on the merged column"))

    def _equality(self, name: Reference) -> str:
        *before, right = name.levels[0]
        key = (id(_join(name).parent), name.name)
        earlier = [each for each in self._merged.get(key, []) if each.levels[0][0] is before[0]]
        if len(earlier) != len(self._merged.get(key, [])) or any(
            _join(each).side in ("RIGHT", "FULL") for each in earlier
        ):
            raise Unfixable(_TOO_HARD.format("another join depends on the merged column"))
        known = [each for each in before if each.find(name.name) is not None]
        candidates = [self._owners[key]] if earlier else known or before
        if len(candidates) != 1 or (name in self._moves and self._moves[name].gone):
            raise Unfixable(_TOO_HARD.format("it cannot be told which table has the column"))
        self._owners[key] = right if _join(name).side == "RIGHT" else candidates[0]
        self._merged[key] = [*earlier, name]
        return f"{self._column(candidates[0], name)} = {self._column(right, name)}"

    def _column(self, relation: Relation, name: Reference) -> str:
        text = written(name.identifier, self._statement)
        if self.moves_on(relation, name):
            ending = self._moves[name]
            text = spelling.in_style_of(text, ending.column, ending.new_column, self._statement.dialect)
        return f"{qualifier(relation, name.scope, self._statement)}.{text}"


def _join(name: Reference) -> exp.Join:
    assert isinstance(name.node.parent, exp.Join)
    return name.node.parent
