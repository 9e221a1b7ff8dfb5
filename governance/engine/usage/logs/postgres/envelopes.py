"""PostgreSQL's plain log inside a service's JSON or CSV: Cloud SQL, Azure, CloudWatch, and Docker's log files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from governance.engine.files.tabular import BrokenRow, Header, column_key, find_header, lines_of, read_rows
from governance.engine.usage.logs.base import Format, ScanStats, Statement
from governance.engine.usage.logs.jsonrows import BrokenObject, first_objects, read_objects
from governance.engine.usage.logs.layouts import COLUMNS
from governance.engine.usage.logs.postgres import records, stderr
from governance.engine.usage.logs.postgres.reports import audit_message

Envelope = dict[str, Any]  # its keys, and those of the objects inside it, as `column_key` gives them
Envelopes = Callable[[Iterable[str]], Iterator[Envelope]]

_LISTS = ("records", "events", "logEvents", "entries")
_TEXTS = ("textpayload", "message", "log", "logfiledata")
_TIMES = ("timestamp", "time", "timegenerated", "timegeneratedutc")
_SERVERS = ("databaseid", "logicalservername", "resourceid", "logstreamname", "logstream", "hostname")
_AUDIT = ("audittype", "statementid", "substatementid", "auditclass", "command", "objecttype", "object", "statement")
_MAX_DEPTH = 3


def detect_json(head: Sequence[str]) -> Format | None:
    return _format(_from_json) if any(map(_holds_record, _opened(first_objects(head)))) else None


def detect_csv(head: Sequence[str]) -> Format | None:
    header = find_header(head, lambda columns: len(columns) > 1 and not set(columns).isdisjoint(_TEXTS))
    if header and any(map(_holds_record, islice(_from_csv(header, head), 50))):
        return _format(partial(_from_csv, header))
    return None


def _format(envelopes: Envelopes) -> Format:
    def read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
        return stderr.unwrapped((line for each in envelopes(blocks) for line in _lines(each, stats)), stats)

    return Format("postgres-wrapped", "postgres", read, stderr.NO_USER)


def _from_json(blocks: Iterable[str]) -> Iterator[Envelope]:
    return _opened(read_objects(blocks))


def _opened(objects: Iterable[dict[str, Any]]) -> Iterator[Envelope]:
    for found in objects:
        inner = next((found[key] for key in _LISTS if isinstance(found.get(key), list)), [found])
        outer = _flat(found) | {"isbroken": type(found) is BrokenObject}
        for each in inner:
            yield outer | _flat(each) if each is not found and isinstance(each, dict) else outer


def _flat(found: dict[str, Any], depth: int = 1) -> Envelope:
    flat = {column_key(key): value for key, value in found.items() if isinstance(value, str | int)}
    for value in found.values():
        if isinstance(value, dict) and depth < _MAX_DEPTH:
            flat = _flat(value, depth + 1) | flat
    return flat


def _from_csv(header: Header, blocks: Iterable[str]) -> Iterator[Envelope]:
    for cells in read_rows(islice(lines_of(blocks), header.line, None), header.delimiter):
        yield dict(zip(header.columns, cells, strict=False)) | {"isbroken": type(cells) is BrokenRow}


def _holds_record(envelope: Envelope) -> bool:
    """An export of queries may have an error message in a column beside them."""
    is_export = "auditclass" not in envelope and not envelope.keys().isdisjoint(COLUMNS["query"])
    return not is_export and bool(stderr.label_in(_text(envelope)))


def _text(envelope: Envelope) -> str:
    if "auditclass" in envelope:  # Cloud SQL takes pgaudit's records apart.
        who = f"user={envelope.get('user', '')},db={envelope.get('database', '')}"
        return f"{who} LOG:  {audit_message(envelope.get(key) for key in _AUDIT)}"
    text = _first(envelope, _TEXTS)
    if "errorlevel" in envelope and not stderr.label_in(text):
        return f"{envelope['errorlevel']}:  {text}"
    return text


def _lines(envelope: Envelope, stats: ScanStats) -> Iterator[str | records.Entry]:
    text = _text(envelope)
    if envelope["isbroken"]:
        yield records.undated(records.LOST, text)
        return
    if not text:
        yield records.undated(records.FOREIGN, json.dumps(envelope, ensure_ascii=False).replace("\\n", " "))
        return
    stats.saw_server(_first(envelope, _SERVERS))
    time, process = _time(envelope), _first(envelope, ("processid",))
    for number, line in enumerate(lines_of([text.removesuffix("\n") + "\n"])):
        # Some services drop the tab that begins a record's later lines.
        is_untabbed = number and not line.startswith("\t") and not stderr.label_in(line)
        yield f"\t{line}" if is_untabbed else stderr.stamped(line, time, process)


def _time(envelope: Envelope) -> str:
    """CloudWatch counts milliseconds."""
    text = _first(envelope, _TIMES)
    if not re.fullmatch(r"\d{13}", text):
        return text
    return f"{text[:10]}.{text[10:]}"


def _first(envelope: Envelope, keys: Sequence[str]) -> str:
    return next((str(envelope[key]) for key in keys if envelope.get(key)), "")
