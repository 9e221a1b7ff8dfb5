"""How fast `forewarn usage scan` reads a PostgreSQL csvlog, beside a bare `csv.reader` pass, and in how much memory.

    python benchmarks/scan.py [--records 300000] [--tables 20] [--against CHECKOUT] [--tenfold]

Each figure is the better of two runs of a whole command. A scan uses two cores, so run this on an idle machine. Exits 1
if a target is missed. `--against` also times logs whose statements all differ, here and in another checkout that has
its own `.venv`.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

SHAPES = 4_000
DISTINCT = 5_000
RUNS = 2
MAX_RATIO = 3
MIN_GAIN = 2  # over the other checkout
MAX_MEGABYTES = 200
MAX_GROWTH = 1.25  # of memory, at ten times the records
COLUMNS = ["id", "account_id", "status", "amount", "created_at", *(f"attribute_{n}" for n in range(15))]
BARE = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='', encoding='utf-8')): pass"
QUERIES = [
    "SELECT {a}, {b}, {c} FROM {t} WHERE id = <n>",
    "SELECT {a}, sum({b}) FROM {t} WHERE {c} = '<s>' AND created_at > '2027-01-05' GROUP BY 1 ORDER BY 2 LIMIT <n>",
    "SELECT x.{a}, y.{b}\nFROM {t} x\nJOIN {u} y ON y.id = x.account_id\nWHERE x.{c} IN (<n>, <n>) AND y.id = '<s>'",
    "WITH recent AS (SELECT {a}, {b} FROM {t} WHERE {c} > <n>) SELECT {a}, count(*) FROM recent GROUP BY {a}",
    "UPDATE {t} SET {a} = '<s>', {b} = <n> WHERE {c} = <n>",
    '/* {{"app": "dbt", "node_id": "model.shop.{a}"}} */ SELECT "{b}", "{c}" FROM {t} WHERE amount > <n>',
    "SELECT * FROM {t} WHERE {a} = $1 AND {b} < $2 ORDER BY {c}",
    "SELECT {a}, {b} FROM app.sessions WHERE {c} = '<s>' AND expires_at > now()",
]
OUTPUTS = ["{x}", "{x}", "{x} AS {label}", "sum({x}) AS {label}", "coalesce({x}, {y})", "date_trunc('day', {x})"]
FILTERS = ["{x} = <n>", "{x} = '<s>'", "{x} IS NOT NULL", "{x} IN (<n>, <n>)", "{x} > {y}", "{x} LIKE '<s>%'"]
ENDINGS = ["", " GROUP BY 1", " ORDER BY {x} DESC", " LIMIT <n>", " ORDER BY {x} LIMIT <n>"]


def write_contracts(folder: Path, tables: int) -> None:
    folder.mkdir()
    properties = [{"name": name, "logicalType": "string"} for name in COLUMNS]
    for start in range(0, tables, 10):
        document = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": f"set-{start}", "version": "1.0.0"}
        document |= {"status": "active", "servers": [{"server": "prod", "type": "postgres", "schema": "sales"}]}
        document["schema"] = [{"name": f"table_{n}", "properties": properties} for n in range(start, start + 10)]
        (folder / f"{start}.odcs.json").write_text(json.dumps(document))


def service_query(tables: int, chance: random.Random) -> str:
    """One of a few queries, on any table and columns."""
    a, b, c = chance.sample(COLUMNS, 3)
    t, u = (f"sales.table_{chance.randrange(tables)}" for _ in range(2))
    return chance.choice(QUERIES).format(a=a, b=b, c=c, t=t, u=u)


def report_query(tables: int, chance: random.Random) -> str:
    """A query put together from parts, as a BI tool does, so that few have the same structure."""
    aliases = chance.sample("abcdefgh", chance.choice((1, 1, 2)))

    def filled(part: str) -> str:
        x, y = (f"{chance.choice(aliases)}.{chance.choice(COLUMNS)}" for _ in range(2))
        return part.format(x=x, y=y, label=f"measure_{chance.randrange(10**5)}")

    sources = [f"sales.table_{chance.randrange(tables)} {alias}" for alias in aliases]
    query = f"SELECT {', '.join(map(filled, chance.choices(OUTPUTS, k=chance.randint(1, 4))))} FROM {sources[0]}"
    if len(aliases) > 1:
        query += f" LEFT JOIN {sources[1]} ON {aliases[1]}.id = {aliases[0]}.account_id"
    query += f" WHERE {' AND '.join(map(filled, chance.choices(FILTERS, k=chance.randint(1, 2))))}"
    return query + filled(chance.choice(ENDINGS))


def labelled_query(tables: int, chance: random.Random) -> str:
    """A service's query on a few columns, with a generated alias, as some frameworks write."""
    t = f"sales.table_{chance.randrange(tables)}"
    return f"SELECT {chance.choice(COLUMNS)} AS col_{chance.randrange(10**9)}, status FROM {t} WHERE id = <n>"


