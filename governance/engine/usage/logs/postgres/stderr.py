"""PostgreSQL's plain log. Each line starts with `log_line_prefix`, which the common layouts let us read unaided."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.tabular import lines_of
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.logs.postgres import messages, records
from governance.engine.usage.sql.sessions import AnySession

Who = tuple[str, str, str, str]  # user, database, application, process

_NOBODY = ("", "", "", "")
_TEXTS = ("message", "DETAIL", "STATEMENT", "QUERY", "CONTEXT")
_FOLLOWING = ("DETAIL", "STATEMENT", "HINT", "CONTEXT", "QUERY", "LOCATION")
_LABELS = ("LOG", "ERROR", "FATAL", "PANIC", "WARNING", "NOTICE", "INFO", r"DEBUG\d?", *_FOLLOWING)
_SQLSTATE = r"(?:[0-9A-Z]{4}[0-9]: |[0-9][0-9A-Z]{4}: )?"  # in verbose logs; not `AUDIT: `
_LABEL = re.compile(rf"({'|'.join(_LABELS)}):  {_SQLSTATE}")
_FOREIGN_LABEL = re.compile(rf"({'|'.join(messages.ENGLISH_LABELS)}):  {_SQLSTATE}")
_GARBLED = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")
_TIME_PATTERN = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?: ?(?:[A-Z]{1,5}\b|[+-]\d\d(?:\d\d|:\d\d\b)?))?"
TIME = re.compile(rf"{_TIME_PATTERN}|\b\d{{10}}\.\d{{3}}\b")
_ESCAPES = {"m": TIME.pattern, "t": TIME.pattern, "n": TIME.pattern, "p": r"\d+", "c": r"[0-9a-f]+\.[0-9a-f]+"}
PREFIX = "log_line_prefix = '%m [%p] %q%u@%d '"
NO_USER = f"Set {PREFIX}, or log in csvlog. If the prefix does hold the user, state the log line prefix."
_LINE_NUMBER = re.compile(r"\[\d+-\d+\]")


def label_in(line: str) -> re.Match[str] | None:
    """Where the prefix ends, in a line that has one."""
    return _LABEL.search(line, 0, 500) or _FOREIGN_LABEL.search(line, 0, 500)


def is_following(label: str) -> bool:
    """Whether a line with this label belongs to the record above it."""
    return messages.ENGLISH_LABELS.get(label, label) in _FOLLOWING


def detect(head: Sequence[str]) -> Format | None:
    prefixes = [line[: found.start()] for line in head if (found := label_in(line))]
    prefixes = [prefix for prefix in prefixes if not prefix.startswith(("\t", "{"))]
    if prefixes and not any(map(TIME.search, prefixes)):
        raise InputError(f"This PostgreSQL log has no times or users. Set {PREFIX}.")
    return Format("postgres-stderr", "postgres", _read, NO_USER) if prefixes else None


def _read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
    return statements(lines_of(blocks), stats, stats.options.log_line_prefix)


def statements(lines: Iterable[str | records.Entry], stats: ScanStats, prefix: str) -> Iterator[Statement]:
    """A wrapper gives what is no line of the server's as a ready entry."""
    read_prefix = _prefix_reader(prefix) if prefix else _guess
    runs: Iterator[tuple[type, Iterator[Any]]] = groupby(lines, key=type)
    entries = chain.from_iterable(_entries(run, read_prefix) if kind is str else run for kind, run in runs)
    return records.statements(records.in_chunks(entries), stats)


def unwrapped(lines: Iterable[str | records.Entry], stats: ScanStats) -> Iterator[Statement]:
    """For lines that went through `stamped`."""
    prefix = stats.options.log_line_prefix
    if prefix and not re.search(r"%[mtn]", prefix):
        prefix = f"%m [%p] {prefix}"
    return statements(lines, stats, prefix)


def stamped(line: str, time: str, process: str) -> str:
    """Under a wrapper that has the time and the process, the prefix often leaves them out."""
    label = label_in(line)
    if not label or line.startswith("\t") or TIME.search(line, 0, label.start()):
        return line
    return f"{time} [{process or 0}] {line}"


