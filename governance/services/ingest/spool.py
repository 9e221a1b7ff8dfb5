"""Where uploaded logs wait for a worker. They hold query text, so they are private and never outlive their upload."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from django.conf import settings

from governance.engine.errors import InputError
from governance.engine.files.text import decode
from governance.engine.usage.logs import LogFile


def root() -> Path:
    return Path(settings.DATA_DIR, "spool")


def write(files: Iterable[Any]) -> str:
    """Copy uploaded files to a folder of their own, and give its name."""
    name = secrets.token_hex(16)
    root().mkdir(mode=0o700, exist_ok=True)
    (root() / name).mkdir(mode=0o700)
    try:
        for number, file in enumerate(files):
            with open(root() / name / str(number), "xb", opener=_private) as copy:
                copy.writelines(file.chunks())
    except BaseException:
        delete(name)
        raise
    return name


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def logs(name: str, file_names: Sequence[str]) -> list[LogFile]:
    if not (root() / name).is_dir():
        raise InputError("The worker cannot find the upload. It must share FOREWARN_DATA_DIR with the web server.")
    return [LogFile.at(root() / name / str(number), each) for number, each in enumerate(file_names)]


def text(name: str, number: int, file_name: str) -> str:
    return decode((root() / name / str(number)).read_bytes(), file=file_name)


def delete(name: str) -> None:
    with suppress(FileNotFoundError):
        if name:
            shutil.rmtree(root() / name)


def names() -> set[str]:
    return {folder.name for folder in root().iterdir() if folder.is_dir()} if root().is_dir() else set()


def delete_older(unowned: Collection[str], moment: datetime) -> None:
    for name in unowned:
        with suppress(FileNotFoundError):
            if (root() / name).stat().st_mtime < moment.timestamp():
                delete(name)
