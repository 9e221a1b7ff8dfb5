"""`forewarn usage`: who reads which field, from query logs."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from governance.cli import pull, push, second_process, usage_report
from governance.cli.client import connect, server_options
from governance.cli.options import contract_encoding_option
from governance.engine.errors import InputError
from governance.engine.files.moments import AmbiguousDateOrder, AmbiguousMoment, DateOrder, TimestampParser, find_zone
from governance.engine.files.text import UTF_8, known_encoding, read_text
from governance.engine.limits import MAX_DUMP_BYTES
from governance.engine.usage.catalog import DIALECTS, Catalog
from governance.engine.usage.catalog_reports import report_of
from governance.engine.usage.logs import LogFile
from governance.engine.usage.options import Options
from governance.engine.usage.packing import SenderClaim, counted_once, pack
from governance.engine.usage.results import LogResult
from governance.engine.usage.rollup import totals
from governance.engine.usage.schema.contract_views import views_of
from governance.engine.usage.schema.reports import Report
from governance.engine.usage.sql.sessions import split_path

_EXISTING = click.Path(exists=True, path_type=Path)
_SCAN_OPTIONS = [
    click.argument("logs", metavar="LOG...", nargs=-1, type=click.Path(allow_dash=True, path_type=Path)),
    click.option(
        "--dialect",
        type=click.Choice(DIALECTS, case_sensitive=False),
        help="The queries' SQL dialect. By default the log's own, or else the contracts'.",
    ),
    click.option("--search-path", metavar="SCHEMA,...", help="Where unqualified tables are, unless the log says."),
    click.option("--views", type=_EXISTING, multiple=True, help="A schema dump, or a folder of .sql files."),
    click.option("--encoding", metavar="NAME", default=UTF_8, help="The logs' encoding, if it is not UTF-8."),
    contract_encoding_option,
    click.option("--time-zone", metavar="ZONE", help="The zone of times that have none, or an ambiguous one."),
    click.option(
        "--date-order", type=click.Choice([order.value for order in DateOrder]), help="How to read 01/02/2027."
    ),
    click.option("--log-line-prefix", metavar="PREFIX", help="PostgreSQL's setting, if the user is not found."),
    click.option(
        "--sampled", is_flag=True, help="The logs leave queries out, so they cannot show that a field is unused."
    ),
]


def scan_options(function: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the arguments `logs` and `options`."""

    @wraps(function)
    def with_options(**given: Any) -> None:
        path, zone, order = given.pop("search_path"), given.pop("time_zone"), given.pop("date_order")
        views = [file for each in given.pop("views") for file in _sql_files(each)]
        options = Options(
            dialect=given.pop("dialect") or "",
            search_path=split_path(path) if path else None,
            views=tuple(read_text(file, limit=MAX_DUMP_BYTES) for file in views),
            views_saved_at=max(map(push.saved_at, views), default=None),
            encoding=known_encoding(given.pop("encoding")),
            time_zone=find_zone(zone) if zone else None,
            date_order=DateOrder(order) if order else None,
            log_line_prefix=given.pop("log_line_prefix") or "",
            sampled=given.pop("sampled"),
        )
        function(options=options, **given)

    decorated: Callable[..., None] = with_options
    for option in reversed(_SCAN_OPTIONS):
        decorated = option(decorated)
    return decorated


@click.group("usage")
def command() -> None:
    """Find out who reads which field, from query logs or from the database itself."""


command.add_command(pull.command)


@command.command("scan")
@click.option(
    "--contracts",
    type=_EXISTING,
    multiple=True,
    required=True,
    help="A contract, or a folder of them. May be repeated.",
)
@scan_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def scan_command(logs: Sequence[Path], options: Options, contracts: Sequence[Path], as_json: bool) -> None:
    """Print who read what. Needs no server.

    Each LOG is a file, which may be gzipped, a folder of them, or - for standard input. The format is detected.
    """
    if not logs:
        raise click.UsageError("Missing argument 'LOG...'.")
    catalog, contract_views = _catalog(contracts)
    results = scan_logs(logs, catalog, replace(options, contract_views=contract_views))
    reads = totals((row for result in results for row in result.rows), catalog)
    click.echo(json.dumps(usage_report.as_json(results, reads)) if as_json else usage_report.table(reads))
    click.echo(usage_report.summary(results), err=True)


