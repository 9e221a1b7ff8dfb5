"""What a person may state about a folder of migrations, where its files alone would have to tell."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from governance.engine.errors import InputError

TOOLS = {
    "flyway": "Flyway",
    "liquibase": "Liquibase",
    "prisma": "Prisma",
    "diesel": "Diesel",
    "golang-migrate": "golang-migrate",
    "goose": "goose",
    "dbmate": "dbmate",
    "sqitch": "Sqitch",
    "numbered": "numbered SQL",
}


@dataclass(frozen=True)
class MigrationOptions:
    tool: str = ""
    contexts: str = ""  # Liquibase's context filter
    labels: str = ""  # and its label filter


_UNSTATED = MigrationOptions()
_options = ContextVar("migration_options", default=_UNSTATED)


def current() -> MigrationOptions:
    return _options.get()


@contextmanager
def stated(**options: str) -> Iterator[None]:
    """Read every folder of migrations in this block with these options."""
    chosen = replace(current(), **options)
    if chosen.tool and chosen.tool not in TOOLS:
        raise InputError(f"There is no migration tool {chosen.tool[:40]!r}. Choose from {', '.join(TOOLS)}.")
    token = _options.set(chosen)
    try:
        yield
    finally:
        _options.reset(token)
