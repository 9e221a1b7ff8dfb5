"""What a request did to the database, seen from outside the product."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import connection, transaction

# Records that someone came by, which belong to no team.
VISITS = {"django_session", "governance_strike", "last_used_at", "last_login"}


def rows(leave_out=()):
    """Every row of every table, as (table, columns)."""
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names(cursor)).difference(leave_out):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            names = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                kept = ((name, str(value)) for name, value in zip(names, row, strict=True) if name not in leave_out)
                yield table.removeprefix("governance_"), tuple(kept)


def snapshot():
    return set(rows(VISITS))


@dataclass
class Effect:
    """A row that was changed is in both sets."""

    lost: set = field(default_factory=set)
    gained: set = field(default_factory=set)

    @property
    def tables(self):
        return {table for table, _ in self.lost | self.gained}


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@contextmanager
def watched(before):
    """Yields the block's effect since the snapshot `before`, and then undoes it."""
    effect, verbs = Effect(), set()

    def note(execute, sql, *rest):
        verbs.add(sql.split(maxsplit=1)[0])
        return execute(sql, *rest)

    with undone(), connection.execute_wrapper(note):
        yield effect
        after = before if verbs <= {"SELECT", "SAVEPOINT", "RELEASE", "ROLLBACK"} else snapshot()
    effect.lost, effect.gained = before - after, after - before
