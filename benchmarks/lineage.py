"""Column lineage: `python -m benchmarks.lineage [accuracy] [speed] [scale] [--scripts PATH...]`.

Needs PostgreSQL and the dev extra, and exits 1 if a target is missed. The scripts are generated, unless `--scripts`
names files or folders of PostgreSQL's SQL. Those must also make the tables that they read, which are given a contract.
"""

import argparse
import compileall
import json
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

import governance
from governance.engine.files.text import read_text
from governance.engine.usage.sql.sqltext import DOTTED_NAME, Sql
from tests.engine.usage.lineage.layers import Layers
from tests.engine.usage.lineage.oracle import Oracle, found_edges, paths
from tests.support.postgres import Postgres

MIN_RECALL, MIN_PRECISION, MIN_GAIN = 0.998, 0.97, 3
MAX_GROWTH = 1.25  # of the time for each model
RUNS = 2
GROUP = 20
BUILDS = re.compile(
    r"CREATE\s+(?:OR\s+REPLACE\s+)?(?:TABLE|(?:MATERIALIZED\s+)?VIEW)\s+(?:IF\s+NOT\s+EXISTS\s+)?"
    rf"({DOTTED_NAME}\s*(?:\([^()]*\))?)\s*AS\b(.*?)(?:WITH\s+(?:NO\s+)?DATA)?",
    re.IGNORECASE | re.DOTALL,
)
DECLARES = re.compile(r"(?i)CREATE\s+(?:OR\s+REPLACE\s+)?(?:TABLE|SCHEMA|TYPE|DOMAIN|SEQUENCE|FUNCTION|AGGREGATE)\b")
# One call for each query, which gives all of its columns.
SQLGLOT = """
import json, sys
from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema
given = json.load(open(sys.argv[1]))
schema, count = MappingSchema(given["schema"], dialect="postgres"), 0
for query in given["queries"]:
    try:
        nodes = lineage(None, query, schema, dialect="postgres")
    except Exception:
        continue
    count += sum(isinstance(each.expression, exp.Table) for node in nodes.values() for each in node.walk())
assert count
"""


class Project(NamedTuple):
    scripts: dict[str, str]  # those that build a table or a view, by the names of their files
    schema: str  # the others
    queries: list[str]  # of the builds that PostgreSQL took, in an order in which it did
    oracle: Oracle
    search_path: str


def generated(count: int, seed: int) -> dict[str, str]:
    layers = Layers(seed)
    return {"schema": "CREATE SCHEMA base; CREATE SCHEMA marts;\n" + layers.schema(), **dict(layers.views(count))}


def in_files(given: list[Path]) -> dict[str, str]:
    files = [file for path in given for file in (sorted(path.rglob("*.sql")) if path.is_dir() else [path])]
    return {str(file): read_text(file) for file in files}


def built(scripts: dict[str, str], search_path: str) -> Project:
    """PostgreSQL makes every build as a view. What it refuses is tried again, for as long as that helps."""
    waiting = {name: list(_statements(text)) for name, text in scripts.items()}
    building = {name: scripts[name] for name, statements in waiting.items() if any(map(BUILDS.fullmatch, statements))}
    queries: list[str] = []
    with Postgres() as server, server.connect() as connection:
        for name in search_path.split(","):
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {name}")
        while True:
            left = {}
            for name, statements in waiting.items():
                connection.execute(f"SET search_path = {search_path}")
                left[name] = [each for each in statements if not _is_done(connection, each, queries)]
            if left == waiting:
                break
            waiting = left
        oracle = Oracle(connection)
    refused = sum(bool(BUILDS.fullmatch(each)) for statements in waiting.values() for each in statements)
    print(f"PostgreSQL made {len(queries):,} views from {len(building):,} scripts, and refused {refused:,}.")
    if not queries:
        sys.exit("Give the scripts that make the tables too, and --search-path if they need one.")
    schema = ";\n".join(text for name, text in scripts.items() if name not in building)
    return Project(building, schema, queries, oracle, search_path)


def _statements(script: str) -> Iterator[str]:
    for each in Sql.read(re.sub(r"(?m)^\s*\\.*", "", script), "postgres").statements():
        if BUILDS.fullmatch(each.text) or DECLARES.match(each.text) or re.match(r"(?i)SET\s+search_path", each.text):
            yield each.text


def _is_done(connection: Any, statement: str, queries: list[str]) -> bool:
    build = BUILDS.fullmatch(statement)
    try:
        connection.execute(f"CREATE VIEW {build[1]} AS {build[2]}" if build else statement)
    except psycopg.Error:
        return False
    if build:
        queries.append(build[2])
    return statement[:3].upper() != "SET"


def command(folder: Path, scripts: dict[str, str], tables: dict[str, list[str]], search_path: str) -> list[str | Path]:
    """`forewarn lineage`, with a contract for these tables. The files are in no useful order."""
    (folder / "sql").mkdir()
    for number, text in enumerate(sorted(scripts.values())):
        (folder / "sql" / f"{number}.sql").write_text(text)
    listed = [
        {"name": name.replace(".", "__"), "physicalName": name, "properties": [{"name": each} for each in columns]}
        for name, columns in tables.items()
    ]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "base", "version": "1.0.0", "status": "active"}
    (folder / "base.yaml").write_text(json.dumps(contract | {"schema": listed}))
    options: list[str | Path] = ["--contracts", folder / "base.yaml", "--search-path", search_path, "--json"]
    return ["-m", "governance", "lineage", folder / "sql", *options]


