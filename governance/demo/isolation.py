"""Cutting the demo off from the real installation. This runs before Django reads any setting."""

import os
import shutil
from itertools import count
from pathlib import Path

from governance import data_folder

BLANKED = ("FOREWARN_", "CELERY_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")
KEPT = ("FOREWARN_TIME_ZONE", "FOREWARN_LOG_LEVEL", "FOREWARN_LOG_FORMAT")
MARKER = "demo.lock"
SURVIVORS = (MARKER, data_folder.LOCK, "secret-key")  # the key keeps the sign-in link the same at every start


def isolate(address: str) -> None:
    """Call this after `.env` was read. Settings are blanked, since `.env` would fill in any that were deleted."""
    folder = _claim(data_folder.location())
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
    return not folder.exists() or (folder / MARKER).exists()


def _lock(folder: Path) -> bool:
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / MARKER).touch()
    return data_folder.claim(folder)
