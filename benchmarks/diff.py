"""Times `forewarn diff` against `datacontract breaking` as whole processes, on 10 and on 2,000 fields.

python benchmarks/diff.py --datacontract /path/to/datacontract
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TIMES_AS_FAST = {10: 10, 2000: 15}  # by the number of fields
MEGABYTES = 60


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def write_contract(path: Path, fields: int, *, changed: bool) -> str:
    """The changed one drops its first field and retypes every tenth."""
    lines = ["apiVersion: v3.1.0", "kind: DataContract", "id: orders", "version: 1.0.0", "status: active"]
    lines += ["schema:", "  - name: orders", "    properties:"]
    for number in range(int(changed), fields):
        logical, physical = ("integer", "bigint") if changed and number % 10 == 5 else ("string", "varchar(40)")
        lines += [
            f"      - name: field_{number}",
            f"        logicalType: {logical}",
            f"        physicalType: {physical}",
        ]
        lines += [f"        description: What field {number} holds", "        required: true"]
    path.write_text("\n".join(lines) + "\n")
    return str(path)


def run(command: list[str]) -> Cost:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode != 1 or b"field_" not in output.read():
            sys.exit(f"{command[0]} did not report the breaking change (exit {process.returncode}).")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def measure(folder: Path, fields: int, options: argparse.Namespace) -> bool:
    files = [write_contract(folder / f"{side}.yaml", fields, changed=side == "new") for side in ("old", "new")]
    commands = (
        [sys.executable, "-m", "governance", "diff"],
        [options.datacontract, "breaking", "--no-inline-references"],
    )
    # They take turns, so that a slow spell of the machine falls on both.
    turns = [[run([*command, *files]) for command in commands] for _ in range(options.repeat)]
    ours, theirs = zip(*turns, strict=True)
    fast, slow = (min(getattr(cost, options.clock) for cost in costs) for costs in (ours, theirs))
    peak = max(cost.megabytes for cost in ours)
    print(f"{fields:>5} fields: {fast:.2f} s in {peak:.0f} MB, against {slow:.2f} s: {slow / fast:.1f} times as fast")
    return slow / fast >= TIMES_AS_FAST[fields] and peak < MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datacontract", required=True, help="the command of datacontract-cli 1.2.8")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each; the fastest counts")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    options = parser.parse_args()
    # pip compiles what it installs, but not a clone, which would otherwise be timed compiling itself.
    compileall.compile_dir(Path(__file__).parents[1] / "governance", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        met = [measure(Path(folder), fields, options) for fields in TIMES_AS_FAST]
    sys.exit(0 if all(met) else f"A target was missed: times as fast {TIMES_AS_FAST}, in under {MEGABYTES} MB.")


if __name__ == "__main__":
    main()
