"""Whether performance_schema recorded everything between two syncs, and if not, why not."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from governance.connectors.base import Trouble
from governance.connectors.mysql.requirements import LONGER_TEXTS, Setup
from governance.connectors.mysql.session import Session
from governance.connectors.troubles import FAILOVER, NO_CURE, PARTLY_HIDDEN, first_unmet

_STATUS = """
    SHOW GLOBAL STATUS WHERE Variable_name
    REGEXP '^(Uptime|Performance_schema_(accounts|users|locker|thread_instances|statement_classes)_lost)$'
"""
_CHANGES_SETUP = re.compile(
    r"(?i)(?:UPDATE|DELETE|INSERT|REPLACE|TRUNCATE)\b.*`?\b(?:setup_(?:consumers|instruments|actors)"
    r"|performance_schema`? \. `?threads)\b|CALL .*\bps_setup_(?:disable|reload|reset)"
)
_CLOCK_STEP = 60  # seconds by which a server's clock may be set, so that its start seems to move
_LOSSES = {
    "prepared": Trouble(
        "prepared",
        "Prepared statements were run whose text the server no longer has.",
        "Have those clients send plain queries or keep their statements prepared, or send the general log too.",
    ),
    "digests": Trouble(
        "digests",
        "The table of statement digests is full, and the history did not hold all that it missed.",
        "Raise performance_schema_digests_size, and restart.",
    ),
}
CUT = Trouble(
    "cut",
    "Some statements are longer than performance_schema keeps, so their logins may have read anything.",
    f"Put at least {', '.join(LONGER_TEXTS.splitlines())} in the option file, and restart.",
)
OUTRUN = Trouble(
    "history",
    "More statements ran than the history holds, so some reads count as possible for each login that was active.",
    "Sync more often, or raise performance_schema_events_statements_history_long_size and restart.",
)


class Server(NamedTuple):
    """What a sync notes of the server, for the next to compare."""

    name: str
    session: int  # our own number, which only rises while it runs
    started_at: int  # in seconds, by its own clock
    uptime: int
    lost: int  # sessions and statements that it had no room to record
    is_complete: bool  # every requirement was met

    @classmethod
    def read(cls, session: Session, setup: Setup) -> "Server":
        status = {name.lower(): int(value) for name, value in session.run(_STATUS)}
        [(name, number, now)] = session.rows(
            "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id), CONNECTION_ID(), UNIX_TIMESTAMP()"
        )
        uptime = status.pop("uptime")
        is_complete = all(each.is_met for each in setup.requirements())
        return cls(name, number, int(now) - uptime, uptime, sum(status.values()), is_complete)

    def goes_on_from(self, before: "Server") -> bool:
        is_later = self.session >= before.session and self.uptime >= before.uptime
        return self.name == before.name and is_later and abs(self.started_at - before.started_at) < _CLOCK_STEP


def losses(
    setup: Setup, before: Server | None, now: Server, moved: Iterable[str], lost: Collection[str], *, was_reset: bool
) -> Iterator[Trouble]:
    """Each is a reason why the interval is not covered. `moved` are the digests of the statements that ran in it."""
    if unmet := first_unmet(setup.requirements()):
        yield unmet
    if before is None or unmet:
        return
    if before.name != now.name:
        yield FAILOVER
    elif not now.goes_on_from(before):
        yield Trouble("restart", "The database was restarted, and forgot the queries since the sync before.", NO_CURE)
    elif not before.is_complete or any(map(_CHANGES_SETUP.match, moved)):
        yield PARTLY_HIDDEN
    elif was_reset:
        message = "A table of performance_schema was emptied, so some queries were not counted."
        yield Trouble("reset", message, "Find what truncates it, such as a monitor, and stop it.")
    elif now.lost > before.lost:
        remedy = "Raise the limit that SHOW GLOBAL STATUS LIKE 'Performance_schema%lost' points to, and restart."
        yield Trouble("full", "performance_schema had no room to record some sessions or statements.", remedy)
    else:
        yield from (_LOSSES[kind] for kind in sorted(lost))
