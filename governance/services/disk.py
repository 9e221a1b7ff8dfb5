"""Telling a full disk from a fault of Forewarn's."""

import errno
import shutil
import sqlite3
import time

from django.conf import settings

FULL = "The server's disk is full, or refuses writes, so nothing can be saved. An administrator must free some space."
LEAST_FREE = 32 * 2**20  # or a fiftieth of a disk that is smaller than fifty times this
REMEMBERED_SECONDS = 60

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SQLITE_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
_POSTGRES_NO_ROOM = "53100"

_refused_until = 0.0


def is_full() -> bool:
    return time.monotonic() < _refused_until or _data_folder_is_full()


def explains(error: BaseException | None) -> bool:
    """Whether a lack of space caused the error. If so, `is_full` says so too, even of the database's own disk."""
    global _refused_until
    while error is not None and not _is_lack_of_space(error):
        error = error.__cause__ or error.__context__
    if error is None:
        return False
    if not _data_folder_is_full():
        _refused_until = time.monotonic() + REMEMBERED_SECONDS
    return True


def _is_lack_of_space(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _NO_ROOM
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", None) in _SQLITE_NO_ROOM
    return getattr(error, "sqlstate", None) == _POSTGRES_NO_ROOM


def _data_folder_is_full() -> bool:
    usage = shutil.disk_usage(settings.DATA_DIR)
    return usage.free < min(LEAST_FREE, usage.total // 50)
