"""What connections add to the doubts about a deprecation: why their time has gaps, and servers that they miss."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from governance.engine.deprecations.coverage import CONNECTED, Coverage, SourceCoverage
from governance.engine.deprecations.doubts import Doubt, doubt_id
from governance.models import Connection, ConnectionTrouble, Deprecation, Version
from governance.services.usage import connection_hosts

WAIT = "Its connection covers the time from here on, so wait, or accept this with a reason."
STANDBY, PRIMARY = "standby", "primary"
UNMET = "unmet"  # the kind of trouble that stands for all missing grants and settings
_LEAVE_NO_GAP = ("cut", "history", "not-watched", "old-names", "unseen")


class Connections:
    """Those that cover some deprecations, in a fixed number of queries. `coverages` is by deprecation."""

    def __init__(self, chosen: Sequence[Deprecation], coverages: Mapping[int, Coverage]) -> None:
        self._chosen, self._coverages = chosen, coverages
        ids = {source.source_id for each in chosen for source in coverages[each.pk].sources}
        found = Connection.objects.filter(source__in=ids).defer("cursor", "requirements").order_by()
        self._by_source = {each.source_id: each for each in found.prefetch_related("troubles")} if ids else {}

    def explained(self, missing: Doubt, coverage: Coverage) -> Doubt:
        """A doubt about uncovered time, with the connection's cause and remedy in place of the advice to push logs."""
        for source, connection in self._of(coverage):
            if missing.source in (source.name, ""):
                return replace(missing, remedy=_remedy(connection, missing))
        return missing

    def doubts(self, deprecation: Deprecation, now: datetime) -> list[Doubt]:
        coverage, found = self._coverages[deprecation.pk], []
        connected = self._of(coverage)
        covering = [connection for _, connection in connected]
        for source, connection in connected:
            for trouble in connection.troubles.all():
                if trouble.is_doubt and trouble.is_current and not is_answered(trouble, covering):
                    found.append(_doubt(source, trouble))
        for source in coverage.sources:
            if source.source_id not in self._by_source and _ends_with_a_sync(source) and not source.is_silent(now):
                found.append(_removed(source))
        return [*found, *self._on_other_hosts(deprecation)]

    def _of(self, coverage: Coverage) -> list[tuple[SourceCoverage, Connection]]:
        sources = [each for each in coverage.sources if each.source_id in self._by_source]
        return [(each, self._by_source[each.source_id]) for each in sources]

    def _on_other_hosts(self, deprecation: Deprecation) -> Iterator[Doubt]:
        """Every source must cover the window, so one that may be the right server is enough."""
        if not self._rests_on_known_hosts(deprecation) or deprecation.track.head_id not in self._documents:
            return
        document, connected = self._documents[deprecation.track.head_id], self._of(self._coverages[deprecation.pk])
        for _, connection in connected:
            named = connection_hosts.named_by(document, connection.platform)
            if not named or named & connection_hosts.reached_by(connection):
                return
        source, connection = connected[0]
        yield _other_host(source, connection, connection_hosts.named_by(document, connection.platform))

    def _rests_on_known_hosts(self, deprecation: Deprecation) -> bool:
        connections = [self._by_source.get(each.source_id) for each in self._coverages[deprecation.pk].sources]
        return bool(connections) and all(each and connection_hosts.reached_by(each) for each in connections)

    @cached_property
    def _documents(self) -> dict[int, str]:
        heads = {each.track.head_id for each in self._chosen if self._rests_on_known_hosts(each)}
        return dict(Version.objects.filter(pk__in=list(filter(None, heads))).values_list("pk", "document"))


def clustered() -> list[Connection]:
    return list(Connection.objects.exclude(cluster="").defer("cursor", "requirements").order_by())


def is_answered(trouble: ConnectionTrouble, among: Iterable[Connection]) -> bool:
    """Whether the other servers that it names have connections of their own, to the same database."""
    own = trouble.connection
    alike = [each for each in among if own.cluster and (each.cluster, each.database) == (own.cluster, own.database)]
    others = [each for each in alike if _server(each) != _server(own)]
    if trouble.kind == STANDBY:
        return len({_server(each) for each in others if each.is_standby}) >= max(len(trouble.names), 1)
    return trouble.kind == PRIMARY and any(not each.is_standby for each in others)


def _server(connection: Connection) -> object:
    """Pulls that each run on a server of their own may all call it localhost."""
    if connection.is_pulled and not connection_hosts.reached_by(connection):
        return connection.pk
    return connection_hosts.server_of(connection)


def _remedy(connection: Connection, missing: Doubt) -> str:
    if connection.failure:
        return f"Its connection is failing. {connection.failure} Or accept this with a reason."
    since = missing.gaps[0].start if missing.gaps else connection.created_at
    for trouble in connection.troubles.all():
        if trouble.is_doubt or trouble.kind in _LEAVE_NO_GAP or trouble.last_at < since:
            continue
        is_mended = trouble.kind == UNMET and not trouble.is_current
        remedy = "That is mended." if is_mended else trouble.remedy
        return f"{trouble.message} {remedy} Wait for the gap to pass, or accept it with a reason."
    return WAIT


def _doubt(source: SourceCoverage, trouble: ConnectionTrouble) -> Doubt:
    return Doubt(
        id=doubt_id(trouble.kind, source.source_id),
        message=f'In "{source.name}": {trouble.message}',
        remedy=trouble.remedy,
        source=source.name,
        covers=tuple(trouble.names),
        whole_source=True,
    )


def _ends_with_a_sync(source: SourceCoverage) -> bool:
    ends = [(part.spans[-1].end, part.server in CONNECTED) for part in source.parts if part.spans]
    return bool(ends) and max(ends)[1]


def _removed(source: SourceCoverage) -> Doubt:
    """Its own doubts went with it, while what it covered still counts as current."""
    return Doubt(
        id=doubt_id("disconnected", source.source_id),
        message=f'The connection of "{source.name}" was removed, so no read is seen any longer.',
        remedy="Connect it again, push its logs, or unbind it.",
        source=source.name,
    )


def _other_host(source: SourceCoverage, connection: Connection, named: frozenset[str]) -> Doubt:
    own, hosts = " or ".join(sorted(connection_hosts.reached_by(connection))), sorted(named)
    return Doubt(
        id=doubt_id("other-host", source.source_id, own),
        message=f'The contract\'s table is on {" or ".join(hosts)}, and "{source.name}" reads {own}.',
        remedy="Add a connection for that host, or correct the contract. Accept this if they are one server.",
        source=source.name,
        covers=tuple(hosts),
        whole_source=True,
    )
