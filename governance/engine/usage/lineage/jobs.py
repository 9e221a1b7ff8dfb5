"""Which runs of a statement are one job's, so that the next run replaces the edges of the last.

A job's SQL changes when it is fixed, so it is known by who runs it, what it writes and which tables it reads.
"""

import json
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import Edge
from governance.engine.usage.names import Names
from governance.engine.usage.schema.objects import TEMPORARY

DBT_STAGING = "__dbt_tmp"
ONE_RUN = timedelta(minutes=30)  # A session's statements that are no further apart belong to one run.
_DATED = re.compile(r"\d{6,}")


def key_of(reader: Names, verb: str, edges: Iterable[Edge]) -> str:
    tables = sorted({_DATED.sub("", ".".join(edge.table[1:])) for edge in edges})
    columns = sorted({edge.target for edge in edges}) if verb == "update" else []
    return _hashed([reader.fingerprint, "insert" if verb == "merge" else verb, tables, columns])


def of_dbt_model(reader: Names) -> str:
    """Empty unless dbt ran it. An incremental model's later runs replace the edges of its first."""
    models = [tag for tag in reader.tags if tag.startswith("dbt:")]
    return _hashed(models) if models else ""


def adds_a_dbt_increment(verb: str, sources: Iterable[Location]) -> bool:
    """As against a hook, which runs under the same tag."""
    is_staged = any(DBT_STAGING in table.name or table.schema == TEMPORARY for table in sources)
    return verb == "merge" or (verb == "insert" and is_staged)


def _hashed(parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:32]


class _Seen(NamedTuple):
    first_at: datetime
    last_at: datetime
    session: Hashable


@dataclass(slots=True)
class Runs:
    """The different statements that have run as one job, each by its edges."""

    _seen: dict[frozenset[Edge], _Seen] = field(default_factory=dict)

    def add(self, edges: frozenset[Edge], at: datetime, session: Hashable) -> None:
        earlier = self._seen.pop(edges, None)
        self._seen[edges] = _Seen(earlier.first_at if earlier else at, at, session)

    def edges(self) -> frozenset[Edge]:
        """The last statement's, with those of others that take turns with it or belong to the same run."""
        kept = set[Edge]()
        latest = since = next(reversed(self._seen.values()))
        for edges, seen in reversed(self._seen.items()):
            is_same_run = seen.session == since.session and since.last_at - seen.last_at <= ONE_RUN
            if is_same_run or seen.last_at >= latest.first_at:
                kept |= edges
                since = seen
        return frozenset(kept)