@command.command("push")
@click.option("--source", metavar="NAME", required=True, help="Names the one database that these logs come from.")
@click.option("--contract", "contracts", metavar="SLUG", multiple=True, help="Send only this one, read or not.")
@click.option("--from", "start", metavar="TIME", help="The logs are complete from then, before their first record.")
@click.option("--to", "end", metavar="TIME", help="The logs are complete until then, after their last record.")
@click.option("--manifest", type=_EXISTING, help="A compiled dbt project, or its manifest.json, for lineage.")
@scan_options
@server_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def push_command(logs: Sequence[Path], options: Options, source: str, as_json: bool, **given: Any) -> None:
    """Scan logs against the server's contracts, and send it the daily counts.

    Each LOG is a file, which may be gzipped, a folder of them, or - for standard input. A read counts once, however
    often it is pushed. --views gives the source its catalog, and --manifest its dbt lineage. Neither needs a LOG.
    No query text is sent, unless the source is set to keep queries.
    """
    if not (logs or options.views or given["manifest"]):
        raise click.UsageError("Give a LOG, a schema dump with --views, or a dbt manifest with --manifest.")
    push.require_source_name(source)
    start, end = _moment(given["start"], "--from", options), _moment(given["end"], "--to", options)
    scope, client = SenderClaim(set(given["contracts"]), start, end), connect(given["url"], given["token"])
    catalog = Catalog.from_json(client.get("usage/catalog/"))
    if logs:
        scope.check(catalog, datetime.now(UTC))
    sent: dict[str, Any] = {"source": source}
    lines = []
    if given["manifest"]:
        sent["manifest"] = push.send_manifest(client, given["manifest"], catalog, options.dialect, source=source)
        lines.append(push.manifest_summary(sent["manifest"]))
        catalog = Catalog.from_json(client.get("usage/catalog/"))  # so that the scan notes who reads its models
    if not logs:
        if options.views:
            sent |= push.send_catalog(client, _dump_alone(catalog, options), options, source=source)
            lines.append(push.catalog_summary(sent["catalog"]))
        click.echo(json.dumps(sent) if as_json else "\n".join(lines))
        return
    results = scan_logs(logs, catalog, push.with_known(client, source, replace(options, keep_times=True)))
    click.echo(usage_report.summary(results), err=True)
    label = "".join(filter(str.isprintable, ", ".join(Path(result.name).name for result in results)))
    batches = pack(results, catalog, scope)
    sent |= push.send_catalog(client, report_of(results, batches, catalog), options, source=source, batches=batches)
    sent |= push.send(client, batches, source=source, label=label)
    report = usage_report.as_json(results, totals(counted_once(results, scope), catalog)) if as_json else {}
    click.echo(json.dumps(report | sent) if as_json else "\n".join([*lines, push.summary(sent)]))


def _dump_alone(catalog: Catalog, options: Options) -> Report:
    from governance.engine.usage.analysing import read_views
    from governance.engine.usage.sql.analyser import Analyser

    return Report(dump=read_views(Analyser(catalog), options))


def _moment(text: str | None, flag: str, options: Options) -> datetime | None:
    if text is None:
        return None
    try:
        return (
            datetime.now(UTC) if text == "now" else TimestampParser(options.time_zone, options.date_order).parse(text)
        )
    except ValueError:
        raise click.BadParameter("Give a time like 2027-01-05T09:30:00Z, a date, or now.", param_hint=flag) from None


def scan_logs(logs: Sequence[Path], catalog: Catalog, options: Options) -> list[LogResult]:
    """Scan with a progress bar on standard error, where that is a terminal."""
    from governance.engine.usage.scanner import scan

    ahead = second_process.ahead if second_process.is_available() else None
    with _log_files(logs) as files:
        size = sum(file.size for file in files) or 1
        with click.progressbar(length=size, label="Scanning", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
            try:
                return scan(files, catalog, options, progress=lambda now: bar.update(now.done - bar.pos), ahead=ahead)
            except AmbiguousMoment as error:
                flag = "--date-order" if isinstance(error, AmbiguousDateOrder) else "--time-zone"
                raise InputError(f"{error.message} The option is {flag}.", file=error.file) from error


@contextmanager
def _log_files(paths: Sequence[Path]) -> Iterator[list[LogFile]]:
    with ExitStack() as stack:
        yield [file for path in paths for file in _files_at(path, stack)]


def _files_at(path: Path, stack: ExitStack) -> list[LogFile]:
    if path.is_dir():
        files = [LogFile.at(each) for each in sorted(path.iterdir()) if each.is_file() and each.name[0] != "."]
        if not files:
            raise InputError("This folder holds no logs.", file=str(path))
        return files
    if str(path) != "-" and (path.is_file() or not path.exists()):
        return [LogFile.at(path)]
    from governance.engine.files.scratch import scratch_folder

    # A pipe can be read only once, and a scan looks at the start of a log before it reads it all.
    spool = stack.enter_context(scratch_folder(Path(tempfile.gettempdir()))) / "log"
    with click.open_file(str(path), "rb") as source, spool.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return [LogFile.at(spool, "standard input" if str(path) == "-" else str(path))]


def _sql_files(path: Path) -> list[Path]:
    files = sorted(path.rglob("*.sql")) if path.is_dir() else [path]
    if not files:
        raise InputError("This folder holds no .sql files.", file=str(path))
    return files


def _catalog(paths: Sequence[Path]) -> tuple[Catalog, tuple[tuple[str, str], ...]]:
    """With the views that the contracts hold."""
    from governance.engine.formats import find_contracts, load_path

    contracts = [load_path(file) for file in find_contracts(paths)]
    catalog = Catalog.build((each.slug, each.semver.major if each.semver else 0, each) for each in contracts)
    if not catalog.tables:
        raise InputError("No contract with a table was found.", file=", ".join(map(str, paths)))
    return catalog, tuple(view for each in contracts for view in views_of(each))