def _parts(lines: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """The prefix, label and text of each line, with the lines that continue it. A stray line has no label."""
    prefix, label, text = "", "", list[str]()
    for line in lines:
        if line[0] == "\t" and text:
            text.append(line[1:])
        elif not line.isspace():
            if text:
                whole, text = "".join(text), []
                yield prefix, label, whole
            found = label_in(line)
            prefix, label, text = (
                (line[: found.start()], found[1], [line[found.end() :]]) if found else ("", "", [line])
            )
    if text:
        yield prefix, label, "".join(text)


def _entries(lines: Iterable[str], read_prefix: Callable[[str], tuple[str, Who]]) -> Iterator[records.Entry]:
    record: dict[str, str] = {}
    time, who, text = "", _NOBODY, "\n"
    for prefix, label, text in _parts(lines):
        follows = is_following(label)
        if follows and _belongs(record, label, read_prefix(prefix)[1], who):
            record.setdefault(messages.ENGLISH_LABELS.get(label, label), text)
            continue
        if record:
            yield _entry(time, who, record)
        if label:
            time, who = read_prefix(prefix)
            # A log may begin between an error and its statement.
            english = messages.ENGLISH_LABELS.get(label, label)
            record = {"severity": "ERROR", english: text} if follows else {"severity": label, "message": text}
            continue
        # After a statement it may be the rest of that, without the tab that would have said so.
        if record.get("severity") != records.STRAY and not _has_query(record):
            who = _NOBODY
        time, record = "", {"severity": records.LOST if _GARBLED.search(text) else records.STRAY, "message": text}
    if record:
        yield _entry(time, who, record if text.endswith("\n") or not time else record | {"severity": records.MAYBE_CUT})


def _belongs(record: dict[str, str], label: str, writer: Who, who: Who) -> bool:
    """Wrappers can part a record's lines. A failed query must not be lost in the record that it then follows."""
    if not record or label != "STATEMENT":
        return bool(record)
    return writer == who and "STATEMENT" not in record and not records.is_statement(record.get("message", ""))


def _has_query(record: dict[str, str]) -> bool:
    message = record.get("message", "")
    return "STATEMENT" in record or records.is_statement(message) or message.startswith("AUDIT: ")


def _entry(time: str, who: Who, record: dict[str, str]) -> records.Entry:
    user, database, application, process = who
    message, detail, failed, *inner = (record.get(key, "").removesuffix("\n") for key in _TEXTS)
    session = (process, user) if process else AnySession(user)
    severity = record["severity"]
    return records.entry(time, user, database, session, "", severity, message, detail, failed, application, *inner)


def _guess(prefix: str) -> tuple[str, Who]:
    time = TIME.search(prefix)
    if not time:
        return "", _NOBODY
    return time[0], _who(_LINE_NUMBER.sub("", f"{prefix[: time.start()]} {prefix[time.end() :]}"))


@lru_cache(maxsize=4096)
def _who(prefix: str) -> Who:
    named = dict(re.findall(r"\b(\w+)=(.*?)(?=[,\s]+\w+=|[,:\s]*$|,)", prefix))
    # Amazon RDS writes `host(port):user@database:[pid]:`.
    pair = re.search(r":([^:]*)@([^:@]*):\[\d+\]:", prefix) or re.search(r"([^\s:,\[\]()]+)@([^\s:,@/\[\]()]+)", prefix)
    user = named.get("user") or named.get("usr") or named.get("u") or (pair[1] if pair else "")
    database = named.get("db") or named.get("database") or (pair[2] if pair else "")
    application = named.get("app") or named.get("application") or named.get("application_name") or ""
    process = re.search(r"\[(\d+)(?:-\d+)?\]|\bpid=(\d+)|\b([0-9a-f]{8}\.[0-9a-f]+)\b", prefix)
    return _known(user), _known(database), _known(application), "".join(process.groups("")) if process else ""


def _prefix_reader(setting: str) -> Callable[[str], tuple[str, Who]]:
    pattern, used = "", set[str]()
    for text, escape in re.findall(r"([^%]+)|%-?\d*(.)", setting):
        if escape in ("", "%"):
            pattern += r"\s*".join(map(re.escape, (text or "%").split(" ")))
        elif escape == "q":
            pattern += "(?:$|"
        else:
            pattern += f"(?{f'P<{escape}>' if escape in set('mtnudapc') - used else ':'}{_ESCAPES.get(escape, '.*?')})"
        used.add(escape)
    compiled = re.compile(rf"\s*{pattern}{')' * pattern.count('(?:$|')}\s*")

    def read(prefix: str) -> tuple[str, Who]:
        match = compiled.fullmatch(prefix)
        found = {key: _known((value or "").strip()) for key, value in match.groupdict().items()} if match else {}
        time = found.get("m") or found.get("n") or found.get("t", "")
        return time, (found.get("u", ""), found.get("d", ""), found.get("a", ""), found.get("c") or found.get("p", ""))

    return read


def _known(value: str) -> str:
    return "" if value == "[unknown]" else value
