"""The fix of one file. A statement moves off a field wholly or not at all, and a dbt model counts as one statement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from governance.engine.consumers.endings import Ending, Endings
from governance.engine.consumers.findings import Hit, hits_in
from governance.engine.consumers.fixes import stars
from governance.engine.consumers.fixes.edits import MADE_BY_JINJA, Edit, Unfixable, applied
from governance.engine.consumers.fixes.obstacles import MAY_BE_ANOTHERS, obstacle_to
from governance.engine.consumers.fixes.renames import edits_for
from governance.engine.consumers.fixes.verifying import means_the_same
from governance.engine.consumers.queries.references import Reference, Star, stars_of
from governance.engine.consumers.queries.statement import Statement
from governance.engine.consumers.queries.uses import needed_through_stars
from governance.engine.consumers.reading import Reading
from governance.engine.consumers.templates.rendering import Span
from governance.engine.errors import InputError
from governance.engine.usage.evidence import Evidence

Reader = Callable[[str], Reading]
_Group = tuple[int, Ending]  # a statement's number, and what it moves off

_NOT_CONFIRMED = "The changed query could not be shown to mean the same."


@dataclass(slots=True)
class Fix:
    hits: list[Hit]
    after: Reading
    steps: list[list[Edit]] = field(default_factory=list)  # each is made to the text that the one before gives
    obstacles: dict[Hit, str] = field(default_factory=dict)  # for every hit that it leaves


def plan(reading: Reading, endings: Endings, read: Reader) -> Fix:
    """`read` reads the same file again, with another text."""
    fix = Fix(list(hits_in(reading, endings)), reading)
    renaming = _Renaming(reading, fix, read)
    renaming.make()
    _Listing(fix, endings, read, renaming.stars).make()
    return fix


class _Renaming:
    def __init__(self, reading: Reading, fix: Fix, read: Reader) -> None:
        self._reading, self._fix, self._read = reading, fix, read
        self._groups: dict[_Group, list[Hit]] = defaultdict(list)
        # Those that a renamed reference comes through, as `_numbered` has them.
        self.stars: set[tuple[int, int]] = set()
        for hit in fix.hits:
            if _is_all_that_a_subquery_selects(hit):
                fix.obstacles[hit] = hit.ending.obstacle or MAY_BE_ANOTHERS
            elif hit.evidence is not Evidence.STAR and not hit.is_alias_list:
                self._groups[0 if reading.is_template else hit.part, hit.ending].append(hit)
            elif not hit.use.star:
                fix.obstacles[hit] = hit.use.obstacle or hit.ending.obstacle

    def make(self) -> None:
        for group in list(self._groups):
            try:
                self._check(group)
            except Unfixable as reason:
                self._leave(group, str(reason))
        while self._groups:
            failed = self._try()
            if not failed:
                return
            for group in [each for each in self._groups if each[0] in failed or self._reading.is_template]:
                self._leave(group, _NOT_CONFIRMED)

    def _leave(self, group: _Group, reason: str) -> None:
        for hit in self._groups.pop(group):
            self._fix.obstacles[hit] = hit.ending.obstacle or hit.use.obstacle or reason

    def _check(self, group: _Group) -> None:
        hits = self._groups[group]
        for hit in hits:
            if obstacle := obstacle_to(hit.use, hit.ending, self._reading.parts[hit.part].statement):
                is_own = hit.ending.obstacle or len({each.line for each in hits}) == 1
                raise Unfixable(obstacle if is_own else f"Line {hit.line}: {obstacle}")
        if self._reading.has_gaps:
            raise Unfixable("A branch of the Jinja could not be read, and may give the name another meaning.")
        edits = list(self._edits(hits))
        source = self._reading.source
        if any(
            source.startswith("{{", each.end) or source.endswith("}}", 0, each.start)
            for each in edits
            if each.start < each.end
        ):
            raise Unfixable(MADE_BY_JINJA)
        applied(source, edits)

    def _edits(self, hits: list[Hit]) -> Iterator[Edit]:
        for number, moves in _moves(hits).items():
            statement = self._reading.parts[number].statement
            assert statement is not None
            yield from edits_for(statement, moves)

    def _try(self) -> set[int]:
        """Make every rename that is left. Gives the statements for which that went wrong."""
        hits = [hit for each in self._groups.values() for hit in each]
        try:
            moves, edits = _moves(hits), list(self._edits(hits))
            text, added = applied(self._reading.source, edits)
            after = self._read(text)
        except (Unfixable, InputError):
            return {number for number, _ in self._groups}
        if failed := _differing(self._reading, after, moves, added):
            return failed if failed & moves.keys() else {number for number, _ in self._groups}
        for number, renamed in moves.items():
            used = {star for each in renamed for ref in each.columns for star in stars_of(ref.node)}
            self.stars.update(key for key, _, star in _numbered(self._reading) if key[0] == number and star in used)
        self._fix.steps.append(edits)
        self._fix.after = after
        return set()


def _is_all_that_a_subquery_selects(hit: Hit) -> bool:
    """In `IN (SELECT user_id FROM people)` the name is most likely that table's, so the rest need not wait for it."""
    reference = hit.use.reference
    if hit.evidence is not Evidence.POSSIBLE or not reference or reference.is_qualified:
        return False
    item = reference.node.parent if isinstance(reference.node.parent, exp.AggFunc) else reference.node
    select = item.parent
    if not isinstance(select, exp.Select) or len(select.expressions) != 1 or not select.find_ancestor(exp.Where):
        return False
    return not any(each.rest or each.row() for each in reference.levels[0])


