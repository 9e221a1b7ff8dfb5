"""What `forewarn validate` asks of a server: a contract by its slug, and a place to record the run."""

import os
import re
from datetime import UTC, datetime
from typing import Any

import click

from governance.cli import Undecided, client
from governance.engine import formats
from governance.engine.contract import Contract
from governance.engine.quality.result import Result

_SLUG = re.compile(r"[A-Za-z0-9_-]{1,100}")
MOST_VIOLATIONS, LONGEST_TEXT = 5_000, 2_000


def find_contract(name: str, major: int | None, url: str | None, token: str | None, **reading: Any) -> Contract:
    """A file wins over a slug. A folder does not, as data often lies in one named after its contract."""
    if os.path.isfile(name) or not _SLUG.fullmatch(name):
        return formats.load_path(name, **reading)
    if client.is_configured(url, token):
        server = client.connect(url, token)
        if found := server.find(f"contracts/{name}/"):
            return formats.load(found["document"] if major is None else _document(server, name, major), format="odcs")
        missing = f"{server.url} has no such contract"
    else:
        missing = "FOREWARN_URL and FOREWARN_TOKEN are not set to fetch it from a server"
    if os.path.exists(name):
        return formats.load_path(name, **reading)
    raise Undecided(f"There is no file {name}, and {missing}.")


def _document(server: client.Client, slug: str, major: int) -> str:
    numbers = (each["version"] for each in server.results(f"contracts/{slug}/versions/"))  # newest first
    if number := next((each for each in numbers if each.startswith(f"{major}.")), None):
        return str(server.get(f"contracts/{slug}/versions/{number}/")["document"])
    raise Undecided(f"{slug} has no major version {major}.")


def parse_time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    try:
        moment = None if text is None else datetime.fromisoformat(text.strip())
    except ValueError:
        raise click.BadParameter("Write it like 2027-01-05T09:30:00Z.") from None
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def send(server: client.Client, result: Result, **details: Any) -> client.Answer:
    """Warnings and reasons stay behind: they can quote the file."""
    body = {key: value for key, value in result.as_report().items() if key != "warnings"}
    body["not_run"] = [{"field": each.field, "rule": each.rule} for each in result.not_run]
    worst = sorted(body["violations"], key=lambda each: -each["rows"])[:MOST_VIOLATIONS]
    body["violations"] = [{key: _clipped(value) for key, value in each.items()} for each in worst]
    try:
        return server.post("runs/", body | {key: value for key, value in details.items() if value is not None})
    except Undecided as error:
        raise Undecided(f"The data was checked, but the run was not recorded. {error.message}") from None


def _clipped(value: Any) -> Any:
    return value[:LONGEST_TEXT] if isinstance(value, str) else value


def describe(answer: client.Answer, server: client.Client) -> list[str]:
    link = f"{server.url}/runs/{answer['id']}/"
    if answer.status != 201:
        return [f"This run was already recorded: {link} (give --run-id to record the same data again)."]
    notes = [*answer["warnings"], *(each["message"] for each in answer["drift"])]
    return [f"Recorded the {'backfill' if answer['backfill'] else 'run'}: {link}", *(f"warning: {n}" for n in notes)]
