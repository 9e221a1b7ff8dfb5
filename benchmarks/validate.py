"""Times `forewarn validate` against DuckDB's plain copy of the same file, and against `datacontract test`.

    python benchmarks/validate.py [--rows 5000000] [--repeat 3] [--datacontract PATH]

Every run is a process of its own, start-up included, and the best of the repeats counts. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MOST_TIMES_A_COPY = {"parquet": 2.0, "csv": 3.5}
MOST_MEGABYTES = 1000
LEAST_TIMES_AS_FAST = 1.5

CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
servers:
  - {server: file, type: local, format: FORMAT, path: PATH}
slaProperties:
  - {property: latency, value: 30, unit: m, element: orders.placed_at}
schema:
  - name: orders
    properties:
      - {name: order_id, logicalType: integer, required: true, unique: true}
      - {name: customer, logicalType: string, required: true, logicalTypeOptions: {minLength: 9, maxLength: 9}}
      - {name: email, logicalType: string, logicalTypeOptions: {pattern: '^[^@]+@[^@]+$'}}
      - name: status
        logicalType: string
        required: true
        quality: [{metric: invalidValues, arguments: {validValues: [placed, paid, shipped]}, mustBe: 0}]
      - {name: total_cents, logicalType: integer, required: true, logicalTypeOptions: {minimum: 0}}
      - {name: quantity, logicalType: integer, logicalTypeOptions: {minimum: 1, maximum: 100}}
      - {name: discount, logicalType: number, logicalTypeOptions: {minimum: 0, maximum: 100}}
      - {name: placed_at, logicalType: timestamp, required: true}
      - {name: gift, logicalType: boolean}
      - {name: note, logicalType: string, logicalTypeOptions: {maxLength: 200}}
"""

# One row in a hundred is bad, in one of four ways. The keys are shuffled, since sorted ones are cheaper to check.
ROWS = """
SELECT
    (i - (i % 400 = 1)::INTEGER) * 2654435761 % 4294967311 AS order_id,
    'C' || lpad((hash(i) % 99999999)::VARCHAR, 8, '0') AS customer,
    'user' || hash(i, 1) % 500000 || if(i % 400 = 101, '', '@example.com') AS email,
    if(i % 400 = 201, 'lost', ['placed', 'paid', 'shipped'][1 + (hash(i, 2) % 3)::INTEGER]) AS status,
    if(i % 400 = 301, -1, (hash(i, 3) % 100000)::BIGINT) AS total_cents,
    1 + (hash(i, 4) % 9)::INTEGER AS quantity,
    (hash(i, 5) % 10000) / 100 AS discount,
    TIMESTAMP '2027-01-01' + to_seconds(i) AS placed_at,
    hash(i, 6) % 2 = 0 AS gift,
    if(i % 5 = 0, NULL, 'leave at door ' || hash(i, 7) % 1000) AS note
FROM range({rows}) t(i)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s wall {self.cpu:6.2f} s CPU {self.megabytes:5.0f} MB"


def measure(command: list[str], folder: Path, exit_code: int) -> Cost:
    with (folder / "stdout").open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code:
        sys.exit(f"{command[:4]} did not exit with {exit_code}:\n{(folder / 'stdout').read_text()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def best(costs: list[Cost]) -> Cost:
    return Cost(
        min(cost.wall for cost in costs), min(cost.cpu for cost in costs), max(cost.megabytes for cost in costs)
    )


def duckdb(statement: str) -> list[str]:
    return [sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", statement]


def race(folder: Path, format_: str, rows: int, repeat: int, datacontract: str | None = None) -> tuple[Cost, Cost]:
    """The costs of the rival (a plain copy, unless `datacontract` is given) and of Forewarn, run by turns."""
    data, contract = folder / f"orders.{format_}", folder / "orders.odcs.yaml"
    measure(duckdb(f"COPY ({ROWS.format(rows=rows)}) TO '{data}'"), folder, 0)
    contract.write_text(CONTRACT.replace("FORMAT", format_).replace("PATH", str(data)))
    copy = duckdb(f"COPY (FROM '{data}') TO '{folder}/copy.{format_}'")
    rival = [datacontract, "test", str(contract)] if datacontract else copy
    ours = [sys.executable, "-m", "governance", "validate", str(data), "--contract", str(contract), "--json"]
    ours += ["--valid", f"{folder}/valid.{format_}", "--quarantine", f"{folder}/quarantine.{format_}"]
    runs = [(measure(rival, folder, 1 if datacontract else 0), measure(ours, folder, 1)) for _ in range(repeat)]
    report = json.loads((folder / "stdout").read_text())
    if (report["rows"], report["quarantined"]) != (rows, len(range(1, rows, 100))):
        sys.exit(f"The split is wrong: {report}")
    return best([theirs for theirs, _ in runs]), best([own for _, own in runs])


def seconds_for_width(folder: Path, columns: int) -> float:
    """CPU seconds for 100 rows of four kinds of column, with both outputs written."""
    kinds = [("integer", "5"), ("string", "abc"), ("number", "1.5"), ("timestamp", "2027-01-01T00:00:00Z")]
    fields = [{"name": f"c{at}", "logicalType": kinds[at % 4][0], "required": True} for at in range(columns)]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "wide", "version": "1.0.0", "status": "active"}
    (folder / "wide.json").write_text(json.dumps(head | {"schema": [{"name": "wide", "properties": fields}]}))
    row = ",".join(kinds[at % 4][1] for at in range(columns))
    (folder / "wide.csv").write_text("\n".join([",".join(each["name"] for each in fields), *[row] * 100]))
    command = [
        sys.executable,
        "-m",
        "governance",
        "validate",
        f"{folder}/wide.csv",
        "--contract",
        f"{folder}/wide.json",
    ]
    return measure([*command, "--valid", f"{folder}/valid.csv", "--quarantine", f"{folder}/bad.csv"], folder, 0).cpu


def is_linear_in_width() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        narrow, wide = (seconds_for_width(Path(folder), columns) for columns in (500, 1_500))
    print(f"100 rows: {narrow:.1f} s of CPU for 500 columns, and {wide:.1f} s for 1,500 (at most 4 times as long)")
    return wide <= 4 * narrow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--datacontract", help="datacontract-cli's executable, installed in another environment")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall", help="use cpu on a busy machine")
    options, met = parser.parse_args(), [is_linear_in_width()]
    for format_, most in MOST_TIMES_A_COPY.items():
        with tempfile.TemporaryDirectory() as folder:
            copy, ours = race(Path(folder), format_, options.rows, options.repeat)
            times = getattr(ours, options.clock) / getattr(copy, options.clock)
            print(f"{format_}, {options.rows:,} rows\n  plain copy   {copy}\n  forewarn     {ours}")
            print(f"  {times:.2f} times the copy (at most {most}, in under {MOST_MEGABYTES} MB)", flush=True)
            met.append(times <= most and ours.megabytes < MOST_MEGABYTES)
            if options.datacontract:
                theirs, ours = race(Path(folder), format_, 1_000_000, options.repeat, options.datacontract)
                times = getattr(theirs, options.clock) / getattr(ours, options.clock)
                print(f"{format_}, 1,000,000 rows\n  datacontract {theirs}\n  forewarn     {ours}")
                print(f"  {times:.2f} times as fast (at least {LEAST_TIMES_AS_FAST})", flush=True)
                met.append(times >= LEAST_TIMES_AS_FAST)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
