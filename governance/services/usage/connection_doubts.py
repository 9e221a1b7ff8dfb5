"""What connections add to the doubts about a deprecation: why their time has gaps, and servers that they miss."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from governance.engine.deprecations.coverage import Coverage
from governance.engine.deprecations.doubts import Doubt, doubt_id
from governance.models import Connection, ConnectionTrouble

WAIT = "Its connection covers the time from here on, so wait, or accept this with a reason."
STANDBY, PRIMARY = "standby", "primary"


class Connections:
    """Those of some sources, in a fixed number of queries."""

    def __init__(self, coverages: Iterable[Coverage]) -> None:
        ids = {source.source_id for coverage in coverages for source in coverage.sources}
        found = Connection.objects.filter(source__in=ids).defer("cursor", "requirements").order_by()
        self._by_source = {each.source_id: each for each in found.prefetch_related("troubles")} if ids else {}

    def explained(self, missing: Doubt, coverage: Coverage) -> Doubt:
        """A doubt about uncovered time, with the connection's cause and remedy in place of the advice to push logs."""
        for source in coverage.sources:
            connection = self._by_source.get(source.source_id)
            if connection and missing.source in (source.name, ""):
                return replace(missing, remedy=_remedy(connection, missing))
        return missing

    def doubts(self, coverage: Coverage) -> list[Doubt]:
        found = []
        for source in coverage.sources:
            if source.source_id not in self._by_source:
                continue
            for trouble in self._by_source[source.source_id].troubles.all():
                if trouble.is_doubt and trouble.is_current and not is_answered(trouble, self._clustered):
                    found.append(_doubt(source.name, source.source_id, trouble))
        return found

    @cached_property
    def _clustered(self) -> list[Connection]:
        return clustered()


def clustered() -> list[Connection]:
    return list(Connection.objects.exclude(cluster="").only("cluster", "is_standby", "place").order_by())


def is_answered(trouble: ConnectionTrouble, everyone: Iterable[Connection]) -> bool:
    """Whether the other servers that it names have connections of their own."""
    own = trouble.connection
    others = [each for each in everyone if each.cluster == own.cluster and each.place != own.place]
    if trouble.kind == STANDBY:
        return len({each.place for each in others if each.is_standby}) >= max(len(trouble.names), 1)
    return trouble.kind == PRIMARY and any(not each.is_standby for each in others)


def _remedy(connection: Connection, missing: Doubt) -> str:
    if connection.failure:
        return f"Its connection is failing. {connection.failure} Or accept this with a reason."
    since = missing.gaps[0].start if missing.gaps else connection.created_at
    for trouble in connection.troubles.all():
        if not trouble.is_doubt and trouble.last_at >= since:
            return f"{trouble.message} {trouble.remedy} Wait for the gap to pass, or accept it with a reason."
    return WAIT


def _doubt(source: str, source_id: int, trouble: ConnectionTrouble) -> Doubt:
    return Doubt(
        id=doubt_id(trouble.kind, source_id),
        message=f'In "{source}": {trouble.message}',
        remedy=trouble.remedy,
        source=source,
        covers=tuple(trouble.names),
        whole_source=True,
    )
