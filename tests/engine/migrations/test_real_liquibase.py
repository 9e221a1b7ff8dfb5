"""Real Liquibase on PostgreSQL is the oracle for the changelog beside this file.

It runs where `liquibase` is on the path. The makers' npm package, liquibase@4.28.1, has it in dist/liquibase.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from governance.engine.changes import compare
from governance.engine.formats import load_schema, migration_options
from tests.support.postgres import read_database

CHANGELOG = Path(__file__).parent / "changelog"
LIQUIBASE = shutil.which("liquibase")


def shape(contract):
    tables = [table for table in contract.tables if not table.name.startswith("databasechangelog")]
    return {
        table.name: [
            (each.name, each.required, each.has_default, each.unique, each.references) for each in table.fields
        ]
        for table in tables
    }


def replayed(**options):
    with migration_options.stated(**options):
        return load_schema(CHANGELOG, dialect="postgres")


@pytest.mark.slow
@pytest.mark.skipif(not LIQUIBASE, reason="Liquibase is not installed")
@pytest.mark.parametrize(("contexts", "labels"), [("", ""), ("prod,seed", "!beta")])
def test_a_changelog_replays_to_what_liquibase_makes_of_it(postgres, contexts, labels):
    database = postgres.create_database()
    command = [LIQUIBASE, "update", "--changelog-file=master.xml", "--username=postgres"]
    command.append(f"--url=jdbc:postgresql://127.0.0.1:{postgres.port}/{database}")
    if contexts:
        command += [f"--context-filter={contexts}", f"--label-filter={labels}"]
    quick = {"JAVA_OPTS": "-XX:TieredStopAtLevel=1"}
    done = subprocess.run(command, cwd=CHANGELOG, env=os.environ | quick, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    real, ours = read_database(postgres.url(database)), replayed(contexts=contexts, labels=labels)
    assert shape(ours) == shape(real)
    retyped = ("type-changed", "limit-tightened", "limit-widened", "scale-changed", "time-zone-changed")
    assert [each.message for each in compare(ours, real).changes if each.rule in retyped] == []


def test_the_changelog_leaves_the_columns_that_liquibase_gave_it():
    contract = replayed(contexts="prod,seed", labels="!beta")
    assert {name: " ".join(each[0] for each in columns) for name, columns in shape(contract).items()} == {
        "ships": "id callSign flag photo built tons active name",
        "calls": "id ship fee note",
        "flags": "id ten LOUD seed raw sized one two from_file later",
        "States": "code",
        "notes": "id note",
    }
    assert {each.code for each in contract.warnings} == {"assumed", "not-modelled", "must-be-sent"}
