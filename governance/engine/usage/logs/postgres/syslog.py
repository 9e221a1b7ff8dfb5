"""PostgreSQL's log as syslog or the journal writes it: in numbered pieces, among those of other processes."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from governance.engine.errors import InputError
from governance.engine.files.tabular import lines_of
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.logs.postgres import records, stderr

_LINE = re.compile(
    r"(?:<\d+>(?:1 )?)?(?P<time>\d{4}-\d\d-\d\dT\S+|[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d\S*) (?P<host>\S+) "
    r"(?P<program>[^\s\[:]+)(?:(?:\[(?P<pid>\d+)\])?:| (?P<id>\d+) - -) ?(?:\[\d+(?:-(?P<piece>\d+))?\] ?)?"
)
_DROPPED = re.compile(r"drop messages|lost \d+ messages|\d+ messages lost|Suppressed \d+ messages|Missed \d+ ")
_ESCAPES = {"#011": "\t", "#012": "\n", "#015": "", "^I": "\t"}
_ESCAPE = re.compile(r"#01[125]|^\^I")
_OPEN_MESSAGES = 200  # how long a message waits for its next piece
_OPEN_SIZE = 1_000_000  # characters


@dataclass(slots=True)
class _Message:
    key: tuple[str, str]  # host and process
    time: str
    pieces: list[str]
    size: int = 0


def detect(head: Sequence[str]) -> Format | None:
    lines = [(found, line[found.end() :]) for line in head if (found := _LINE.match(line))]
    lines = [(found, text) for found, text in lines if found["pid"] or found["id"]]
    ours = [(found, text) for found, text in lines if stderr.label_in(text)]
    if not ours:
        return None
    if not any(stderr.TIME.search(stderr.stamped(text, found["time"], "")[:500]) for found, text in ours):
        raise InputError(f"This syslog's times have no year. Set {stderr.PREFIX}.")
    return Format("postgres-syslog", "postgres", _read, stderr.NO_USER)


def _read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
    return stderr.unwrapped(_Joiner(stats).lines(lines_of(blocks)), stats)


class _Joiner:
    """Gives the lines as the server would have written them to a file."""

    def __init__(self, stats: ScanStats) -> None:
        self._stats = stats
        self._programs: set[str] = set()  # the names under which PostgreSQL logs
        self._waiting: deque[_Message | records.Entry] = deque()
        self._open: dict[tuple[str, str], _Message] = {}
        self._size = 0

    def lines(self, lines: Iterator[str]) -> Iterator[str | records.Entry]:
        for line in lines:
            self._take(line)
            while len(self._waiting) > _OPEN_MESSAGES or (self._size > _OPEN_SIZE and len(self._waiting) > 20):
                yield from self._next()
        while self._waiting:
            yield from self._next()

    def _take(self, line: str) -> None:
        found = _LINE.match(line)
        text = _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], line[found.end() if found else 0 :].rstrip("\n"))
        if not found:  # The journal indents a message's later lines.
            last = self._waiting[-1] if self._waiting else None
            if isinstance(last, _Message) and line[0] in " \t":
                self._extend(last, f"\n\t{text.strip()}")
            elif not line.isspace():
                self._waiting.append(records.undated(records.STRAY, text))
            return
        key, piece = (found["host"], found["pid"] or found["id"] or ""), int(found["piece"] or 0)
        label = None if text.startswith("\t") else stderr.label_in(text)
        if label and piece < 2 and (piece or key not in self._open or not stderr.is_following(label[1])):
            self._programs.add(found["program"])
            self._stats.saw_server(found["host"])
            self._open[key] = message = _Message(key, found["time"], [])
            self._waiting.append(message)
            self._extend(message, text)
        elif key in self._open and found["program"] in self._programs:
            self._continue(self._open[key], piece, text, is_labelled=bool(label))
        elif piece > 1:
            self._waiting.append(records.undated(records.LOST, text))
        elif _DROPPED.search(text):
            self._waiting.append(records.undated(records.LOST, ""))
        else:
            self._waiting.append(records.undated(records.FOREIGN, text))

    def _continue(self, message: _Message, piece: int, text: str, *, is_labelled: bool) -> None:
        """A piece starts a line if it has a tab or a label, and otherwise goes on with a line that was too long."""
        if piece and piece != len(message.pieces) + 1:
            self._waiting.append(records.undated(records.LOST, text))
        if is_labelled or text.startswith("\t"):
            self._extend(message, f"\n{text}")
        else:
            self._extend(message, text or "\n\t")

    def _extend(self, message: _Message, text: str) -> None:
        message.pieces.append(text)
        message.size += len(text)
        self._size += len(text)

    def _next(self) -> Iterator[str | records.Entry]:
        message = self._waiting.popleft()
        if not isinstance(message, _Message):
            yield message
            return
        self._size -= message.size
        if self._open.get(message.key) is message:
            del self._open[message.key]
        for line in lines_of(["".join([*message.pieces, "\n"])]):
            yield stderr.stamped(line, message.time, message.key[1])
