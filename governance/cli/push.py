"""Sending a scan's roll-up to the server, in parts where it is large."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import click

from governance.cli import Undecided
from governance.cli.client import Answer, Client
from governance.engine.deprecations.coverage import Span
from governance.engine.usage.batch import UsageBatch
from governance.engine.usage.results import DailyReads

PART_BYTES = 12 * 2**20  # of JSON, before it is compressed


def send(client: Client, shipment: UsageBatch, *, source: str, label: str) -> Answer:
    """Coverage goes with the last part, so a push that dies has stored some reads and has vouched for nothing."""
    body = {"source": source, "batch": shipment.batch, "label": label, "merge": True}
    sent, size = 0, len(shipment.rows)
    with click.progressbar(length=size or 1, label="Sending ", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        for reads in _parts(shipment.rows):
            covers = _covers(shipment) if sent + len(reads) == size else None
            try:
                answer = client.post("usage/", body | {"reads": reads, "covers": covers})
            except Undecided as error:
                advice = " The push is not complete. Run it again: nothing counts twice." if sent else ""
                raise Undecided(error.message + advice) from error
            sent += len(reads)
            bar.update(len(reads) or 1)
    return answer


def _parts(rows: Iterable[DailyReads]) -> Iterator[list[dict[str, Any]]]:
    part: list[dict[str, Any]] = []
    size = 0
    for read in map(_read, rows):
        if size >= PART_BYTES:
            yield part
            part, size = [], 0
        part.append(read)
        size += len(json.dumps(read))
    yield part


def _read(row: DailyReads) -> dict[str, Any]:
    return {
        "contract": row.contract,
        "major": row.major,
        "field": row.field,
        "reader": row.login.strip() or "(unknown)",
        "application": row.application,
        "tags": [tag for tag in row.tags if tag.strip()],
        "evidence": row.evidence,
        "count": row.count,
        "first_at": row.first_at.isoformat(),
        "at": row.last_at.isoformat(),
        "times": row.times,
    }


def _covers(shipment: UsageBatch) -> dict[str, Any] | None:
    if not shipment.spans:
        return None
    whole = _span(Span(shipment.spans[0].start, shipment.spans[-1].end))
    return whole | {"contracts": shipment.binds, "searched": shipment.searched, "gaps": [*map(_span, shipment.gaps)]}


def _span(span: Span) -> dict[str, Any]:
    return {"from": span.start.isoformat(), "to": span.end.isoformat()}


def receipt(shipment: UsageBatch, answer: Answer, source: str) -> dict[str, Any]:
    vouched = [slug for slug in answer["contracts"] if slug in shipment.searched] if shipment.spans else []
    covers = {"contracts": vouched, "from": answer["covers_from"], "to": answer["covers_to"]}
    return {
        "source": source,
        "batch": shipment.batch,
        "rows": len(shipment.rows),
        "covers": covers | {"gaps": [*map(_span, shipment.gaps)]} if vouched else None,
    }


def summary(sent: dict[str, Any]) -> str:
    lead, covers = f'Daily counts sent as "{sent["source"]}": {sent["rows"]:,}.', sent["covers"]
    if not covers:
        return (
            f"{lead} They vouch for no contract's silence. That takes a complete log which shows a read of the "
            "contract, or is pushed with --contract."
        )
    slugs = covers["contracts"]
    names = ", ".join(slugs) if len(slugs) <= 5 else f"{len(slugs):,} contracts"
    lines = [f"{lead} They vouch for {names} from {covers['from']} to {covers['to']}."]
    lines += [f"  Gap from {gap['from']} to {gap['to']}." for gap in covers["gaps"][:10]]
    return "\n".join(lines)
