"""Column lineage: `python -m benchmarks.lineage [accuracy] [speed] [scale] [--folder DIR --schema FILE]`.

Needs PostgreSQL and the dev extra. With no folder the scripts are generated. A folder's scripts must each make one
table with CREATE TABLE AS, from one another and from the tables in the schema file. Its other files are run first.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.engine.usage.lineage.layers import Layers
from tests.engine.usage.lineage.oracle import Oracle, found_edges, found_paths
from tests.support.postgres import Postgres

MAKES = re.compile(
    r"(?is)^(?:\s|--[^\n]*|DROP\s+TABLE[^;]*;)*CREATE\s+(?:TABLE|VIEW)\s+([\w.]+)\s*(\([^()]*\))?\s*AS\b(.*)"
)
# Given the schema and the build order, in one call for each script.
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


def generated(count: int, seed: int) -> tuple[str, dict[str, str]]:
    layers = Layers(seed)
    return "CREATE SCHEMA base; CREATE SCHEMA marts;\n" + layers.schema(), dict(layers.views(count))


def built(schema: str, scripts: dict[str, str], path: str) -> tuple[Oracle, dict[str, str]]:
    """Each script is run as a view. Gives those that PostgreSQL took, in an order in which it did."""
    import psycopg

    done: dict[str, str] = {}
    with Postgres() as server, server.connect() as connection:
        connection.execute(schema)
        connection.execute("".join(f"CREATE SCHEMA IF NOT EXISTS {name};" for name in path.split(",")))
        connection.execute(f"SET search_path = {path}")
        for _ in scripts:
            before = len(done)
            for name, text in scripts.items():
                made = MAKES.match(text)
                try:
                    if name not in done:
                        connection.execute(f"CREATE VIEW {made[1]} {made[2] or ''} AS {made[3]}" if made else text)
                        done[name] = text
                except psycopg.Error:
                    continue
            if len(done) in (before, len(scripts)):
                break
        return Oracle(connection), {name: text for name, text in done.items() if MAKES.match(text)}


def accuracy(oracle: Oracle, schema: str, scripts: dict[str, str], path: str) -> None:
    values, claimed, builds = found_edges({"schema": schema} | dict(sorted(scripts.items())), tuple(path.split(",")))
    true = oracle.edges()
    print(f"{len(scripts):,} scripts with {len(true):,} value edges, of which {len(true - values):,} were missed.")
    print(f"Recall {len(true & values) / len(true):.2%}, precision {len(true & claimed) / len(claimed):.2%}.")
    for edge in [*sorted(true - values)[:10], *sorted(claimed - true)[:10]]:
        print("  missed" if edge in true else "  wrong", edge)
    found, paths = found_paths(builds, oracle)
    both = len(found & paths)
    print(f"{len(paths):,} paths of any length: recall {both / len(paths):.2%}, precision {both / len(found):.2%}.")


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, command)], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def forewarn(folder: Path, schema: str, scripts: dict[str, str], tables: dict[str, list[str]]) -> list[str | Path]:
    """The command, with a contract for these tables."""
    (folder / "sql").mkdir()
    for number, text in enumerate([schema, *sorted(scripts.values())]):
        (folder / "sql" / f"{number}.sql").write_text(text)
    listed = [
        {"name": name.replace(".", "_"), "physicalName": name, "properties": [{"name": each} for each in columns]}
        for name, columns in tables.items()
    ]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "base", "version": "1.0.0", "status": "active"}
    (folder / "base.yaml").write_text(json.dumps(contract | {"schema": listed}))
    return ["-m", "governance", "lineage", folder / "sql", "--contracts", folder / "base.yaml", "--json"]


def speed(oracle: Oracle, schema: str, scripts: dict[str, str], path: str) -> None:
    known: dict[str, dict[str, dict[str, str]]] = {}
    tables = {}
    for oid, table in oracle.tables.items():
        known.setdefault(table.schema, {})[table.name] = dict.fromkeys(oracle.columns[oid].values(), "unknown")
        if oid not in oracle.views:
            tables[f"{table.schema}.{table.name}"] = list(oracle.columns[oid].values())
    queries = [made[3] for made in map(MAKES.match, scripts.values()) if made]
    with tempfile.TemporaryDirectory() as name:
        given = Path(name) / "given.json"
        given.write_text(json.dumps({"schema": known, "queries": queries}))
        command = [*forewarn(Path(name), schema, scripts, tables), "--search-path", path]
        ours = min(cpu_seconds(*command) for _ in range(2))
        theirs = min(cpu_seconds("-c", SQLGLOT, given) for _ in range(2))
    print(
        f"CPU time: forewarn lineage {ours:.2f} s, sqlglot.lineage {theirs:.2f} s, {theirs / ours:.1f} times as long."
    )


def scale(sizes: list[int]) -> None:
    """Groups of 20 models, so that what is printed grows in step with what is read."""
    for size in sizes:
        scripts = {}
        for group in range(size // 20):
            layers = Layers(seed=1)
            schema = layers.schema()
            tables = dict(layers.tables)
            scripts |= {
                f"{group}{name}": text.replace("marts.v", f"marts.g{group}v") for name, text in layers.views(20)
            }
        with tempfile.TemporaryDirectory() as name:
            seconds = cpu_seconds(*forewarn(Path(name), schema, scripts, tables))
        print(f"{size:,} models: {seconds:.2f} s of CPU time, {1000 * seconds / size:.2f} ms each.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed", "scale"])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--schema", type=Path, help="The CREATE TABLE statements that the folder's scripts read.")
    parser.add_argument("--search-path", default="public")
    parser.add_argument("--models", type=int, default=1_000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5_000])
    parser.add_argument("--seed", type=int, default=2)
    given = parser.parse_args()
    if {"accuracy", "speed"} & set(given.parts):
        schema, scripts = generated(given.models, given.seed)
        if given.folder:
            schema = given.schema.read_text()
            scripts = {str(file): file.read_text() for file in sorted(given.folder.rglob("*.sql"))}
        oracle, scripts = built(schema, scripts, given.search_path)
        for part in (accuracy, speed):
            if part.__name__ in given.parts:
                part(oracle, schema, scripts, given.search_path)
    if "scale" in given.parts:
        scale(given.sizes)


if __name__ == "__main__":
    main()
