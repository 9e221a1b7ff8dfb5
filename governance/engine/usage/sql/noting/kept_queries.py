"""The text of queries that read a deprecated field, for a source that asked to keep it. It has no literal or comment.

This travels through a scan as notes: reads of no contract, which are dated by reader and day like any other.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from governance.engine.paths import FieldPath, overlaps, parse_path
from governance.engine.usage.batch import MAX_QUERY_LENGTH, KeptQuery
from governance.engine.usage.names import Names
from governance.engine.usage.results import DailyReads, Evidence, FieldRead
from governance.engine.usage.sql.sqltext import lexer

_NOTE = -101  # in place of a major, to tell these notes from others
_APART = "\x1f"
_MAX_TEXTS = 20_000  # in one scan
_FOR_EACH_READER = 5  # and field
_NUMBER = re.compile(r"(?<![\w$])\d\w*")  # the lexer leaves 0x1F and 1e5
_CLOSED_NAME = re.compile(r'"(?:[^"]|"")*+"|`[^`]*`')

_BEFORE_A_NAME = re.compile(r"(?i)(?:\.|\b(?:AS|JOIN|WITH|INTO|TABLE|(?<!DISTINCT\s)FROM)\s+)\Z")


class Keeper:
    def __init__(self, wanted: Iterable[tuple[str, str]]) -> None:
        """`wanted` holds a contract's slug and a written path for each open deprecation."""
        self._paths: defaultdict[str, list[FieldPath]] = defaultdict(list)
        for contract, field in wanted:
            self._paths[contract].append(parse_path(field))
        self._is_wanted = cache(self._matches)
        self._texts: set[str] = set()

    def notes(self, query: str, dialect: str, reads: Collection[FieldRead]) -> list[FieldRead]:
        if not self._paths:
            return []
        wanted = [read for read in reads if self._is_wanted(read.contract, read.field)]
        if not wanted:
            return []
        names = {part.lower() for read in reads if read.contract for part in parse_path(read.field)}
        text = without_literals(query, dialect, names)
        if not text or (len(self._texts) >= _MAX_TEXTS and text not in self._texts):
            return []
        self._texts.add(text)
        return [FieldRead("", _NOTE, _APART.join((it.contract, it.field, text)), Evidence.NAMED) for it in wanted]

    def _matches(self, contract: str, field: str) -> bool:
        return any(overlaps(path, parse_path(field)) for path in self._paths.get(contract, ()))


def is_note(read: FieldRead | DailyReads) -> bool:
    return not read.contract and read.major == _NOTE


def field_of(read: FieldRead) -> tuple[str, str] | None:
    """The contract and the field that it is about, if it is one of these notes."""
    if not is_note(read):
        return None
    contract, field, _ = read.field.split(_APART, 2)
    return contract, field


def without_literals(query: str, dialect: str, names: Collection[str] = ()) -> str:
    """Empty where a quote or a comment is not closed, since nothing after it can be told from a literal.

    `names` are those of the fields that it reads, in lower case.
    """
    pieces, end = [], 0
    for match in lexer(dialect).finditer(query):
        pieces.append(_NUMBER.sub("?", query[end : match.start()]))
        end = match.end()
        if match["comment"] is not None:
            pieces.append(" ")
        elif match["kept"] is None or (dialect == "mysql" and match[0][0] == '"'):
            pieces.append("?")
        elif _CLOSED_NAME.fullmatch(match[0]):
            pieces.append(match[0] if _is_a_name(match, names) else "?")
        else:
            return ""
    pieces.append(_NUMBER.sub("?", query[end:]))
    text = " ".join("".join(pieces).replace("?.?", "?").split())
    return "".join(filter(str.isprintable, text))[:MAX_QUERY_LENGTH]


def _is_a_name(quoted: re.Match[str], names: Collection[str]) -> bool:
    """A log may not say its dialect, and in some, double quotes make a string."""
    if quoted[0][0] == "`" or quoted[0][1:-1].lower() in names:
        return True
    before = quoted.string[max(quoted.start() - 40, 0) : quoted.start()]
    return quoted.string.startswith(".", quoted.end()) or bool(_BEFORE_A_NAME.search(before))


def split(rows: Iterable[DailyReads]) -> tuple[list[DailyReads], tuple[KeptQuery, ...]]:
    """The rows without these notes, and each reader's latest queries. One that failed may have a stray quote."""
    others = []
    runs: defaultdict[tuple[str, str, Names], dict[str, KeptQuery]] = defaultdict(dict)
    for row in rows:
        if not is_note(row):
            others.append(row)
        elif row.evidence is Evidence.NAMED:
            contract, field, text = row.field.split(_APART, 2)
            reader = Names(row.login, row.application, row.tags)
            runs[contract, field, reader][text] = KeptQuery(contract, field, reader, text, row.last_at)  # days ascend
    kept = []
    for queries in runs.values():
        kept += sorted(queries.values(), key=lambda query: query.at)[-_FOR_EACH_READER:]
    return others, tuple(kept)
