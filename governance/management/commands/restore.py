import shutil
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from governance.backups import restoring
from governance.backups.archive import BackupError

WRONG_KEY = (
    "Warning: this secret key cannot decrypt {count} of the channels, so notices to them will fail. Before you start "
    "Forewarn, put the earlier key in FOREWARN_SECRET_KEY or FOREWARN_OLD_SECRET_KEYS. Unless you had set one, it is "
    "the file secret-key in the earlier data folder. If it is lost, remove those channels and add them again."
)


class Command(BaseCommand):
    help = "Load a backup from this release or an earlier one into an empty database, on SQLite or PostgreSQL."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="what `backup` wrote, or - for standard input")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        try:
            with _opened(file) as backup:
                restored = restoring.restore(backup)
        except BackupError as error:
            raise CommandError(str(error), returncode=2) from error
        except OSError as error:
            raise CommandError(f"{file} cannot be read: {error.strerror}.", returncode=2) from error
        self.stdout.write(f"Restored {sum(restored.counts.values()):,} rows from the backup of {restored.created_at}.")
        if restored.locked_channels:
            self.stderr.write(WRONG_KEY.format(count=restored.locked_channels))


@contextmanager
def _opened(name: str) -> Iterator[IO[bytes]]:
    """A backup is read twice, which a pipe does not allow."""
    with sys.stdin.buffer if name == "-" else open(name, "rb") as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile(dir=settings.DATA_DIR) as spool:
            shutil.copyfileobj(file, spool)
            yield spool
