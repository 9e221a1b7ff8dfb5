"""The lineage that the logs of one scan show together. They may come in any order, and a run may span two."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.edges import Lineage
from governance.engine.usage.lineage.history import History
from governance.engine.usage.lineage.ledger import Run
from governance.engine.usage.lineage.steps import Act, Step, steps_in
from governance.engine.usage.results import DailyReads
from governance.engine.usage.schema.objects import TEMPORARY
from governance.engine.usage.sql.ddl.journal import Ran
from governance.engine.usage.sql.flows.derived import Derived
from governance.engine.usage.sql.sqltext import Sql
from governance.engine.usage.sql.verbs import verb_of


def lineage_of(statements: Iterable[Ran], notes: Iterable[DailyReads], derived: Derived) -> Lineage:
    @lru_cache(maxsize=10_000)
    def steps_of(sql: Sql, place: Place) -> list[Step]:
        called = sorted(derived.writers_called(verb_of(sql), sql))
        return [*steps_in(sql, place), *(Step(Act.CALL, sql, place, Location("", "", name)) for name in called)]

    taken = [(ran, step) for ran in statements for step in steps_of(ran.write.sql, ran.write.place)]
    # A database's counts of its statements are all of one instant, and a table is made before it is read.
    taken.sort(key=lambda each: (each[0].at, each[0].is_counted and each[1].act not in (Act.DECLARE, Act.BUILD)))
    history = History(derived.tables)
    for ran, step in taken:
        history.take(step if ran.is_sure else replace(step, is_sure=False), Run(ran.at, ran.session, ran.reader))
    builds = history.builds()
    derived.tables.temporary = {}
    names = derived.known_names | {build.table.name for build in builds if build.edges}
    temporary = {step.table.name for _, step in taken if step.table.schema == TEMPORARY}
    builds = sorted([*builds, *history.left_in_sessions()], key=lambda build: build.at)
    return Lineage(builds, derived.table_reads(notes, names, temporary))
