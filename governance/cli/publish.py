"""`forewarn publish`: register what was merged."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from governance.cli import client
from governance.cli.check import gate_options, paths_argument
from governance.cli.gating import baselines
from governance.cli.gating.outcomes import Asked, results
from governance.cli.gating.publishing import Action, Plan, Publisher
from governance.cli.gating.remote import Remote
from governance.cli.gating.sources import Reader
from governance.cli.options import print_json, print_warnings
from governance.cli.reports import print_report, render
from governance.cli.reports.result import one_line
from governance.engine.changes.verdict import Reason


@click.command("publish")
@paths_argument
@click.option("--team", metavar="SLUG", help="Who owns new contracts. By default the team they name, or your only one.")
@click.option("--retire-deleted", "since", metavar="git:REF", help="Retire the contracts deleted since this commit.")
@click.option("--catch-up", is_flag=True, help="Also retire those deleted before it, which an earlier run missed.")
@gate_options
def command(
    paths: tuple[Path, ...], team: str | None, since: str | None, catch_up: bool, as_json: bool, **options: Any
) -> None:
    """Publish contracts, if the gate passes all of them. Each PATH is a contract or a folder of them.

    Exits 0 if all are published, now or earlier, 1 if the gate blocks, and 2 if that could not be decided.
    """
    if catch_up and since is None:
        raise click.UsageError("--catch-up goes with --retire-deleted.")
    reader = Reader(options["format"], options["dialect"])
    asked = Asked(options["strict"], options["side_by_side"], options["raised"])
    if since is None:
        survey = baselines.on_disk(paths, reader)
    else:
        survey = baselines.against_git(paths, since, reader, from_fork=True)
    publisher = Publisher(Remote(client.connect(options["url"], options["token"]), reader, asked), team)
    plans = publisher.plans(survey)
    if catch_up:
        plans += publisher.overdue(baselines.deleted_earlier(survey, paths), survey)
    if all(plan.outcome.verdict.passed for plan in plans):
        plans = _carry_out(plans, publisher, as_json)
    _report(plans, survey.warnings(), as_json, options["url"])
    raise SystemExit(0 if all(plan.outcome.verdict.passed for plan in plans) else 1)


def _carry_out(plans: list[Plan], publisher: Publisher, as_json: bool) -> list[Plan]:
    """Each line is printed as it happens, so that a failure half way leaves a true account."""
    done: list[Plan] = []
    for plan in plans:
        try:
            done.append(publisher.carry_out(plan))
        except client.ServerError as error:
            if not error.reasons:
                raise
            refused = plan.outcome.adding(reasons=[Reason("gate", text) for text in error.reasons])
            return [*done, replace(plan, outcome=refused), *plans[len(done) + 1 :]]
        click.echo(one_line(done[-1].sentence()), err=as_json)
    return done


def _report(plans: Sequence[Plan], notes: Sequence[str], as_json: bool, url: str | None) -> None:
    found = results([plan.outcome for plan in plans], notes, url)
    if as_json:
        print_json(json.loads(render(found, "json")) | {"contracts": [plan.as_json() for plan in plans]})
    elif blocked := [each for each in found if each.failed]:
        print_report(blocked)
        wrote = any(plan.done and plan.action is not Action.UNCHANGED for plan in plans)
        click.echo("Nothing else was published." if wrote else "Nothing was published.")
    else:
        warnings = [warning for plan in plans for warning in plan.warnings()]
        print_warnings(dict.fromkeys(map(one_line, [*warnings, *notes])))
