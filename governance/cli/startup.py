"""Starting Django for the commands that run or manage the server, with a plain message for a bad setting."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from governance.cli import Undecided


def read_env_file() -> None:
    """The settings do this too, but a command must know what `.env` sets before it adds defaults of its own."""
    import environ

    if os.path.isfile(".env"):
        environ.Env.read_env(".env")


def set_up_django(module: str = "governance.settings") -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ["DJANGO_SETTINGS_MODULE"] = module  # the shell may hold another project's
    try:
        _check_settings()
        django.setup()
    except ImproperlyConfigured as error:
        raise Undecided(_advice(str(error))) from error
    except OSError as error:
        raise Undecided(f"The data folder cannot be used: {error}. Set FOREWARN_DATA_DIR to another.") from error
    except ValueError as error:
        raise Undecided(_advice(f"A setting is wrong: {error}")) from error


@contextmanager
def database_errors() -> Iterator[None]:
    from django.conf import settings
    from django.db import DatabaseError

    try:
        yield
    except DatabaseError as error:
        where = "DATABASE_URL" if os.environ.get("DATABASE_URL") else str(settings.DATABASES["default"]["NAME"])
        cause = str(error).strip().splitlines()[0]
        hint = "Run `forewarn manage migrate` first." if _lacks_table(cause) else f"Check {where}."
        raise Undecided(f"The database cannot be used: {cause}. {hint}") from error


def _lacks_table(cause: str) -> bool:
    return cause.startswith(("no such table", 'relation "'))


def _check_settings() -> None:
    """Django finds these only on the first request or notice, long after the person who set them has left."""
    from urllib.parse import urlsplit

    url = urlsplit(os.environ.get("FOREWARN_URL") or "http://localhost")
    if url.scheme not in ("http", "https") or not url.hostname:
        raise Undecided("FOREWARN_URL must be a whole address, such as https://forewarn.example.com.")
    database = os.environ.get("DATABASE_URL")
    if database and not database.startswith(("postgres://", "postgresql://", "psql://", "pgsql://", "sqlite:")):
        raise Undecided("DATABASE_URL must look like postgresql://user:password@host:5432/database.")


def _advice(problem: str) -> str:
    if "psycopg" in problem:
        return 'PostgreSQL needs an extra. In the Forewarn folder, run: pip install ".[postgres]"'
    if "timezone" in problem:
        return f"FOREWARN_TIME_ZONE must be a name such as Europe/Paris, not {os.environ.get('FOREWARN_TIME_ZONE')}."
    if "logger 'governance'" in problem:
        return "FOREWARN_LOG_LEVEL must be debug, info, warning or error."
    return problem
