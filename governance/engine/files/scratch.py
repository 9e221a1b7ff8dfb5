"""Private folders for work in hand. What a killed process leaves behind, the next one removes."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = ".forewarn-work-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder is in use for as long as the lock beside it is held, and a lock ends with its process."""
    _remove_abandoned(parent)
    folder = parent / f"{PREFIX}{secrets.token_hex(8)}"
    with _removed_afterwards(folder):
        folder.mkdir(mode=0o700)
        yield folder


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use, or another run has just removed it
            if _is_ours(folder):
                with _removed_afterwards(folder):
                    pass


def _is_ours(folder: Path) -> bool:
    if folder.is_symlink() or not folder.is_dir():
        return False
    return not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid()


@contextmanager
def _removed_afterwards(folder: Path) -> Iterator[None]:
    lock = Path(f"{folder}.lock")
    lock.touch(mode=0o600)  # fails where there is no such parent, which the lock itself would create
    with FileLock(lock, blocking=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()