def base_tables(oracle: Oracle) -> dict[str, list[str]]:
    tables = {oid: table for oid, table in oracle.tables.items() if oid not in oracle.views}
    return {f"{table.schema}.{table.name}": list(oracle.columns[oid].values()) for oid, table in tables.items()}


def accuracy(project: Project) -> bool:
    """Edges of one step come from the engine, and whole paths from the command. A possible edge is never a find."""
    oracle, true = project.oracle, project.oracle.edges()
    views = {oracle.tables[oid].name for oid in oracle.views}
    scripts = {"": project.schema, **dict(sorted(project.scripts.items()))}
    values, claimed, _ = found_edges(scripts, tuple(project.search_path.split(",")))
    is_met = _scored("value edges", true, values, {edge for edge in claimed if edge[1][0] in views})

    tables = base_tables(oracle)
    with tempfile.TemporaryDirectory() as name:
        arguments = command(Path(name), project.scripts, tables, project.search_path)
        result = json.loads(subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, check=False).stdout)
    ends = [
        ((tuple(end["field"].partition("__")[2].split(".")), (end["table"].split(".")[-1], end["column"])), end["kind"])
        for end in result["edges"]
        if end["column"] and end["table"].split(".")[-1] in views
    ]
    starts = [(table.partition(".")[2], column) for table, columns in tables.items() for column in columns]
    values, claimed = {path for path, kind in ends if kind == "value"}, {path for path, _ in ends}
    return _scored("paths of any length", paths(true, starts), values, claimed) and is_met


def _scored(what: str, true: set[Any], values: set[Any], claimed: set[Any]) -> bool:
    recall, precision = len(true & values) / len(true), len(true & claimed) / len(claimed)
    print(f"{len(true):,} {what}: recall {recall:.2%}, precision {precision:.2%}.")
    for edge in [*sorted(true - values)[:10], *sorted(claimed - true)[:10]]:
        print("  missed" if edge in true else "  wrong", edge)
    return recall >= MIN_RECALL and precision >= MIN_PRECISION


def cpu_seconds(*arguments: str | Path) -> float:
    """Of a whole process. Exit code 2 means that it gave its result, and named a statement as not understood."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *arguments], check=False, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode and b"not understood" not in done.stderr:
        sys.exit(done.stderr.decode())
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(project: Project) -> bool:
    """sqlglot is given the columns of every table and view, so it has no order to find."""
    known: dict[str, dict[str, dict[str, str]]] = {}
    for oid, table in project.oracle.tables.items():
        known.setdefault(table.schema, {})[table.name] = dict.fromkeys(project.oracle.columns[oid].values(), "unknown")
    with tempfile.TemporaryDirectory() as name:
        given = Path(name) / "given.json"
        given.write_text(json.dumps({"schema": known, "queries": project.queries}))
        arguments = command(Path(name), project.scripts, base_tables(project.oracle), project.search_path)
        turns = [(cpu_seconds(*arguments), cpu_seconds("-c", SQLGLOT, given)) for _ in range(RUNS)]
    ours, theirs = map(min, zip(*turns, strict=True))
    print(f"CPU time: forewarn lineage {ours:.2f} s, sqlglot.lineage {theirs:.2f} s, a ratio of {theirs / ours:.1f}.")
    return theirs / ours >= MIN_GAIN


def scale(sizes: list[int]) -> bool:
    """The models are in groups, so that what is printed grows in step with what is read."""
    layers = Layers(seed=1)
    tables, group = dict(layers.tables), dict(layers.views(GROUP))
    each = []
    for size in sizes:
        scripts = {
            f"{number}{name}": text.replace("marts.v", f"marts.g{number}v")
            for number in range(size // GROUP)
            for name, text in group.items()
        }
        with tempfile.TemporaryDirectory() as folder:
            seconds = cpu_seconds(*command(Path(folder), scripts, tables, "public"))
        each.append(seconds / size)
        print(f"{size:,} models: {seconds:.2f} s of CPU time, {1000 * seconds / size:.2f} ms each.", flush=True)
    return each[-1] <= each[0] * MAX_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="accuracy and scale by default, or with --scripts accuracy and speed")
    parser.add_argument("--scripts", type=Path, nargs="+", metavar="PATH")
    parser.add_argument("--search-path", default="public")
    parser.add_argument("--models", type=int, default=500, help="how many to generate")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 5_000])
    given = parser.parse_args()
    if not set(given.parts) <= {"accuracy", "speed", "scale"}:
        parser.error("The parts are accuracy, speed and scale.")
    wanted = given.parts or ["accuracy", "speed" if given.scripts else "scale"]
    compileall.compile_dir(Path(governance.__file__).parent, quiet=1)  # as `pip install` does, and did for sqlglot
    results = []
    if parts := [part for part in (accuracy, speed) if part.__name__ in wanted]:
        scripts = in_files(given.scripts) if given.scripts else generated(given.models, given.seed)
        project = built(scripts, given.search_path)
        results += [part(project) for part in parts]
    if "scale" in wanted:
        results.append(scale(given.sizes))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
