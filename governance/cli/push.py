"""Sending a scan's batches to the server, and saying what came of them."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from governance.cli import Undecided
from governance.cli.client import Answer, Client
from governance.engine.usage.batch import UsageBatch


def send(client: Client, batches: Sequence[UsageBatch], *, source: str, label: str) -> dict[str, Any]:
    """Gives the receipt that `--json` prints."""
    size = sum(len(batch.reads) for batch in batches)
    answers: list[list[Answer]] = []
    with click.progressbar(length=size or 1, label="Sending ", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        for batch in batches:
            answers.append([])
            for part in batch.parts():
                try:
                    answers[-1].append(client.post("usage/", {"source": source, "label": label, **part.as_json()}))
                except Undecided as error:
                    advice = " The push is not complete. Run it again: nothing counts twice." if answers[0] else ""
                    raise Undecided(error.message + advice) from error
                bar.update(len(part.reads) or 1)
    return _receipt(batches, answers) | {"rows": size}


def _receipt(batches: Sequence[UsageBatch], answers: Sequence[Sequence[Answer]]) -> dict[str, Any]:
    left_out: Counter[str] = Counter()
    for parts in answers:
        for answer in parts:
            left_out.update(answer["left_out"])
    stored = [_stored(batch, parts[-1]) for batch, parts in zip(batches, answers, strict=True)]
    return {
        "source": answers[0][-1]["source"],
        "batch": stored[0]["batch"],
        "covers": stored[0]["covers"],
        "batches": stored,
        "servers": answers[-1][-1]["servers"],
        "left_out": dict(left_out),
        "not_covered": {slug: why for batch in batches for slug, why in batch.elsewhere.items()},
    }


def _stored(batch: UsageBatch, answer: Answer) -> dict[str, Any]:
    meant = {slug for covered in batch.scan.covered if covered.spans for slug in covered.contracts}
    slugs = [slug for slug in answer["contracts"] if slug in meant]
    covers = {"contracts": slugs, "from": answer["covers_from"], "to": answer["covers_to"], "gaps": answer["gaps"]}
    return {"batch": answer["batch"], "covers": covers if slugs else None}


def summary(sent: dict[str, Any]) -> str:
    lines = [f'Daily counts sent as "{sent["source"]}": {sent["rows"]:,}.']
    for batch in sent["batches"]:
        lines += _coverage_lines(batch["covers"])
    lines += [f"Not covered: {why}" for why in list(sent["not_covered"].values())[:10]]
    if sent["left_out"]:
        lines.append(
            f"Left out: {sum(sent['left_out'].values()):,} reads of other teams' contracts "
            f"({_listed(sorted(sent['left_out']))}). An administrator can mark the source as trusted."
        )
    if sent["servers"] > 1:
        lines.append(
            f"This source holds the logs of {sent['servers']} servers, and covers only the time that all of them do. "
            "Give each server a source name of its own."
        )
    return "\n".join(lines)


def _coverage_lines(covers: dict[str, Any] | None) -> list[str]:
    if not covers:
        return [
            "They cover no contract. That takes a complete log of the contract's database, which shows a read of it "
            "or is pushed with --contract."
        ]
    gaps = [f"  Gap from {gap['from']} to {gap['to']}." for gap in covers["gaps"][:10]]
    return [f"They cover {_listed(covers['contracts'])} from {covers['from']} to {covers['to']}.", *gaps]


def _listed(slugs: Sequence[str]) -> str:
    return ", ".join(slugs) if len(slugs) <= 5 else f"{len(slugs):,} contracts"
