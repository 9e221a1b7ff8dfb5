"""CPU time and memory of a backup and a restore. Linux only: `python benchmarks/backup.py [--rows 1000000]`."""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.samples.__main__ import KEY
from tests.support.postgres import Postgres
from tests.support.server import environment

MEGABYTES = 200
MORE_READS = """
WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ?)
INSERT INTO governance_dailyread (use_id, batch_id, day, evidence, count, first_at, last_at)
SELECT use_id, batch_id, date('3000-01-01', (n / 3) || ' days'),
    json_extract('["named","star","possible"]', '$[' || (n % 3) || ']'), n, first_at, last_at
FROM numbers, (SELECT * FROM governance_dailyread LIMIT 1)
"""


def run(folder: Path, *arguments: str, **settings: str) -> tuple[float, float]:
    """CPU seconds and peak resident megabytes."""
    env = environment(folder, FOREWARN_SECRET_KEY=KEY, **settings)
    with subprocess.Popen(
        [sys.executable, "-m", *arguments], cwd=folder, env=env, stdout=subprocess.DEVNULL
    ) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def measure(folder: Path, rows: int, postgres: Postgres) -> dict[str, tuple[float, float]]:
    def manage(*arguments: str, **settings: str) -> tuple[float, float]:
        return run(folder, "governance", "manage", *arguments, **settings)

    run(folder, "tests.samples", "--into", ".")
    manage("restore", next(folder.glob("*.backup")).name)
    with closing(sqlite3.connect(folder / "data/forewarn.sqlite3", isolation_level=None)) as database:
        database.execute(MORE_READS, [rows])
    return {
        "Back up SQLite": manage("backup", "first"),
        "Restore to PostgreSQL": manage("restore", "first", DATABASE_URL=postgres.url()),
        "Back up PostgreSQL": manage("backup", "second", DATABASE_URL=postgres.url()),
        "Restore to SQLite": manage("restore", "second", DATABASE_URL=f"sqlite:///{folder}/second.sqlite3"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of usage, up to 7 million")
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        results = measure(Path(folder), rows, postgres)
    for name, (cpu, megabytes) in results.items():
        print(f"{name}: {cpu:.0f} s of CPU, peak {megabytes:.0f} MB")
    if any(megabytes > MEGABYTES for _, megabytes in results.values()):
        sys.exit(f"The target is {MEGABYTES} MB.")


if __name__ == "__main__":
    main()
