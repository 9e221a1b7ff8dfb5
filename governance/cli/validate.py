"""`forewarn validate`: check a data file against a contract, and split off the rows that break it."""

import re
import signal
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import click

from governance.cli import client, reporting
from governance.cli.options import (
    contract_encoding_option,
    dialect_option,
    format_option,
    json_option,
    print_json,
    print_warnings,
)
from governance.engine.contract import Contract
from governance.engine.files import text
from governance.engine.quality.result import Result, Verdict

EXIT_CODES = {Verdict.FAILED: 1, Verdict.UNDECIDED: 2}
_ADDRESS = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.:_-]+://")
_WORST_FIRST = (Verdict.FAILED, Verdict.UNDECIDED, Verdict.INCOMPLETE, Verdict.EMPTY, Verdict.PASSED)
_TOPICS = ("kafka://", "kafkas://", "kafka+ssl://")


@click.command("validate")
@click.argument("data")
@click.option(
    "--contract", required=True, metavar="FILE|SLUG", help="A file in any format, or a contract on the server."
)
@click.option("--major", type=click.IntRange(0), metavar="N", help="Which major of a SLUG. The newest by default.")
@click.option("--table", help="Which table the data holds. By default the only one, or the one DATA is named after.")
@click.option("--valid", metavar="OUT", help="Write the valid rows here. The extension picks the format.")
@click.option("--quarantine", metavar="OUT", help="Write the other rows here, with position and reasons.")
@click.option("--tolerate", default="0", metavar="SHARE", help="Pass with up to this share of bad rows: 0.01 or 1%.")
@click.option("--strict", is_flag=True, help="Quarantine rows with undeclared columns; fail on missing ones.")
@click.option("--allow-undeclared", is_flag=True, help="Only warn of columns that the contract does not declare.")
@click.option("--encoding", metavar="NAME", help="The encoding of DATA, if it is not UTF-8.")
@click.option("--date-format", metavar="FORMAT", help="How dates are written in CSV, such as dd/MM/yyyy.")
@click.option("--decimal-comma", is_flag=True, help="Numbers in CSV are written like 1.234,5.")
@click.option(
    "--reference",
    "references",
    multiple=True,
    metavar="TABLE=FILE",
    help="Another table, for foreign keys and sql rules.",
)
@click.option(
    "--sql-seconds",
    type=click.FloatRange(0, 86_400, min_open=True),
    metavar="N",
    help="The time limit of one sql rule.",
)
@click.option(
    "--follow/--to-end",
    default=None,
    help="For a topic: run until stopped, or to its end. It follows if it has an output and no --json.",
)
@click.option("--registry", metavar="URL", help="For a topic: its schema registry. FOREWARN_REGISTRY_URL by default.")
@click.option("--group", metavar="NAME", help="For a topic: the consumer group that keeps its place.")
@click.option("--report-every", type=click.FloatRange(1), metavar="SECONDS", help="For a topic that is followed: 60.")
@click.option("--report", is_flag=True, help="Record the run on the server: counts and measurements, never rows.")
@click.option("--expected-rows", type=click.IntRange(0), metavar="N", help="For completeness: the rows that were due.")
@click.option(
    "--data-time", callback=reporting.parse_time, metavar="TIME", help="For freshness: the newest row's time."
)
@click.option("--run-id", metavar="ID", help="Your scheduler's name for this run, so that a retry is recorded once.")
@client.server_options
@format_option
@dialect_option
@contract_encoding_option
@json_option
def command(data: str, contract: str, report: bool, as_json: bool, **options: Any) -> None:
    """Check the rows of a CSV, JSON Lines or Parquet file, and split them into valid and quarantined.

    DATA may be a database's address. Each of the contract's tables is then checked where it is.

    DATA may be a topic, as kafka://HOST/TOPIC. --valid and --quarantine are then topics too.

    Exits 0 if the data passes, 1 if a check fails, and 2 if it could not be read, judged or reported.
    """
    details, access = _take(options, "expected_rows", "data_time", "run_id"), _take(options, "url", "token")
    if not report and any(value is not None for value in details.values()):
        raise click.UsageError("--expected-rows, --data-time and --run-id describe a reported run. Add --report.")
    options["references"] = dict(map(_reference, options["references"]))
    server = client.connect(**access) if report else None
    load = partial(reporting.find_contract, contract, **access, **_take(options, "major", "format", "dialect"))
    loaded = load()
    # A scheduler stops a job with SIGTERM. Leaving by an exception removes the half-written files.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    given = {name: value for name, value in options.items() if value is not None}
    if data.lower().startswith(_TOPICS):
        from governance.cli.topics import check_topic

        send = partial(_report, server=server, details=details) if server else None
        result = check_topic(data, loaded, load, given | details, as_json, send)
        _show(result, loaded, as_json)
        sys.exit(EXIT_CODES.get(result.verdict, 0))
    if not given.keys().isdisjoint(("follow", "registry", "group", "report_every")):
        raise click.UsageError("--follow, --to-end, --registry, --group and --report-every are for kafka://HOST/TOPIC.")
    if _ADDRESS.match(data):
        from governance.cli.validate_tables import check_tables, reportable

        results = check_tables(data, loaded, given)
        to_report = reportable(results, details)
    else:
        results = [_check_file(data, loaded, given)]
        to_report = iter(results)
    if len(results) == 1:
        _show(results[0], loaded, as_json)
    else:
        _show_several(results, loaded, as_json)
    if server:
        for result in to_report:
            _report(result, server, details)
    sys.exit(EXIT_CODES.get(_worst(results), 0))


