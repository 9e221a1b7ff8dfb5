"""What a server is told of usage: reads and, from a scan, what its logs cover."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from governance.engine.deprecations.coverage import Span
from governance.engine.usage import via
from governance.engine.usage.edges import Lineage, write_lineage
from governance.engine.usage.names import Names

PART_SIZE = 3 * 2**20  # roughly the bytes of its JSON. Storing a part holds up other writers, so none is large
_FIXED_SIZE = 250
_EDGE_SIZE = 100
MAX_QUERY_LENGTH = 2_000
MAX_QUERIES = 1_000  # in one batch


class Read(NamedTuple):
    """How often one reader read one field, on the day of `at`."""

    contract: str
    field: str  # "*" stands for every field
    reader: Names
    at: datetime  # the last of the reads counted
    count: int = 1  # type: ignore[assignment]
    evidence: str = "named"
    first_at: datetime | None = None
    major: int | None = None  # without it, every served major that has the field
    times: str = ""  # a written times.Times, so that the reads count once however many logs hold them
    scanned: bool = False  # Forewarn found it in a log. Otherwise it is its sender's word
    via: str = ""  # the views that the reads came through, as via.written gives them


class KeptQuery(NamedTuple):
    """A query that read a deprecated field, without its literals and comments."""

    contract: str
    field: str
    reader: Names
    text: str
    at: datetime


class SightingKind(StrEnum):
    UNCLEAR = "unclear"  # statements whose tables cannot be told
    REPLICATION = "replication"  # a client that reads whole rows and logs no query


class Sighting(NamedTuple):
    """A reader that a log shows, without showing what it read."""

    kind: SightingKind
    reader: Names
    database: str
    count: int  # type: ignore[assignment]
    first_at: datetime
    last_at: datetime


class Covered(NamedTuple):
    """The time that a scan's logs cover, for contracts that live in the same databases."""

    contracts: Sequence[str]  # it counts for those that the source is bound to
    spans: Sequence[Span]
    gaps: Sequence[Span] = ()  # a log was there, and was incomplete
    holes: Sequence[Span] = ()  # a complete log shows that records are missing


@dataclass(frozen=True, slots=True, kw_only=True)
class Scan:
    """What one server's logs show beside their reads."""

    revisions: Mapping[str, int]  # of each contract that it looked for
    platform: str = ""
    server: str = ""  # its name, where the logs show one
    marks: Sequence[str] = ()  # a written marks.Marks for each log
    named: Sequence[str] = ()  # contracts that the sender binds the source to
    shown: Sequence[str] = ()  # contracts that a log which covers them shows a read of
    covered: Sequence[Covered] = ()
    sightings: Sequence[Sighting] = ()
    queries: Sequence[KeptQuery] = ()


@dataclass(frozen=True, slots=True)
class UsageBatch:
    """A server's rotated files make one batch, so that their coverage arrives together and shows no passing gap."""

    key: str
    reads: Sequence[Read]
    scan: Scan
    elsewhere: Mapping[str, str] = field(default_factory=dict)  # why it does not cover contracts that one would expect
    lineage: Lineage = field(default_factory=Lineage)

    def parts(self) -> Iterator["UsageBatch"]:
        """Coverage goes with the last part, so an import that dies has stored some reads and covers nothing."""
        reads_only = replace(self.scan, named=(), shown=(), covered=(), sightings=(), queries=())
        start = size = 0
        for number, read in enumerate(self.reads):
            if size >= PART_SIZE:
                yield replace(self, reads=self.reads[start:number], scan=reads_only, lineage=Lineage())
                start, size = number, 0
            size += _FIXED_SIZE + len(read.field) + len(read.times) + len(read.via) + len(repr(read.reader))
        *earlier, last = _in_parts(self.lineage)
        yield from (replace(self, reads=(), scan=reads_only, lineage=lineage) for lineage in earlier)
        yield replace(self, reads=self.reads[start:], lineage=last)

    def as_json(self) -> dict[str, Any]:
        """As `POST usage/` takes it."""
        body = {"batch": self.key, "reads": [_read_json(read) for read in self.reads], "scan": _scan_json(self.scan)}
        return body | {"lineage": write_lineage(self.lineage)}


def _in_parts(lineage: Lineage) -> Iterator[Lineage]:
    """At least one."""
    builds, reads, size = [], [], 0
    for build in lineage.builds:
        builds.append(build)
        size += _FIXED_SIZE + _EDGE_SIZE * len(build.edges)
        if size >= PART_SIZE:
            yield Lineage(builds)
            builds, size = [], 0
    for read in lineage.reads:
        reads.append(read)
        size += _FIXED_SIZE
        if size >= PART_SIZE:
            yield Lineage(builds, reads)
            builds, reads, size = [], [], 0
    yield Lineage(builds, reads)


def _read_json(read: Read) -> dict[str, Any]:
    return {
        "contract": read.contract,
        "major": read.major,
        "field": read.field,
        **_names_json(read.reader),
        "evidence": read.evidence,
        "count": read.count,
        "first_at": (read.first_at or read.at).isoformat(),
        "at": read.at.isoformat(),
        "times": read.times,
        **({"via": via.ways_in(read.via)} if read.via else {}),
    }


def _scan_json(scan: Scan) -> dict[str, Any]:
    return {
        "revisions": scan.revisions,
        "platform": scan.platform,
        "server": scan.server,
        "marks": scan.marks,
        "named": scan.named,
        "shown": scan.shown,
        "covered": [_covered_json(covered) for covered in scan.covered],
        "sightings": [_sighting_json(sighting) for sighting in scan.sightings],
        "queries": [_query_json(query) for query in scan.queries],
    }


def _query_json(query: KeptQuery) -> dict[str, Any]:
    about = {"contract": query.contract, "field": query.field, "text": query.text, "at": query.at.isoformat()}
    return about | _names_json(query.reader)


def _covered_json(covered: Covered) -> dict[str, Any]:
    return {
        "contracts": covered.contracts,
        "spans": spans_json(covered.spans),
        "gaps": spans_json(covered.gaps),
        "holes": spans_json(covered.holes),
    }


def _sighting_json(sighting: Sighting) -> dict[str, Any]:
    return {
        "kind": sighting.kind.value,
        **_names_json(sighting.reader),
        "database": sighting.database,
        "count": sighting.count,
        "first_at": sighting.first_at.isoformat(),
        "last_at": sighting.last_at.isoformat(),
    }


def _names_json(names: Names) -> dict[str, Any]:
    return {"reader": names.login, "application": names.application, "tags": names.tags}


def spans_json(spans: Sequence[Span]) -> list[dict[str, str]]:
    return [{"from": span.start.isoformat(), "to": span.end.isoformat()} for span in spans]
