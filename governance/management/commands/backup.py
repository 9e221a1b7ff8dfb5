import os
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from governance.backups import archive, saving
from governance.backups.archive import BackupError


class Command(BaseCommand):
    help = "Write everything in the database to one file. The server can go on running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="where to write it, or - for standard output")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        try:
            counts = _to_standard_output() if file == "-" else _to_file(Path(file))
        except BackupError as error:
            raise CommandError(str(error), returncode=2) from error
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}.", returncode=2) from error
        key = "FOREWARN_SECRET_KEY" if os.environ.get("FOREWARN_SECRET_KEY") else settings.DATA_DIR / "secret-key"
        self.stderr.write(f"Backed up {sum(counts.values()):,} rows of {len(counts)} tables.", style_func=str)
        advice = f"The backup does not hold the secret key, which decrypts its channels. Keep a copy of {key} too."
        self.stderr.write(advice, style_func=str)


def _to_standard_output() -> dict[str, int]:
    if sys.stdout.isatty():
        raise BackupError("A backup is not text. Redirect it to a file.")
    counts = saving.save(sys.stdout.buffer)
    sys.stdout.buffer.flush()
    return counts


def _to_file(path: Path) -> dict[str, int]:
    """Only its owner can read it, and an earlier backup stays until this one is whole and on the disk."""
    _require_replaceable(path)
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(handle, "wb") as file:
            counts = saving.save(file)
            file.flush()
            os.fsync(handle)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return counts


def _require_replaceable(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if not path.stat().st_size or archive.is_backup(file):
                return
    if path.exists():
        raise BackupError(f"{path} exists and is not a backup. Choose another name.")
