"""Tables that did not last, where one log filled them and another read them. Within one history they are passed by."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Build, Edge
from governance.engine.usage.lineage.builds import current
from governance.engine.usage.lineage.inlining import passing_by
from governance.engine.usage.lineage.jobs import ONE_RUN, without_fixed
from governance.engine.usage.schema.objects import TEMPORARY, may_be

_LONGEST_RUN = timedelta(days=1)
_DEEPEST = 4  # of such tables in a row, each filled in another log


def names_read(builds: Iterable[Build]) -> set[str]:
    return {edge.table.name for build in builds if not build.is_view for edge in build.edges}


class Scratch:
    def __init__(self, earlier: Iterable[Build], holding: Iterable[Build]) -> None:
        """`earlier` are builds that do not hold, in the order of their times."""
        self._earlier: defaultdict[str, list[Build]] = defaultdict(list)
        for build in earlier:
            self._earlier[build.table.name].append(build)
        self._lasting = {build.table.name for build in holding if build.edges}

    def past_temporary(self, build: Build, depth: int = _DEEPEST) -> Build:
        """The log that read it took it for any other table. It is the one that the same login had just filled."""
        edges = build.edges
        if not depth:
            return build
        for table in self._sources(build):
            own = [each for each in self._before(table, build) if each.table.schema == TEMPORARY]
            own = [each for each in own if each.reader.login == build.reader.login]
            own = [each for each in own if build.at - each.at <= _LONGEST_RUN and own[-1].at - each.at <= ONE_RUN]
            into_it = _edges_of(self.past_temporary(each, depth - 1) for each in own)
            if into_it and all(edge.table != table for edge in into_it):
                may_last = table.schema not in ("", TEMPORARY) or table.name in self._lasting
                edges = passing_by(table, into_it, edges) | (edges if may_last else frozenset())
        return build if edges == build.edges else replace(build, edges=edges)

    def past_emptied(self, build: Build, depth: int = _DEEPEST) -> Build:
        """It keeps its edges from the table too, which may be filled again."""
        edges = build.edges
        if not depth:
            return build
        for table in self._sources(build):
            then = [each for each in self._before(table, build) if may_be(each.table, table) and each.at < build.at]
            then = without_fixed(current(each for each in then if each.table.schema != TEMPORARY))
            if into_it := _edges_of(self.past_emptied(each, depth - 1) for each in then):
                edges |= passing_by(table, into_it, build.edges)
        return build if edges == build.edges else replace(build, edges=edges)

    def _sources(self, build: Build) -> set[Location]:
        if build.is_view or not self._earlier:
            return set()
        return {edge.table for edge in build.edges if edge.table.name in self._earlier and edge.table != build.table}

    def _before(self, table: Location, build: Build) -> list[Build]:
        return [each for each in self._earlier[table.name] if each.at <= build.at and each is not build]


def _edges_of(builds: Iterable[Build]) -> frozenset[Edge]:
    return frozenset[Edge]().union(*(build.edges for build in builds))
