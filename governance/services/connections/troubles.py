"""What is wrong with a connection: noting it, and telling whoever must mend it, once."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from governance.connectors.base import Requirement, Trouble
from governance.connectors.syncing import Sync
from governance.models import Connection, ConnectionTrouble, User
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.notices.texts import connections as texts
from governance.services import heartbeat
from governance.services.locks import lock_contracts, lock_named
from governance.services.usage import connection_doubts, readers
from governance.services.usage.connection_doubts import UNMET

PAUSE = timedelta(days=7)  # A trouble that returns sooner is the same one, and is not told again.
RETRY = timedelta(minutes=5)


def unmet(connection: Connection) -> list[Requirement]:
    return [each for each in requirements(connection) if not each.is_met]


def requirements(connection: Connection) -> list[Requirement]:
    return [Requirement(*each) for each in connection.requirements]


def error(connection: Connection) -> str:
    """Why it cannot do its job, or "" if it can."""
    return connection.failure or " ".join(map(texts.explained, unmet(connection)))


def recent(connection: Connection) -> list[ConnectionTrouble]:
    """Those to show beside its requirements. One that left a gap is shown for a while after it has ended."""
    since, shown = timezone.now() - PAUSE, []
    for trouble in connection.troubles.all():
        if trouble.kind == UNMET or _is_answered(trouble):
            continue
        if trouble.is_current or (not trouble.is_doubt and trouble.last_at > since):
            shown.append(trouble)
    return shown


def _is_answered(trouble: ConnectionTrouble) -> bool:
    return trouble.is_doubt and connection_doubts.is_answered(trouble, connection_doubts.clustered())


@transaction.atomic
def fail(began: Connection, cause: str) -> None:
    """The sync stored nothing. The cursor stays, so the next one that works makes up what it can."""
    lock_named(readers.LOCK)
    connection = Connection.objects.select_related("source").defer("cursor").filter(pk=began.pk).first()
    if connection is None:
        return
    connection.started_at, connection.interruptions, connection.overdue_since = None, 0, None
    # Soon after the first failure, which may be a restart. Not so later: many wrong passwords can lock a login.
    wait = timedelta(minutes=connection.every_minutes)
    connection.due_at = timezone.now() + (wait if connection.failing_since else min(wait, RETRY))
    connection.save(update_fields=["started_at", "interruptions", "overdue_since", "due_at"])
    note_failure(connection, cause)


def note_failure(connection: Connection, cause: str) -> None:
    """Call it with the lock that syncs are stored with."""
    now, is_new = timezone.now(), connection.failing_since is None
    connection.failure, connection.failing_since = cause, connection.failing_since or now
    connection.save(update_fields=["failure", "failing_since"])
    if is_new:
        _tell(connection, f"failed:{now.timestamp()}", texts.failed(connection))


def note(connection: Connection, sync: Sync) -> None:
    """Call it in the transaction that stores the sync."""
    now, missing = timezone.now(), unmet(connection)
    had = {each.kind: each for each in connection.troubles.all()}
    # A missing grant explains its own gap, and that of the interval in which it is given.
    is_explained = bool(missing) or (UNMET in had and had[UNMET].is_current)
    met = {each.kind: each for each in sync.troubles if each.is_doubt or not is_explained}
    if missing:
        lack = "Its connection lacked a grant or a setting."
        names = tuple(each.what for each in missing)
        met[UNMET] = Trouble(UNMET, lack, " ".join(map(texts.explained, missing)), names=names)
    doubted = _doubted(connection)
    connection.troubles.exclude(kind__in=list(met)).update(is_current=False)
    for kind, trouble in met.items():
        row = had.get(kind) or ConnectionTrouble(connection=connection, kind=kind)
        is_news = _is_news(row, trouble, now)
        _write(row, trouble, now, is_news=is_news)
        if is_news and not _is_answered(row):
            message = texts.lacking(connection, missing) if kind == UNMET else texts.troubled(connection, row)
            _tell(connection, f"trouble:{row.pk}:{now.timestamp()}", message)
    if doubted != _doubted(connection):
        lock_contracts(connection.source.bindings.values_list("contract", flat=True))
        heartbeat.soon()


def _doubted(connection: Connection) -> list[tuple[str, list[str]]]:
    return sorted(connection.troubles.filter(is_doubt=True, is_current=True).values_list("kind", "names"))


def _is_news(row: ConnectionTrouble, trouble: Trouble, now: datetime) -> bool:
    if row.pk is None or not set(trouble.names) <= set(row.names):
        return True
    return not row.is_current and (row.kind == UNMET or now - row.last_at > PAUSE)


def _write(row: ConnectionTrouble, trouble: Trouble, now: datetime, *, is_news: bool) -> None:
    if is_news:
        row.since, row.syncs = now, 0
    row.message, row.remedy = trouble.message, trouble.remedy
    row.names, row.is_doubt = list(trouble.names), trouble.is_doubt
    row.is_current, row.last_at, row.syncs = True, now, row.syncs + 1
    row.save()


def _tell(connection: Connection, cause: str, message: Message) -> None:
    """The source's team, and whoever holds its address: the administrators, or the person who pulls it."""
    people = list(User.objects.filter(is_admin=True, is_active=True).values_list("email", flat=True))
    if connection.is_pulled and connection.added_by.is_active:
        people.append(connection.added_by.email)
    key = f"connection:{connection.pk}:{cause}"
    outbox.notify(key, Kind.CONNECTION_TROUBLE, message, team=connection.source.team, people=people)