def _check_file(data: str, contract: Contract, options: dict[str, Any]) -> Result:
    from governance.engine.quality.files import validate_file  # DuckDB is an extra, and --help must work without it

    with text.stated(options.get("encoding"), how="state its encoding, as in --encoding cp1252"):
        return validate_file(data, contract, now=datetime.now(UTC), **options)


def _show(result: Result, contract: Contract, as_json: bool) -> None:
    print_warnings(_harmless(str(warning)) for warning in (*contract.warnings, *result.warnings))
    if as_json:
        print_json(result.as_report())
    else:
        click.echo("\n".join(map(_harmless, _describe(result))))


def _show_several(results: list[Result], contract: Contract, as_json: bool) -> None:
    """As JSON, the keys of one table's report hold for all together, and `tables` has each one's own."""
    warnings = [f"{result.table}: {warning}" for result in results for warning in result.warnings]
    print_warnings(_harmless(str(warning)) for warning in (*contract.warnings, *warnings))
    if not as_json:
        click.echo("\n\n".join("\n".join(map(_harmless, _describe(result))) for result in results))
        return
    reports = [result.as_report() for result in results]
    whole = {"contract": contract.slug, "version": contract.version, "table": None, "verdict": _worst(results).value}
    counts = {key: sum(each[key] for each in reports) for key in ("rows", "valid", "quarantined")}
    lists = {key: [item for each in reports for item in each[key]] for key in ("violations", "not_run")}
    fields = {path: figures for each in reports for path, figures in each["fields"].items()}
    passed = all(result.passed for result in results)
    print_json(
        {**whole, "passed": passed, **counts, **lists, "warnings": warnings, "fields": fields, "tables": reports}
    )


def _worst(results: list[Result]) -> Verdict:
    return min((result.verdict for result in results), key=_WORST_FIRST.index)


def _report(result: Result, server: client.Client, details: dict[str, Any]) -> None:
    lines = reporting.describe(reporting.send(server, result, **details), server)
    click.echo("\n".join(map(_harmless, lines)), err=True)


def _reference(written: str) -> tuple[str, str]:
    table, _, file = written.partition("=")
    if not table or not file:
        raise click.UsageError("Write --reference like customers=customers.csv.")
    return table, file


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names}


def _describe(result: Result) -> Iterator[str]:
    counts = f"{result.valid:,} valid and {result.quarantined:,} quarantined, of {result.rows:,}"
    noun = "row" if result.rows == 1 else "rows"
    yield f"{_headline(result)}: {result.table} has {counts} {noun}."
    if result.quarantined and result.tolerance:
        share = 100 * result.quarantined / result.rows
        yield f"That is {share:.4g}% bad; {float(100 * result.tolerance):g}% is tolerated."
    if result.violations:
        yield f"\n{'Rows':>11}  {'Rule':<15}  Reason"
    for violation in result.violations:
        yield f"{violation.rows:>11,}  {violation.rule:<15}  {violation.message}"
    if result.not_run:
        yield "\nNot run:"
    for rule in result.not_run:
        yield f"  {rule.field}, {rule.rule}: {rule.reason}"


def _headline(result: Result) -> str:
    if result.verdict is Verdict.INCOMPLETE:
        count = len(result.not_run)
        return f"Incomplete, as {count:,} {'rule was' if count == 1 else 'rules were'} not run"
    return "No rows to check" if result.verdict is Verdict.EMPTY else result.verdict.capitalize()


def _harmless(line: str) -> str:
    """A column's name must not be able to send escape codes to the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in line)
