"""Keeping a data folder to one `forewarn up`. Nothing here needs Django, which may not be set up yet."""

import os
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_data_path

LOCK = "up.lock"

_held: list[BaseFileLock] = []


def location() -> Path:
    return Path(os.environ.get("FOREWARN_DATA_DIR") or user_data_path("forewarn", appauthor=False))


def claim(folder: Path) -> bool:
    """Hold the folder until this process ends, however it ends. False if another process holds it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        return False
    _held.append(lock)
    return True
