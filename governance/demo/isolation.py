"""Cutting the demo off from the real installation. This runs before Django reads any setting."""

import os
import shutil
import sqlite3
from itertools import count
from pathlib import Path

from platformdirs import user_data_path

BLANKED = ("FOREWARN_", "CELERY_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")
KEPT = ("FOREWARN_TIME_ZONE", "FOREWARN_LOG_LEVEL", "FOREWARN_LOG_FORMAT")
SURVIVORS = ("demo.lock", "secret-key")  # the key keeps the sign-in link the same from one start to the next

_locks: list[sqlite3.Connection] = []


def isolate(address: str) -> None:
    """Call this after `.env` was read. Settings are blanked, since `.env` would fill in any that were deleted."""
    folder = _claim(Path(os.environ.get("FOREWARN_DATA_DIR") or user_data_path("forewarn", appauthor=False)))
    os.environ.update({name: "" for name in os.environ if name.startswith(BLANKED) and name not in KEPT})
    os.environ.update(FOREWARN_DATA_DIR=str(folder), FOREWARN_URL=address)


def _claim(parent: Path) -> Path:
    """An emptied folder that no running demo holds, and that nothing but a demo has ever used."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folders = (parent / ("demo" if number == 1 else f"demo-{number}") for number in count(1))
    folder = next(each for each in folders if _is_ours(each) and _lock(each))
    for left in folder.iterdir():
        if left.is_dir() and not left.is_symlink():
            shutil.rmtree(left)
        elif left.name not in SURVIVORS:
            left.unlink()
    return folder


def _is_ours(folder: Path) -> bool:
    return not folder.exists() or (folder / "demo.lock").exists()


def _lock(folder: Path) -> bool:
    """SQLite's lock works on every platform, and ends with the process."""
    folder.mkdir(mode=0o700, exist_ok=True)
    lock = sqlite3.connect(folder / "demo.lock", timeout=0)
    try:
        lock.execute("PRAGMA journal_mode=OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        return False
    _locks.append(lock)
    return True
