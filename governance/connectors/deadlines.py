"""A time limit that holds even where the server hangs, and so keeps none of its own."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from governance.connectors.base import TimedOut

GRACE_SECONDS = 5  # for the server to report its own time limit first


@contextmanager
def cut_after(seconds: float, line: socket.socket) -> Iterator[threading.Event]:
    """The event is set if the line was cut, which makes whoever waits on it fail."""
    was_cut = threading.Event()

    def cut() -> None:
        was_cut.set()
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, cut)
    timer.daemon = True
    timer.start()
    try:
        yield was_cut
    finally:
        timer.cancel()


def timed_out(seconds: float, place: str) -> TimedOut:
    remedy = "Check its load, and whether a migration holds a lock."
    return TimedOut(f"The database did not answer within {seconds:g} seconds.", remedy=remedy, place=place)
