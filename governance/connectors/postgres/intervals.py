"""Whether pg_stat_statements counted everything between two syncs, and if not, why not."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

from governance.connectors.base import Trouble
from governance.connectors.postgres import statistics
from governance.connectors.postgres.requirements import Setup
from governance.connectors.postgres.session import Session
from governance.connectors.postgres.statistics import Reading, Row
from governance.connectors.troubles import FAILOVER, NO_CURE, PARTLY_HIDDEN, first_unmet
from governance.engine.usage.schema.remembered import WINDOW

EVICTIONS_REMEMBERED = timedelta(days=1)  # so that one which recurs is one trouble, and is told once
_OLD_SESSIONS = """
    SELECT DISTINCT usename, pid, extract(epoch FROM backend_start)::text FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
_ALTERS = re.compile(
    r'\bALTER\s+(?:DATABASE\b|(?:ROLE|USER)\s+(?:ALL\b|"(?P<quoted>(?:[^"]|"")+)"|(?P<plain>[\w$]+)))', re.IGNORECASE
)
_WITHOUT_UTILITY = Trouble(
    "utility",
    "With pg_stat_statements.track_utility off, reads by COPY, cursors, procedures and pg_dump may not be counted.",
    f"Turn it on and wait {WINDOW.days} days, or accept this if no consumer reads that way.",
    is_doubt=True,
)
_LOOKALIKES = Trouble(
    "lookalikes",
    "From PostgreSQL 18, one login's queries of two tables count as one if they differ only in the table, and give it "
    "the same name or alias.",
    "Have such a reader subscribe. The source's team then accepts this once, for all contracts.",
    is_doubt=True,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Counters:
    """What a sync notes of the server, for the next to compare."""

    cluster: str
    started_at: str
    is_standby: bool
    reset_at: str
    evictions: int
    is_complete: bool  # every requirement was met
    evicted_at: str = ""  # the end of the last interval in which rows were evicted
    max_rows: str = ""
    without_utility_at: str = ""  # the last sync that found track_utility off, while its reads would still count
    # A session keeps the settings that its role had when it began. These began while a role's queries were not counted.
    hidden_sessions: Mapping[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def continues_in(self, reading: Reading) -> bool:
        """Whether the totals go on from where they were, as far as can be seen."""
        was_reset = self.reset_at and reading.reset_at and self.reset_at != reading.reset_at
        return self.cluster == reading.cluster and not was_reset


def counters_of(
    session: Session, setup: Setup, reading: Reading, before: Counters | None, moved: Sequence[Row]
) -> Counters:
    max_rows, evicted_at = setup.settings.get("pg_stat_statements.max", ""), ""
    if before and _has_evicted(before, reading):
        evicted_at = reading.at.isoformat()
    elif before and before.evicted_at and before.max_rows == max_rows:
        is_recent = reading.at - datetime.fromisoformat(before.evicted_at) < EVICTIONS_REMEMBERED
        evicted_at = before.evicted_at if is_recent else ""
    return Counters(
        cluster=reading.cluster,
        started_at=reading.started_at,
        is_standby=reading.is_standby,
        reset_at=reading.reset_at or (before.reset_at if before else ""),
        evictions=reading.evictions,
        is_complete=all(each.is_met for each in setup.requirements()),
        evicted_at=evicted_at,
        max_rows=max_rows,
        without_utility_at=_without_utility_at(setup, reading, before),
        hidden_sessions=_hidden_sessions(session, setup, before, moved),
    )


def _without_utility_at(setup: Setup, reading: Reading, before: Counters | None) -> str:
    if not setup.tracks_utility:
        return reading.at.isoformat()
    last = before.without_utility_at if before else ""
    return last if last and reading.at - datetime.fromisoformat(last) < WINDOW else ""


def _hidden_sessions(session: Session, setup: Setup, before: Counters | None, moved: Sequence[Row]) -> dict[str, str]:
    roles, known = {each.role for each in setup.untracked}, before.hidden_sessions if before else {}
    for row in filter(statistics.turns_off_for_others, moved if before else ()):
        if found := _ALTERS.search(row.text or ""):  # The setting may have been reset since.
            roles.add(found["quoted"].replace('""', '"') if found["quoted"] else (found["plain"] or "").lower())
    if not (roles or known):
        return {}
    sessions = {f"{pid} {began}": login for login, pid, began in session.rows(_OLD_SESSIONS)}
    return {key: login for key, login in sessions.items() if key in known or login in roles or "" in roles}


def _has_evicted(before: Counters, reading: Reading) -> bool:
    return before.is_complete and reading.evictions > (before.evictions if before.continues_in(reading) else 0)


def losses(
    setup: Setup, before: Counters | None, reading: Reading, moved: Sequence[Row], *, has_lost_rows: bool
) -> Iterator[Trouble]:
    """Each is a reason why the interval is not covered."""
    if unmet := first_unmet(setup.requirements()):
        yield unmet
    if any(row.text is None for row in moved):
        message = "pg_stat_statements has lost the text of queries that are still being run."
        yield Trouble("lost-text", message, "Run SELECT pg_stat_statements_reset(); so that it records them again.")
    if before is None:
        return
    if not unmet and (not before.is_complete or any(map(statistics.turns_off_for_others, moved))):
        yield PARTLY_HIDDEN
    elif not unmet and before.hidden_sessions:
        logins = ", ".join(sorted(set(before.hidden_sessions.values())))
        message = f"Sessions of {logins} began while their queries were not counted, and have kept that setting."
        yield Trouble("hidden", message, "Have them reconnect.")
    if _has_evicted(before, reading):
        yield eviction(setup)
    if unmet or not before.is_complete:
        return
    if interruption := _interruption(before, reading, moved, has_lost_rows=has_lost_rows):
        yield interruption


def _interruption(before: Counters, reading: Reading, moved: Sequence[Row], *, has_lost_rows: bool) -> Trouble | None:
    if (before.cluster, before.is_standby) != (reading.cluster, reading.is_standby):
        return FAILOVER
    has_lost_counts = before.reset_at != reading.reset_at or (has_lost_rows and not _has_evicted(before, reading))
    if has_lost_counts and before.started_at != reading.started_at:  # A clean restart keeps them, with their date.
        message = "PostgreSQL was restarted and lost its counts, or a standby took over, so some queries were missed."
        return Trouble("restart", message, NO_CURE)
    if has_lost_counts or any(map(statistics.resets, moved)):
        message = "pg_stat_statements was reset, by a call or by a crash, so some queries were not counted."
        return Trouble("reset", message, "Find what calls pg_stat_statements_reset(), such as a monitor, and stop it.")
    return None


def eviction(setup: Setup) -> Trouble:
    rows = int(setup.settings.get("pg_stat_statements.max", 5_000))
    message = f"pg_stat_statements is full at {rows:,} statements, and evicts the rarest, such as monthly reports."
    remedy = (
        f"Run ALTER SYSTEM SET pg_stat_statements.max = {max(10_000, rows * 4)}; and restart PostgreSQL. "
        "Or, if most of its rows are not queries, turn pg_stat_statements.track_utility off."
    )
    return Trouble("eviction", message, remedy)


def lasting_troubles(setup: Setup, counters: Counters) -> Iterator[Trouble]:
    """Those that leave this interval covered."""
    if counters.evicted_at:
        yield eviction(setup)
    if counters.without_utility_at:
        yield _WITHOUT_UTILITY
    if setup.version >= 18:
        yield _LOOKALIKES
