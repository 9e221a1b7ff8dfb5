"""An order in which to read the statements of scripts, so that a table's columns are known before it is read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.lineage.steps import Act, Step
from governance.engine.usage.schema.objects import TEMPORARY, may_be
from governance.engine.usage.sql import accesses


class Located(NamedTuple):
    file: str
    line: int | None
    step: Step


def in_order(steps: Sequence[Located]) -> list[Located]:
    """What one file does to one table keeps its order. A cycle is cut where it is met."""
    steps = _made_before_filled(steps)
    needs = _needs(steps)
    ordered, met = [], set[int]()
    for first in range(len(steps)):
        path = [] if first in met else [(first, iter(needs[first]))]
        met.add(first)
        while path:
            number, waiting = path[-1]
            needed = next((each for each in waiting if each not in met), None)
            if needed is None:
                ordered.append(steps[number])
                path.pop()
            else:
                met.add(needed)
                path.append((needed, iter(needs[needed])))
    return ordered


def _made_before_filled(steps: Sequence[Located]) -> list[Located]:
    """A CREATE that follows an INSERT, with no DROP between them, cannot have been meant to run after it."""
    filled: dict[tuple[str, Location], int | None] = {}  # where a file first fills a table that it has not yet made
    places: list[float] = []
    for number, (file, _, step) in enumerate(steps):
        first = filled.get((file, step.table))
        is_made = step.act in (Act.BUILD, Act.DECLARE) and not step.replaces
        places.append(first - 0.5 if is_made and first is not None else number)
        if step.act is Act.QUERY:
            for table in accesses.tables_written(step.sql):
                filled.setdefault((file, table), number)
        else:
            filled[file, step.table] = None
    return [steps[number] for number in sorted(range(len(steps)), key=places.__getitem__)]


def _needs(steps: Sequence[Located]) -> list[list[int]]:
    """For each step, those that must come before it."""
    makers: defaultdict[str, list[tuple[Location, int]]] = defaultdict(list)
    routines: defaultdict[str, list[int]] = defaultdict(list)
    for number, (_, _, step) in enumerate(steps):
        if step.act is Act.ROUTINE:
            routines[step.table.name].append(number)
        elif step.act in (Act.BUILD, Act.DECLARE, Act.RESHAPE, Act.RENAME) and step.table.schema != TEMPORARY:
            made = step.other if step.act is Act.RENAME and step.other.name else step.table
            makers[made.name].append((made, number))
    changed: defaultdict[tuple[str, str], list[tuple[Location, int]]] = defaultdict(list)  # by file and name
    readers: defaultdict[tuple[str, str], list[int]] = defaultdict(list)  # since the file last changed the table
    needs = []
    for number, (file, _, step) in enumerate(steps):
        written, read = _tables(step)
        needed = []
        if routines:
            needed += [each for name in sorted(step.routines) for each in routines.get(name, ())]
        for table in (*written, *read):
            if earlier := next(_about(table, changed[file, table.name]), None):
                needed.append(earlier[1])
                needed += readers.pop((file, table.name), ()) if table in written else ()
                readers[file, table.name].append(number)
            if not earlier and (table in read or step.act is not Act.BUILD):
                needed += [
                    maker
                    for _, maker in _about(table, makers[table.name])
                    if table in read or steps[maker].file != file
                ]
        for table in written:
            changed[file, table.name].append((table, number))
        needs.append(needed)
    return needs


def _about(table: Location, among: list[tuple[Location, int]]) -> Iterator[tuple[Location, int]]:
    """The latest first."""
    return (each for each in reversed(among) if may_be(each[0], table) or each[0].schema == TEMPORARY)


def _tables(step: Step) -> tuple[list[Location], list[Location]]:
    """Those that it changes, and those that it reads."""
    if step.act is Act.ROUTINE:
        return [], []
    if step.act in (Act.BUILD, Act.QUERY, Act.UNCLEAR):
        written = [step.table] * bool(step.table.name) + accesses.tables_written(step.sql)
        return written, sorted(accesses.names_read(step.sql).tables)
    others = [step.other] * bool(step.other.name)
    return ([step.table], others) if step.act is Act.DECLARE else ([step.table, *others], [])
