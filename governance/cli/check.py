"""`forewarn check`: the gate, for a pull request."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from governance.cli import Undecided, client
from governance.cli.gating import baselines, proposing
from governance.cli.gating.base import find_base
from governance.cli.gating.baselines import GIT, Step, Survey
from governance.cli.gating.identity import with_former_id
from governance.cli.gating.offline import Offline
from governance.cli.gating.outcomes import Asked, Outcome, results
from governance.cli.gating.remote import Remote
from governance.cli.gating.schemas import SchemaReader
from governance.cli.gating.sources import Reader
from governance.cli.options import dialect_option, encoding_option, format_option, json_option, migration_tool_options
from governance.cli.reports import output_option, print_report
from governance.engine.changes import Diff
from governance.engine.changes.verdict import Announcements, Verdict
from governance.engine.formats import NEEDS_A_DATABASE
from governance.engine.formats.selection import Selection
from governance.engine.gate.doubts import new_doubts
from governance.engine.gate.real_schema import RealSchema, related_names
from governance.engine.gate.schemas import SchemaCheck

SCHEMA_ONLY = (
    "Only the schema was checked. With no server and nothing to compare with, changes to the contract itself, "
    "its version, its notice and its consumers were not checked."
)

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))


def gate_options(function: Callable[..., None]) -> Callable[..., None]:
    """What `check` and `publish` must agree on, so that what passed in the pull request passes after the merge."""
    options = [
        click.option("--strict", is_flag=True, help="Block risky changes too."),
        click.option("--side-by-side", is_flag=True, help="Serve a new major version beside the one before."),
        click.option("--raise", "raised", metavar="FIELD", multiple=True, help="Treat its changes as breaking."),
        client.server_options,
        format_option,
        dialect_option,
        migration_tool_options,
        encoding_option,
        json_option,
    ]
    for option in reversed(options):
        function = option(function)
    return function


@dataclass(frozen=True, slots=True)
class Given:
    paths: tuple[Path, ...]
    against: str | None
    since: str | None
    schemas: tuple[str, ...]
    schema_names: tuple[str, ...]
    propose: bool
    reference: str | None
    url: str | None
    token: str | None

    @property
    def asks_server(self) -> bool:
        return not self.against and bool(self.propose or self.since or client.is_configured(self.url, self.token))


@click.command("check")
@paths_argument
@click.option("--against", metavar="FILE|git:REF", help="Compare with this file, folder or commit, with no server.")
@click.option("--since", metavar="git:REF", help="The base of this change. From CI or the default branch by default.")
@click.option(
    "--schema",
    "schemas",
    metavar="PATH|URL",
    multiple=True,
    help="Migrations, a dbt manifest, a schema file or a postgresql:// database that must keep the contracts.",
)
@click.option(
    "--map-schema",
    "schema_names",
    metavar="BUILT=REAL",
    multiple=True,
    help="Read the database schema BUILT, which only CI has, as production's REAL.",
)
@click.option("--propose", is_flag=True, help="Open or update the pull request's proposal, and print its link.")
@click.option("--reference", metavar="TEXT", help="The pull request, for --propose. From CI or the branch by default.")
@output_option
@gate_options
def command(format: str | None, dialect: str | None, as_json: bool, output: str | None, **options: Any) -> None:
    """Block a breaking change until its notice has been served. Each PATH is a contract or a folder of them.

    Exits 0 if the change may ship, 1 if it is blocked, and 2 if that could not be decided.
    """
    asked = Asked(options.pop("strict"), options.pop("side_by_side"), options.pop("raised"))
    given, reader = Given(**options), Reader(format, dialect)
    _refuse_clashes(given, as_json and output not in (None, "json"))
    survey = _survey(given, reader)
    schemas = _read_schemas(given, survey, dialect, asked)
    outcomes = _outcomes(given, survey, schemas, reader, asked)
    notes = survey.warnings([Path(place) for place in given.schemas])
    print_report(results(outcomes, notes, given.url), output, as_json=as_json)
    raise SystemExit(0 if all(each.verdict.passed for each in outcomes) else 1)


def _refuse_clashes(given: Given, two_outputs: bool) -> None:
    if two_outputs:
        raise click.UsageError("Choose one of --json and --output.")
    if "" in (given.against, given.since, *given.schemas):  # a variable that CI did not set
        raise click.UsageError("--against, --since and --schema cannot be empty.")
    if given.against and (given.propose or given.since):
        raise click.UsageError("--propose and --since need the server, and --against does without it. Choose one.")
    if given.reference and not given.propose:
        raise click.UsageError("--reference goes with --propose.")
    if not all(re.fullmatch(r"[^=.]+=[^=.]+", each) for each in given.schema_names):
        raise click.UsageError("--map-schema takes two names of schemas, as in dbt_ci=analytics.")
    if not (given.against or given.schemas or given.asks_server):
        raise Undecided("There is nothing to check against. Set FOREWARN_URL and FOREWARN_TOKEN, or give --against.")


def _survey(given: Given, reader: Reader) -> Survey:
    if given.against and given.against.startswith(GIT):
        return baselines.against_git(given.paths, given.against, reader)
    if given.against:
        return baselines.against_files(given.paths, Path(given.against), reader)
    base = given.since or find_base(given.paths)
    if base is None:
        return baselines.on_disk(given.paths, reader)
    survey = baselines.against_git(given.paths, base, reader, from_fork=True)
    baselines.add_deleted_neighbours(survey, given.paths)
    return survey


def _read_schemas(given: Given, survey: Survey, dialect: str | None, asked: Asked) -> list[RealSchema]:
    """Only the contracted tables are read in full. Side by side, the server may know of others."""
    names = [name for each in survey.present for name in related_names(each.contract)]
    names += [table.stored_name for each in survey.present for table in each.contract.tables]
    only = Selection() if asked.side_by_side else Selection.of(names)
    schema_names = [(built, real) for built, _, real in (each.partition("=") for each in given.schema_names)]
    reader = SchemaReader(dialect, only, survey.snapshot, schema_names)
    schemas = [schema for place in given.schemas for schema in reader.read(place)]
    if schemas and all(each.is_only_code for each in schemas):
        raise Undecided(f"{given.schemas[0]}: These migrations are written in code. {NEEDS_A_DATABASE}")
    return schemas


def _outcomes(given: Given, survey: Survey, schemas: list[RealSchema], reader: Reader, asked: Asked) -> list[Outcome]:
    if given.asks_server:
        return _from_server(Remote(client.connect(given.url, given.token), reader, asked), survey, schemas, given)
    offline = Offline.of(survey, asked)
    if given.against or survey.snapshot:
        return [_held_offline(offline.outcome(step), step, offline, schemas) for step in survey.steps]
    blank = Verdict(Diff(warnings=(SCHEMA_ONLY,)))
    return [_held_offline(Outcome(each, blank), Step(None, each), offline, schemas) for each in survey.present]


def _held_offline(outcome: Outcome, step: Step, offline: Offline, schemas: Sequence[RealSchema]) -> Outcome:
    if step.old and step.new and step.new.contract.format == "sql":
        outcome = outcome.adding(reasons=new_doubts(step.old.contract, step.new.contract, schemas))
    if outcome.deleted or not schemas:
        return outcome
    if outcome.side_by_side and step.old:
        outcome = outcome.adding(reasons=SchemaCheck.of(step.old.contract, schemas).still_served())
    check, announced = SchemaCheck.of(outcome.source.contract, schemas), Announcements(offline.announcements(step))
    return replace(outcome, verdict=check.applied(outcome.verdict, announced, {}, offline.asked.strict))


def _from_server(remote: Remote, survey: Survey, schemas: Sequence[RealSchema], given: Given) -> list[Outcome]:
    reference = (given.reference or proposing.reference(given.paths[0])) if given.propose else ""
    present = [with_former_id(remote.outcome(source), survey, remote) for source in survey.present]
    outcomes = [*present, *map(remote.removal, survey.deleted)]
    if reference:
        outcomes = [proposing.propose(each, remote, reference) for each in outcomes]
    return [_held_on_server(each, remote, schemas) if schemas and not each.deleted else each for each in outcomes]


def _held_on_server(outcome: Outcome, remote: Remote, schemas: Sequence[RealSchema]) -> Outcome:
    if outcome.side_by_side:
        outcome = outcome.adding(reasons=SchemaCheck.of(remote.newest(outcome.source), schemas).still_served())
    check = SchemaCheck.of(outcome.source.contract, schemas)
    shortfalls = check.shortfalls
    known = bool(shortfalls) and not outcome.is_new
    announced = remote.announcements(outcome.source) if known else []
    users = remote.users(outcome.source, [each.path for each in shortfalls]) if known else {}
    return replace(
        outcome, verdict=check.applied(outcome.verdict, Announcements(announced), users, remote.asked.strict)
    )
