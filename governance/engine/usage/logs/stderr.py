"""PostgreSQL's plain log. Each line starts with `log_line_prefix`, which the common layouts let us read unaided."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from governance.engine.errors import InputError
from governance.engine.files.tabular import lines_of
from governance.engine.usage.logs import postgres
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.sql.sessions import AnySession

Who = tuple[str, str, str, str]  # user, database, application, process

_FOLLOWING = ("DETAIL", "STATEMENT", "HINT", "CONTEXT", "QUERY", "LOCATION")
_SEVERITY = re.compile(
    rf"(LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\d?|{'|'.join(_FOLLOWING)}):  (?:[0-9A-Z]{{5}}: )?"
)
_TIME_PATTERN = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?: ?(?:[A-Z]{1,5}\b|[+-]\d\d(?:\d\d|:\d\d\b)?))?"
_TIME = re.compile(rf"{_TIME_PATTERN}|\b\d{{10}}\.\d{{3}}\b")
_ESCAPES = {"m": _TIME.pattern, "t": _TIME.pattern, "n": _TIME.pattern, "p": r"\d+", "c": r"[0-9a-f]+\.[0-9a-f]+"}
_PREFIX = "log_line_prefix = '%m [%p] %q%u@%d '"
_NO_USER = f"Set {_PREFIX}, or log in csvlog. If the prefix does hold the user, give it as --log-line-prefix."
_LINE_NUMBER = re.compile(r"\[\d+-\d+\]")


def detect(head: Sequence[str]) -> Format | None:
    prefixes = [line[: found.start()] for line in head if (found := _SEVERITY.search(line, 0, 500))]
    prefixes = [prefix for prefix in prefixes if not prefix.startswith(("\t", "{"))]
    if prefixes and not any(map(_TIME.search, prefixes)):
        raise InputError(f"This PostgreSQL log has no times or users. Set {_PREFIX}.")
    return Format("postgres-stderr", "postgres", _read, _NO_USER) if prefixes else None


def _read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
    prefix = stats.options.log_line_prefix
    return postgres.statements(_entries(lines_of(blocks), _prefix_reader(prefix) if prefix else _guess), stats)


def _parts(lines: Iterator[str]) -> Iterator[tuple[str, str, str]]:
    """The prefix, label and text of each line, with the lines that continue it. A garbled line has no label."""
    prefix, label, text = "", "", list[str]()
    for line in lines:
        if line[0] == "\t" and text:
            text.append(line[1:])
        elif not line.isspace():
            if text:
                yield prefix, label, "".join(text)
            found = _SEVERITY.search(line, 0, 500)
            prefix, label, text = (
                (line[: found.start()], found[1], [line[found.end() :]]) if found else ("", "", [line])
            )
    if text:
        yield prefix, label, "".join(text)


def _entries(lines: Iterator[str], read_prefix: Callable[[str], tuple[str, Who]]) -> Iterator[postgres.Entry]:
    record: dict[str, str] = {}
    time, who, text = "", ("", "", "", ""), "\n"
    for prefix, label, text in _parts(lines):
        if label in _FOLLOWING and record:
            record.setdefault(label, text)
            continue
        if record:
            yield _entry(time, who, record)
        if not label and postgres.is_statement(record.get("message", "")):
            # It may be the rest of that statement, without the tab that would have said so.
            time, record = "", {"severity": postgres.CUT, "message": f"statement: {text}"}
            continue
        time, who = read_prefix(prefix)
        # A log may begin between an error and its statement.
        record = {"severity": "ERROR", label: text} if label in _FOLLOWING else {"severity": label, "message": text}
    if record:
        yield _entry(time, who, record if text.endswith("\n") else record | {"severity": postgres.MAYBE_CUT})


def _entry(time: str, who: Who, record: dict[str, str]) -> postgres.Entry:
    user, database, application, process = who
    message, detail, failed = (record.get(key, "").removesuffix("\n") for key in ("message", "DETAIL", "STATEMENT"))
    session = (process, user) if process else AnySession(user)
    return postgres.entry(time, user, database, session, "", record["severity"], message, detail, failed, application)


def _guess(prefix: str) -> tuple[str, Who]:
    time = _TIME.search(prefix)
    if not time:
        return "", ("", "", "", "")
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
