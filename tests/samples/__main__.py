"""`python -m tests.samples` stores this release's sample database here, with the facts that it holds.

Run it once for each release that adds a migration, and never change a sample afterwards. Its key, token and
password are made up, and open nothing else.
"""

import argparse
import json
import os
import sys
import tempfile
import tomllib
from contextlib import chdir
from datetime import datetime
from pathlib import Path

import django
import time_machine

from tests.support.server import ROOT, environment

KEY = "the secret key of the sample databases"


def build(backup):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        env = environment(Path(folder), FOREWARN_SECRET_KEY=KEY, FOREWARN_LOG_LEVEL="warning")
        os.environ.clear()
        os.environ.update(env)
        _set_up_django()
        facts = _fill_and_save(backup)
    backup.with_suffix(".json").write_text(json.dumps(facts, default=str, sort_keys=True) + "\n")
    empty = [table for table, count in facts["facts"]["rows"].items() if not count]
    print(f"Wrote {backup.name} and its facts. Tables with no rows: {', '.join(empty) or 'none'}.")


def _fill_and_save(backup):
    from django.core.management import call_command

    from governance import schema
    from tests.samples import content, facts
    from tests.support.cast import START, Clock

    schema.migrate()
    with time_machine.travel(START, tick=False) as traveller:
        clock = Clock(traveller)
        token = content.fill(clock)
        call_command("backup", str(backup))
        return {"now": clock.now.isoformat(), "token": token, "facts": facts.gather(token)}


def read(stored):
    """Print the facts of the database that the settings name, as of the moment that a sample was made."""
    _set_up_django()
    from tests.samples import facts

    with time_machine.travel(datetime.fromisoformat(stored["now"]), tick=False):
        print(json.dumps(facts.gather(stored["token"]), default=str))


def _set_up_django():
    os.environ["DJANGO_SETTINGS_MODULE"] = "governance.settings"
    django.setup()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=Path(__file__).parent, metavar="FOLDER")
    parser.add_argument("--read", type=Path, metavar="FACTS", help=read.__doc__)
    options = parser.parse_args()
    if options.read:
        return read(json.loads(options.read.read_text()))
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    backup = options.into.resolve() / f"{release}.backup"
    if backup.exists():
        sys.exit(f"{backup} exists. Raise the version or, if {release} is not released yet, delete that file first.")
    return build(backup)


if __name__ == "__main__":
    main()