WORKLOADS = {"services": service_query, "reports": report_query, "aliases": labelled_query}


def records(count: int, tables: int, workload: str, shapes: int) -> Iterator[str]:
    """One day of twelve logins, each with its own queries and a pool of connections."""
    chance, start = random.Random(1), datetime(2027, 1, 5, tzinfo=UTC)
    found: dict[str, None] = {}
    while len(found) < shapes:
        found[WORKLOADS[workload](tables, chance).replace('"', '""')] = None
    queries = list(found)
    for number in range(count):
        shape = number if shapes == count else chance.randrange(shapes)
        service, pid = shape % 12, 1000 + shape % 12 * 20 + number % 20
        query = queries[shape].replace("<n>", str(chance.randrange(10**6))).replace("<s>", f"value {number}")
        at = (start + timedelta(days=number / count)).isoformat(" ", "milliseconds")[:23]
        yield (
            f'{at} UTC,"service_{service}","shop",{pid},"10.0.0.{service}:5{pid}",6b2e2bf2.{pid:x},{number},"idle",'
            f'2027-01-05 00:00:00 UTC,4/{number},0,LOG,00000,"statement: {query}",,,,,,,,,"app-{service}",'
            '"client backend",,0\n'
        )


class Figures(NamedTuple):
    seconds: float
    cpu: float  # of all its processes
    megabytes: float  # of the largest


def measure(command: list[str], output: Path, folder: Path) -> Figures:
    runs = [measure_once(command, output, folder) for _ in range(RUNS)]
    return min(runs)


def measure_once(command: list[str], output: Path, folder: Path) -> Figures:
    with output.open("w") as out:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Figures(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def write_log(folder: Path, count: int, tables: int, workload: str, shapes: int) -> None:
    write_contracts(folder / "contracts", tables)
    with (folder / "log.csv").open("w") as file:
        file.writelines(records(count, tables, workload, shapes))


def scan(folder: Path, count: int, checkout: Path | None = None) -> Figures:
    python = str(checkout / ".venv/bin/python") if checkout else sys.executable
    arguments = [str(folder / "log.csv"), "--contracts", str(folder / "contracts"), "--json"]
    command = [python, "-m", "governance", "usage", "scan", *arguments]
    figures = measure(command, folder / "out.json", checkout or Path.cwd())
    with (folder / "out.json").open() as result:
        if not result.read(100).startswith(f'{{"records": {count}, "unparsed": 0, "reads": [{{'):
            sys.exit("The scan did not read every record.")
    return figures


def beside_csv_reader(count: int, tables: int, workload: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_log(folder, count, tables, workload, SHAPES)
        bare = measure([sys.executable, "-c", BARE, "log.csv"], folder / "out.json", folder)
        ours = scan(folder, count)
    print(
        f"{workload:>8}: {count:,} records, {tables:,} tables: csv.reader {bare.seconds:.2f} s, "
        f"scan {ours.seconds:.2f} s, {ours.seconds / bare.seconds:.1f} times ({ours.cpu / bare.cpu:.1f} in CPU time), "
        f"{ours.megabytes:.0f} MB",
        flush=True,
    )
    return ours.seconds / bare.seconds, ours.megabytes


def beside_checkout(checkout: Path, tables: int, workload: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        write_log(Path(name), DISTINCT, tables, workload, DISTINCT)
        theirs, ours = scan(Path(name), DISTINCT, checkout).seconds, scan(Path(name), DISTINCT).seconds
    print(f"{workload:>8}: {DISTINCT:,} different statements: there {theirs:.1f} s, here {ours:.1f} s", flush=True)
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=300_000)
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--tenfold", action="store_true", help="also check memory at ten times the records")
    options = parser.parse_args()
    results = [beside_csv_reader(options.records, options.tables, workload) for workload in ("services", "reports")]
    met = all(ratio <= MAX_RATIO and megabytes < MAX_MEGABYTES for ratio, megabytes in results)
    if options.against:
        gains = [beside_checkout(options.against.resolve(), options.tables, workload) for workload in WORKLOADS]
        met &= min(gains) >= MIN_GAIN
    if options.tenfold:
        met &= beside_csv_reader(options.records * 10, options.tables, "services")[1] <= results[0][1] * MAX_GROWTH
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
