"""Running a generator in a second process, so that a scan can read a log and analyse it at the same time."""

import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from collections import deque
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
    outbox, end = _Outbox(channel), None
    with suppress(ConnectionError):  # The taker has gone.
        try:
            for item in produce():
                outbox.add(item, may_keep=_MAX_AHEAD)
        except InputError as error:
            end = error
        outbox.add(end, may_keep=0)


class _Outbox:
    """Sends what the taker has room for, and keeps the rest, so that the giver can work ahead."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel, self._unsent, self._size = channel, deque[memoryview](), 0
        channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)

    def add(self, item: Any, *, may_keep: int) -> None:
        self._unsent.append(memoryview(pickle.dumps(item, pickle.HIGHEST_PROTOCOL)))
        self._size += len(self._unsent[-1])
        with suppress(BlockingIOError):
            while self._unsent:
                sent = self._channel.send(self._unsent[0], 0 if self._size > may_keep else socket.MSG_DONTWAIT)
                self._size -= sent
                if rest := self._unsent.popleft()[sent:]:
                    self._unsent.appendleft(rest)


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
