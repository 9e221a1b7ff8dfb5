"""The database servers whose logs are sent under one source's name. Each must cover the time by itself."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max, Min

from governance.engine.deprecations.coverage import CONNECTED, EVERY_SERVER, Server, Span, server_label
from governance.engine.usage import servers as engine
from governance.engine.usage.marks import Likeness
from governance.engine.usage.servers import ServerLogs
from governance.models import Batch, Source, User
from governance.services import audit, heartbeat
from governance.services.errors import Invalid, Refused, require_reason
from governance.services.ingest import receiving
from governance.services.ingest.rights import Rights
from governance.services.locks import lock_contracts, lock_named
from governance.services.usage import coverage, readers, sources


class ServerRow(NamedTuple):
    number: int
    label: str
    gone: bool
    span: Span  # from the start of its earliest coverage to the end of its latest
    latest_log: str


def number_for(source: Source, logs: ServerLogs, earlier: Batch | None, *, covers: bool) -> int:
    """Which server some logs come from, noting it if it is new. `earlier` is the batch that has their key."""
    if earlier and earlier.server and logs.compare(_logs_of(earlier, source)) is not Likeness.DIFFERENT:
        return earlier.server
    known = _known(source, logs, covers)
    number = engine.choose(logs, known)
    had = coverage.servers_of(source.servers)
    if number is None:
        number = next(each for each in count(1) if each not in known)
        had.pop(number, None)
    server = had.get(number, Server())
    source.servers[str(number)] = server._replace(name=server.name or logs.name)
    source.save(update_fields=["servers"])
    return number


def _logs_of(batch: Batch, source: Source) -> ServerLogs:
    name = coverage.servers_of(source.servers).get(batch.server, Server()).name
    return ServerLogs.of(name, batch.marks.splitlines())


def _known(source: Source, logs: ServerLogs, covers: bool) -> dict[int, ServerLogs]:
    """Each server that covers some time, with the marks of those batches that overlap these logs."""
    servers = coverage.servers_of(source.servers)
    numbered = source.batches.exclude(server__in=(EVERY_SERVER, *CONNECTED)).order_by()
    covering = numbered.exclude(covers_from=None).exclude(first_at=None)
    known = {}
    for number, first_at, last_at in covering.values_list("server").annotate(Min("first_at"), Max("last_at")):
        server = servers.get(number, Server())
        known[number] = ServerLogs(server.name, (), None if server.gone else Span(first_at, last_at))
    if logs.span is None:
        return known
    for batch in numbered.filter(first_at__lte=logs.span.end, last_at__gte=logs.span.start).defer("vouches"):
        theirs = _logs_of(batch, source)
        # A sample differs from the whole log, and must not push that out of its server's place.
        if batch.covers_from or not covers or logs.compare(theirs) is Likeness.SAME:
            had = known.get(batch.server, theirs)
            known[batch.server] = ServerLogs(had.name, (*had.marks, *theirs.marks), had.span)
    return known


def note_logs(batch: Batch, marks: Iterable[str]) -> None:
    """Keep each log's marks on its batch. Of two copies of a log, the longer one's."""
    longest: dict[int, tuple[int, str]] = {}
    for each in ServerLogs.of("", [*batch.marks.splitlines(), *marks]).marks:
        longest[each.first] = max(longest.get(each.first, (each.last, "")), (each.last, str(each)))
    batch.marks = "\n".join(text for _, text in longest.values())
    if span := ServerLogs.of("", batch.marks.splitlines()).span:
        batch.first_at, batch.last_at = span


def rows(source: Source) -> list[ServerRow]:
    """The servers that cover any of its contracts, if it has had more than one."""
    if len(source.servers) < 2:
        return []
    covered: defaultdict[int, list[Span]] = defaultdict(list)
    for parts in source.bindings.values_list("parts", flat=True).iterator():
        for part in coverage.parts_of(parts):
            covered[part.server] += part.spans
    servers, found = coverage.servers_of(source.servers), []
    for number, spans in sorted(covered.items()):
        if spans and number not in (EVERY_SERVER, *CONNECTED):
            server = servers.get(number, Server())
            latest = source.batches.filter(server=number).order_by("-received_at").values_list("label", flat=True)
            span = Span(min(spans).start, max(each.end for each in spans))
            found.append(ServerRow(number, server_label(number, server), server.gone, span, latest.first() or ""))
    return found


def waited_for(source: Source) -> int:
    return sum(not row.gone for row in rows(source)) or 1


@transaction.atomic
def retire(source: Source, number: int, *, actor: User, reason: str) -> None:
    """Stop waiting for a server's logs. If it sends new ones, it is waited for again under another number."""
    lock_named(readers.LOCK)
    source.refresh_from_db()
    sources.require_sender(actor, source)
    bound = receiving.bound_to(source)
    Rights(actor, source).require_cover(bound)
    live = {row.number: row for row in rows(source) if not row.gone}
    if number not in live:
        raise Invalid(f'"{source}" has no server {number} beside another that it waits for.', field="server")
    if len(live) == 1:
        raise Refused(f'This is the only server of "{source}". If it is gone, unbind the source from its contracts.')
    reason = require_reason(reason)
    lock_contracts(bound)
    source.servers[str(number)] = coverage.servers_of(source.servers).get(number, Server())._replace(gone=True)
    source.save(update_fields=["servers"])
    coverage.rebuild(source, bound)
    summary = f'said that {live[number].label} of the source "{source}" is gone'
    data = {"source": source.name, "server": number}
    audit.record(actor, "source.server_gone", summary, reason=reason, team=source.team, data=data)
    heartbeat.soon()
