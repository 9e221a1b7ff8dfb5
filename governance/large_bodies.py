"""Waitress keeps a large request in a temporary file. On a full disk it would hang up, and name no cause."""

import json
from contextlib import suppress
from typing import Any

from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from governance.services import disk


class _DiskFull(Error):
    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        body = json.dumps({"detail": self.body}).encode()
        return "507 Insufficient Storage", [("Content-Type", "application/json")], body


class _Body(OverflowableBuffer):
    """Once there is no room, the rest is read and dropped: a client listens only when it has sent everything."""

    is_lost = False

    def append(self, s: Any) -> None:
        if self.is_lost:
            return
        try:
            super().append(s)
        except OSError as error:
            if not disk.explains(error):
                raise
            self.is_lost = True

    def close(self) -> None:
        with suppress(OSError):  # closing tries the failed write again
            super().close()


class _Parser(HTTPRequestParser):
    _body: _Body | None = None

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self._body = self.body_rcv.buf = _Body(self.adj.inbuf_overflow)

    def received(self, data: bytes) -> int:
        used: int = super().received(data)
        if self.completed and self._body is not None and self._body.is_lost:
            self.error = _DiskFull(disk.FULL)
        return used


class Channel(HTTPChannel):
    parser_class = _Parser