def _moves(hits: list[Hit]) -> dict[int, dict[Reference, Ending]]:
    """For each statement, the references to rename."""
    moves: dict[int, dict[Reference, Ending]] = defaultdict(dict)
    for hit in hits:
        assert hit.use.reference is not None
        other = moves[hit.part].setdefault(hit.use.reference, hit.ending)
        if (other.new_column, other.path[:1]) != (hit.ending.new_column, hit.ending.path[:1]):
            raise Unfixable("The name stands for the fields of several tables.")
    return moves


def _differing(
    old: Reading, new: Reading, moves: Mapping[int, Mapping[Reference, Ending]], added: list[Span]
) -> set[int]:
    if len(old.parts) != len(new.parts):
        return set(range(len(old.parts)))
    pairs = enumerate(zip(old.parts, new.parts, strict=True))
    return {
        n for n, (one, other) in pairs if not means_the_same(one.statement, other.statement, moves.get(n, {}), added)
    }


def _numbered(reading: Reading) -> Iterator[tuple[tuple[int, int], Statement, Star]]:
    """Each star, by its statement's number and its own. A rename changes neither."""
    for number, part in enumerate(reading.parts):
        for position, star in enumerate(part.statement.stars if part.statement else ()):
            assert part.statement is not None
            yield (number, position), part.statement, star


class _Listing:
    """Works on the text in which the names are already changed."""

    def __init__(self, fix: Fix, endings: Endings, read: Reader, renamed_through: set[tuple[int, int]]) -> None:
        self._fix, self._reading, self._endings, self._read = fix, fix.after, endings, read
        self._bound = {hit: hit.star_number for hit in fix.hits if hit.use.star}
        # A model that is built as a table is not tied to the field, but its log would go on showing a read of it.
        self._wanted = {*self._bound.values(), *(renamed_through if self._reading.is_model else ())}

    def make(self) -> None:
        lists, reasons = {}, {}
        for key, statement, star in _numbered(self._reading):
            try:
                if key in self._wanted and (columns := self._columns(statement, star)) is not None:
                    lists[key] = (stars.place_of(star, statement), columns)
            except Unfixable as reason:
                reasons[key] = str(reason)
        if lists and not self._write(dict(lists.values())):
            reasons |= dict.fromkeys(lists, _NOT_CONFIRMED)
        for hit, key in self._bound.items():
            if key in reasons:
                self._fix.obstacles[hit] = reasons[key]
            elif key not in lists or hit.use.node.stored_name in lists[key][1]:
                self._fix.obstacles[hit] = hit.ending.obstacle or "This `*` must give it for as long as it is used."

    def _columns(self, statement: Statement, star: Star) -> dict[str, str] | None:
        """What the star must give, in every text that Jinja may make of it. None where a list would free nothing."""
        if any(stars_of(ref.node) for ref in star.taken.row()):
            return None
        if self._reading.has_gaps:
            raise Unfixable(
                "This `*` ties the view to it, and a branch of the Jinja could not be read. List its columns."
            )
        place = stars.place_of(star, statement)
        columns: dict[str, str] = {}
        for _, other, twin in _numbered(self._reading):
            if twin is star or (self._reading.is_template and _lies_at(twin, other, place)):
                if any(each is twin for each, _ in needed_through_stars(other)):
                    raise Unfixable("This `*` ties the view to it, and the query uses all that it gives.")
                columns |= stars.columns_in_use(twin, other)
        unused = [ref.node for name, refs in star.taken.columns if name not in columns for ref in refs]
        return columns if any(map(self._endings.of_field, unused)) else None

    def _write(self, lists: Mapping[Span, Mapping[str, str]]) -> bool:
        edits = [stars.listing(place, columns, self._reading.source) for place, columns in lists.items()]
        try:
            text, added = applied(self._reading.source, edits)
            after = self._read(text)
        except (Unfixable, InputError):
            return False
        if _differing(self._reading, after, {}, added):
            return False
        self._fix.steps.append(edits)
        self._fix.after = after
        return True


def _lies_at(star: Star, statement: Statement, place: Span) -> bool:
    try:
        return stars.place_of(star, statement) == place
    except Unfixable:
        return False
