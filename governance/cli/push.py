"""Sending a scan's batches to the server, and saying what came of them."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click

from governance.cli import Undecided
from governance.cli.client import Answer, Client
from governance.cli.options import print_warnings
from governance.engine.errors import InputError
from governance.engine.usage import catalog_reports
from governance.engine.usage.batch import UsageBatch
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.edges import Lineage, write_lineage
from governance.engine.usage.options import Options
from governance.engine.usage.schema import wire
from governance.engine.usage.schema.reports import Report


def require_source_name(name: str) -> None:
    if not 0 < len(name.strip()) <= 100:
        raise click.BadParameter("Give a name of 1 to 100 characters.", param_hint="--source")


def with_known(client: Client, source: str, options: Options) -> Options:
    """The options, with the views and functions that the server knows of."""
    answer = client.get("usage/objects/", source=source)
    contract_views = tuple((dialect, script) for dialect, script in answer["contract_views"])
    keep = tuple((contract, field) for contract, field in answer["keep_queries"])
    if keep:
        click.echo("This source keeps queries that read a deprecated field, without literals or comments.", err=True)
    known = wire.read_catalog(answer["catalog"])
    return replace(options, known=known, contract_views=contract_views, keep_queries=keep)


def saved_at(file: Path | int) -> datetime:
    return datetime.fromtimestamp(os.stat(file).st_mtime, UTC)


def _age(saved: datetime) -> timedelta:
    """By the clock that dates files, which need not be the one that dates logs."""
    with tempfile.TemporaryFile() as new:
        return saved_at(new.fileno()) - saved


def send_catalog(
    client: Client, report: Report, options: Options, *, source: str, batches: Sequence[UsageBatch] = ()
) -> dict[str, Any]:
    """It goes before the batches, so that no time is covered whose DDL the server lacks."""
    if report.dump and options.views_saved_at:
        dump = replace(report.dump, written_at=options.views_saved_at, age=_age(options.views_saved_at))
        report = replace(report, dump=dump)
    body, warnings = {"source": source, "batches": [batch.key for batch in batches]}, []
    for part in catalog_reports.parts(report):
        answer = client.post("usage/objects/", body | {"report": wire.write_report(part)})
        warnings += answer["warnings"]
    return {"source": source, "catalog": answer["catalog"] | {"warnings": warnings}}


def send_manifest(client: Client, path: Path, catalog: Catalog, dialect: str, *, source: str) -> dict[str, Any]:
    """Only the names of tables and columns are sent."""
    from governance.cli.manifests import manifest_at, read_manifest

    file = manifest_at(path)
    if file is None:
        raise InputError("Give a dbt project, or its target/manifest.json.", file=str(path))
    project, reading = read_manifest(file, catalog, dialect)
    if not reading.builds:
        raise InputError("No model in this manifest reads a table.", file=str(file))
    print_warnings([*reading.warnings, *reading.unparsed])
    body = {"source": source, "project": project, "lineage": write_lineage(Lineage(reading.builds))}
    return {"project": project, "unparsed": len(reading.unparsed), **client.post("usage/manifests/", body)}


def manifest_summary(sent: dict[str, Any]) -> str:
    return f'Models of the dbt project "{sent["project"]}" whose lineage was sent: {sent["models"]:,}.'


def catalog_summary(catalog: dict[str, Any]) -> str:
    lines = list(catalog["warnings"])
    if catalog["dumped_at"] is None:
        lines.append("This source has no catalog, so it may have unknown views. Send a schema dump with --views.")
        return "\n".join(lines)
    held = ", ".join(f"{kind}: {count:,}" for kind, count in catalog["counts"].items())
    lines.append(f"In the source's catalog: {held or 'nothing'}.")
    if catalog["gap"]:
        lines.append(f"It may be out of date, as no log covers {catalog['gap']['from']} to {catalog['gap']['to']}.")
    if catalog["unknown"]:
        lines.append(f"Read, but in neither the catalog nor a contract: {', '.join(catalog['unknown'][:10])}.")
    return "\n".join(lines)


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
            f"Left out: reads of other teams' contracts ({_listed(sorted(sent['left_out']))}), "
            f"{sum(sent['left_out'].values()):,} in all. An administrator can mark the source as trusted."
        )
    if sent["servers"] > 1:
        lines.append(
            f"This source holds the logs of {sent['servers']} servers, and covers only the time that all of them do. "
            "Give each server a source name of its own."
        )
    return "\n".join([*lines, catalog_summary(sent["catalog"])])


def _coverage_lines(covers: dict[str, Any] | None) -> list[str]:
    if not covers:
        return [
            "They cover no contract. That takes a complete log of the contract's database, which shows a read of it "
            "or is pushed with --contract. Discovery lists the tables that they show, and makes contracts."
        ]
    gaps = [f"  Gap from {gap['from']} to {gap['to']}." for gap in covers["gaps"][:10]]
    return [f"They cover {_listed(covers['contracts'])} from {covers['from']} to {covers['to']}.", *gaps]


def _listed(slugs: Sequence[str]) -> str:
    return ", ".join(slugs) if len(slugs) <= 5 else f"{len(slugs):,} contracts"
