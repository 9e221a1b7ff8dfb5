"""Running a generator in a second process, so that a scan can read a log and analyse it at the same time."""

import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeVar

from governance.engine.errors import InputError

Item = TypeVar("Item")

_MAX_AHEAD = 30_000_000  # bytes; the taker is slowest at first, while every query is new to it


def is_available() -> bool:
    """Forking is safe only on Linux, and with no other thread."""
    if sys.platform != "linux" or threading.active_count() > 1 or multiprocessing.current_process().daemon:
        return False
    return len(os.sched_getaffinity(0)) > 1


@contextmanager
def ahead(produce: Callable[[], Iterator[Item]]) -> Iterator[Iterator[Item]]:
    """The items in order, and any InputError where it was raised. No item may be None."""
    ours, theirs = socket.socketpair()
    child = multiprocessing.get_context("fork").Process(target=_give, args=(produce, theirs, ours), daemon=True)
    with ours, ours.makefile("rb") as stream:
        with theirs:
            child.start()
        try:
            yield _taken(stream)
        finally:
            child.kill()
            child.join()


def _give(produce: Callable[[], Iterator[Any]], channel: socket.socket, other_end: socket.socket) -> None:
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    unsent, end = bytearray(), None
    with suppress(ConnectionError):  # The taker has gone.
        try:
            for item in produce():
                unsent += pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
                with suppress(BlockingIOError):
                    del unsent[: channel.send(unsent, socket.MSG_DONTWAIT)]
                while len(unsent) > _MAX_AHEAD:
                    del unsent[: channel.send(unsent[: 1 << 16])]
        except InputError as error:
            end = error
        unsent += pickle.dumps(end)
        channel.sendall(unsent)


def _taken(stream: IO[bytes]) -> Iterator[Any]:
    while True:
        try:
            item = pickle.load(stream)
        except (EOFError, pickle.UnpicklingError):
            raise InputError("The process that was reading the log stopped before its end.") from None
        if isinstance(item, InputError):
            raise item
        if item is None:
            return
        yield item
