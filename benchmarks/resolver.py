"""The column resolver against PostgreSQL's own word: `python -m benchmarks.resolver [--queries 1500] [--seed 1]`.

Needs PostgreSQL and the dev extra. Recall is the share of true reads that are found, and precision the share of found
reads, possible ones included, that are true.
"""

import argparse

import psycopg

from tests.engine.usage.helpers import reads
from tests.engine.usage.oracle import Generator, Oracle
from tests.support.postgres import Postgres


def truths(oracle: Oracle, generator: Generator, count: int) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    while len(found) < count:
        sql = generator.statement()
        try:
            found[sql] = oracle.reads(sql)
        except psycopg.Error:  # The generator writes many queries that are not valid.
            continue
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=1_500)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with Postgres() as server, server.connect() as connection:
        expected = truths(Oracle(connection), Generator(given.seed), given.queries)
    true = found = both = 0
    for sql, truth in expected.items():
        resolved = reads(sql).keys()
        true += len(truth)
        found += len(resolved)
        both += len(truth & resolved)
    print(f"{len(expected):,} queries with {true:,} reads, of which {true - both:,} were missed.")
    print(f"Recall {both / true:.1%}, precision {both / found:.1%}.")


if __name__ == "__main__":
    main()
