"""Very long statements, made short enough to analyse. Nearly all of such a text is data."""

import re
from functools import cache

from governance.engine.usage.logs.base import Outcome
from governance.engine.usage.results import Counts
from governance.engine.usage.sql.sqltext import lexer

LONG = 50_000  # characters
MAX_CODE = 1_000_000  # characters, once the data is taken out
_LONG_LITERAL = 2_000
_MAX_NAMES = 20_000
_MAY_BE_SQL = re.compile(r"(?i)\b(?:(?:select|from|begin)\s|(?:new|old)\.)")
_NAME_PART = r'(?:[^\W\d][\w$]{0,255}+|"[^"\n]{1,255}+"|`[^`\n]{1,255}+`)'
_NAME = re.compile(rf"(?<![\w$]){_NAME_PART}(?:\.{_NAME_PART}){{0,3}}+")
_SLICE = 1 << 18


def shortened(query: str, outcome: Outcome, dialect: str, counts: Counts) -> tuple[str, Outcome]:
    """The statement without its rows of values. If that is still too long, only the names in it."""
    if outcome not in (Outcome.NAMES, Outcome.UNLISTED):
        if (code := _without_data(query, dialect)) is not None:
            return code, outcome
        counts.unparsed += 1
    names = _names(query)
    may_define = not {"create", "alter"}.isdisjoint(map(str.lower, names))
    if len(names) > _MAX_NAMES or outcome is Outcome.CUT or (may_define and outcome is not Outcome.UNLISTED):
        return " ".join(names[:_MAX_NAMES]), Outcome.CUT
    return " ".join(names), outcome if outcome is Outcome.UNLISTED else Outcome.NAMES


def _without_data(query: str, dialect: str) -> str | None:
    pieces, size, position = [], 0, 0
    for match in _data(dialect).finditer(query):
        text = _shorter(match)
        size += match.start() - position + len(text)
        if size > MAX_CODE:
            return None
        pieces += [query[position : match.start()], text]
        position = match.end()
    if size + len(query) - position > MAX_CODE:
        return None
    return "".join(pieces) + query[position:]


def _shorter(match: re.Match[str]) -> str:
    if match.start("row") >= 0:
        return match["row"] if match.end("row") - match.start() < _LONG_LITERAL else "(0)"
    is_literal = match.start("comment") < 0 and match.start("kept") < 0
    if is_literal and match.end() - match.start() > _LONG_LITERAL:
        return match[0] if _MAY_BE_SQL.search(match.string, *match.span()) else "''"
    return match[0]


@cache
def _data(dialect: str) -> re.Pattern[str]:
    """Rows that hold nothing but literals, or else whatever the lexer matches, so that no quote is misread."""
    escaped = r"'(?:[^'\\]++|\\.)*+'"
    string = rf"'[^']*+'|[eE](?:{escaped})++" if dialect == "postgres" else escaped
    words = r"(?i:null|true|false|default|array|date|timestamp|current_timestamp)\b|(?i:now)\(\)|::\w++|\$\d"
    row = rf"\((?:[\s\d,.+?\[\]]++|{string}|-(?!-)|(?<=\d)[eE](?=[-+\d])|{words})*+\)"
    return re.compile(rf"(?P<row>{row})(?:\s*+,\s*+{row})++|{lexer(dialect).pattern}", re.DOTALL)


def _names(text: str) -> list[str]:
    """Slices overlap, so that each name is whole in one of them."""
    names: dict[str, None] = {}
    for start in range(0, len(text), _SLICE):
        names.update(dict.fromkeys(_NAME.findall(text, start, start + _SLICE + 1_100)))
        if len(names) > _MAX_NAMES:
            break
    return list(names)
