"""How fast `forewarn usage scan` reads a PostgreSQL csvlog, beside a bare `csv.reader` pass, and in how much memory.

    python benchmarks/scan.py [--records 1000000] [--tables 20 1000] [--tenfold]

Each figure is the CPU time and peak memory of a whole process. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

SHAPES = 4_000
MAX_RATIO = 4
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


def write_contracts(folder: Path, tables: int) -> None:
    folder.mkdir()
    properties = [{"name": name, "logicalType": "string"} for name in COLUMNS]
    for start in range(0, tables, 10):
        document = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": f"set-{start}", "version": "1.0.0"}
        document |= {"status": "active", "servers": [{"server": "prod", "type": "postgres", "schema": "sales"}]}
        document["schema"] = [{"name": f"table_{n}", "properties": properties} for n in range(start, start + 10)]
        (folder / f"{start}.odcs.json").write_text(json.dumps(document))


def shapes(tables: int, chance: random.Random) -> list[str]:
    found: dict[str, None] = {}
    while len(found) < SHAPES:
        a, b, c = chance.sample(COLUMNS, 3)
        t, u = (f"sales.table_{chance.randrange(tables)}" for _ in range(2))
        found[chance.choice(QUERIES).format(a=a, b=b, c=c, t=t, u=u).replace('"', '""')] = None
    return list(found)


def records(count: int, tables: int) -> Iterator[str]:
    """One day of twelve services, each with its own queries and a pool of connections."""
    chance, start = random.Random(1), datetime(2027, 1, 5, tzinfo=UTC)
    queries = shapes(tables, chance)
    for number in range(count):
        shape = chance.randrange(SHAPES)
        service, pid = shape % 12, 1000 + shape % 12 * 20 + number % 20
        query = queries[shape].replace("<n>", str(chance.randrange(10**6))).replace("<s>", f"value {number}")
        at = (start + timedelta(days=number / count)).isoformat(" ", "milliseconds")[:23]
        yield (
            f'{at} UTC,"service_{service}","shop",{pid},"10.0.0.{service}:5{pid}",6b2e2bf2.{pid:x},{number},"idle",'
            f'2027-01-05 00:00:00 UTC,4/{number},0,LOG,00000,"statement: {query}",,,,,,,,,"app-{service}",'
            '"client backend",,0\n'
        )


def measure(arguments: list[str], output: Path) -> tuple[float, float]:
    with output.open("w") as out:
        process = subprocess.Popen([sys.executable, *arguments], stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def run(count: int, tables: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        log, contracts, output = (Path(name, each) for each in ("log.csv", "contracts", "out.json"))
        write_contracts(contracts, tables)
        with log.open("w") as file:
            file.writelines(records(count, tables))
        bare, _ = measure(["-c", BARE, str(log)], output)
        command = ["-m", "governance", "usage", "scan", str(log), "--contracts", str(contracts), "--json"]
        seconds, megabytes = measure(command, output)
        with output.open() as result:
            if not result.read(100).startswith(f'{{"records": {count}, "unparsed": 0, "reads": [{{'):
                sys.exit("The scan did not read every record.")
    print(
        f"{count:>10,} records {tables:>5,} tables: csv.reader {bare:5.1f} s, scan {seconds:5.1f} s, "
        f"{seconds / bare:.1f} times, {megabytes:.0f} MB",
        flush=True,
    )
    return seconds / bare, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--tables", type=int, nargs="+", default=[20, 1000])
    parser.add_argument("--tenfold", action="store_true", help="also check memory at ten times the records")
    options = parser.parse_args()
    results = [run(options.records, tables) for tables in options.tables]
    met = all(ratio <= MAX_RATIO and megabytes < MAX_MEGABYTES for ratio, megabytes in results)
    if options.tenfold:
        met &= run(options.records * 10, options.tables[0])[1] <= results[0][1] * MAX_GROWTH
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
