"""docs/reference.md names everything that the code has."""

import re

import click
from django.conf import settings
from django.core.management import get_commands

from governance import cli
from governance.api.ingest import spans
from governance.api.quality import runs
from governance.engine import limits
from governance.engine.files.uploads import sheets
from governance.engine.formats import draft, uploaded
from governance.engine.formats.migrations import folder
from governance.engine.policy import Policy
from governance.services.ingest import slots
from tests.guards import routes
from tests.support.server import ROOT

REFERENCE = (ROOT / "docs" / "reference.md").read_text()


def commands(group, prefix):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command, f"{prefix} {name}") if isinstance(command, click.Group) else [f"{prefix} {name}"]


def test_it_names_every_setting_and_no_other():
    source = "".join(path.read_text() for path in (ROOT / "governance").rglob("*.py"))
    name = r"(?:FOREWARN_[A-Z_]+|(?:DATABASE|REDIS|EMAIL)_URL)"
    assert set(re.findall(f"`({name})`", REFERENCE)) == set(re.findall(f'"({name})"', source))


def test_it_names_every_command():
    managing = [f"forewarn manage {name}" for name, app in get_commands().items() if app == "governance"]
    assert [each for each in (*commands(cli.main, "forewarn"), *managing) if f"`{each}" not in REFERENCE] == []


def test_it_names_every_policy_key():
    keys = [re.sub("_(.)", lambda letter: letter[1].upper(), name) for name in Policy.__dataclass_fields__]
    assert [key for key in keys if f"| `{key}` |" not in REFERENCE] == []


def test_it_names_every_part_of_the_api():
    paths = [route.template.removeprefix(routes.API) for route in routes.everything() if routes.API in route.template]
    words = {word for path in paths for word in path.split("/") if word and "%" not in word}
    assert [word for word in words if not re.search(f"[`/ ]{word}[`/]", REFERENCE)] == []


def test_its_limits_are_those_of_the_code():
    rows = dict(re.findall(r"^\| (.+) \| (.+) \|$", REFERENCE.partition("## Limits")[2], re.M))
    stated = {
        "A document": [
            limits.MAX_DOCUMENT_BYTES // 10**6,
            limits.MAX_FIELDS,
            limits.MAX_VALUES,
            limits.MAX_ALIAS_VALUES,
        ],
        "Nesting": [limits.MAX_NESTING, draft.MAX_DEPTH],
        "Names": [limits.MAX_NAME_LENGTH, limits.MAX_PATH_LENGTH, limits.MAX_SLUG_LENGTH, limits.MAX_VERSION_LENGTH],
        "A folder of migrations": [folder.MAX_FILES, limits.MAX_MIGRATION_BYTES // 10**6],
        "An import of contracts": [uploaded.MAX_FILES, uploaded.MAX_BYTES // 10**6],
        "A spreadsheet of consumers": [sheets.MAX_ROWS, sheets.MAX_COLUMNS, sheets.MAX_BYTES // 10**6],
        "A JSON body or a form": [settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20],
        "An upload of logs": [settings.FOREWARN_MAX_UPLOAD_SIZE >> 20],
        "A batch of usage": [slots.MAX_ROWS, spans.MAX_GAPS],
        "A run": [runs.MAX_VIOLATIONS, runs.MAX_PERCENTILES],
        "API calls": [settings.FOREWARN_API_RATE],
    }
    assert {name: [*map(int, re.findall(r"\d+", rows[name].replace(",", "")))] for name in stated} == stated
