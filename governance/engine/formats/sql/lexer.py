"""Cuts a SQL script into statements of tokens.

sqlglot's parser gives up on much real DDL and respells types, so scripts are read here and sqlglot is kept for the
expressions inside them.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from governance.engine.errors import InputError
from governance.engine.formats.sql.dialects import BACKSLASH_ESCAPES, BRACKET_NAMES, DOUBLE_QUOTED_TEXT, MYSQL


class Kind(Enum):
    WORD = auto()
    NAME = auto()  # a quoted identifier
    TEXT = auto()
    NUMBER = auto()
    SYMBOL = auto()
    DIRECTIVE = auto()  # a psql command or a template's control tag


class Token(NamedTuple):
    kind: Kind
    text: str
    key: str  # what a keyword or symbol is matched by; empty for anything quoted
    line: int
    spaced: bool  # whether anything stood between it and the token before


NAMES = (Kind.WORD, Kind.NAME)

_TEMPLATE = r"\$\{[^{}\n]{1,200}\}|\{\{[^{}\n]{1,200}\}\}|\$\(\w+\)|\{\w+\}"
_COPY_END = re.compile(r"^\\\.[ \t]*\r?$", re.MULTILINE)
_NESTING = re.compile(r"/\*|\*/")
_ROUTINES = {"PROCEDURE", "PROC", "FUNCTION", "TRIGGER", "PACKAGE", "EVENT"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@cache
def _pattern(dialect: str) -> re.Pattern[str]:
    escaped = r"'(?:[^'\\]|\\.|'')*+'"
    single = escaped if dialect in BACKSLASH_ESCAPES else r"'(?:[^']|'')*+'"
    double = r'"(?:[^"\\]|\\.|"")*+"' if dialect in DOUBLE_QUOTED_TEXT else r'"(?:[^"]|"")*+"'
    triple = r"'''.*?'''|\"\"\".*?\"\"\"|" if dialect == "bigquery" else ""
    brackets = r"|\[(?:[^\]\n]|\]\]){1,255}+\]" if dialect in BRACKET_NAMES else ""
    comment = r"|\#[^\n]*" if dialect in (*MYSQL, "bigquery") else r"|//[^\n]*" if dialect == "snowflake" else ""
    comment += r"|/\*M?!\d*|\*/" if dialect in MYSQL else ""  # MySQL runs what these comments hold
    parts = {
        "batch": r"^[ \t]*(?:GO(?:[ \t]+\d+)?[ \t]*;?|/)[ \t]*(?:--[^\n]*)?$",
        "delimiter": r"^[ \t]*DELIMITER[ \t]+\S+[ \t]*$" if dialect in MYSQL else "(?!)",
        "skip": r"\n|[^\S\n]+|\ufeff|--[^\n]*|\{\#[^\n]{0,500}?\#\}" + comment,
        "block": r"/\*",
        "directive": r"\\[a-z][^\n]*|\{%[^%]{0,500}%\}",
        "dollar": "(?!)" if dialect in MYSQL else r"\$(?:[a-z_]\w*)?\$",
        "text": rf"{triple}E{escaped}|[NXBR]?{single}",
        "name": rf"{double}|`(?:[^`]|``)*+`{brackets}",
        "number": r"(?:\d++(?:\.\d*+)?|\.\d++)(?:e[+-]?\d++)?(?!\w)",
        "word": rf"(?:{_TEMPLATE}|[\w@#]|&&?(?=[a-z]))(?:{_TEMPLATE}|[\w@#]|\$(?!\$))*+",
        "unclosed": r"['\"`]",
        "symbol": r"::|.",
    }
    flags = re.IGNORECASE | re.DOTALL | re.MULTILINE
    return re.compile("|".join(f"(?P<{name}>{part})" for name, part in parts.items()), flags)


def statements(
    text: str, dialect: str, file: str = "", *, line: int = 1, routine_end: str = ""
) -> Iterator[list[Token]]:
    scanner = _Scanner(text.replace("\r\n", "\n").replace("\r", "\n"), dialect, file)
    scanner.line, scanner.routine_end = line, routine_end
    return scanner.statements()


def tokens_of(text: str, dialect: str) -> list[Token]:
    return [token for statement in statements(text, dialect) for token in statement]


def spelled(tokens: list[Token]) -> str:
    """Tokens as they were written, without comments or line breaks."""
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def canonical(tokens: list[Token]) -> str:
    """One spelling for the same tokens, whatever their case and spacing."""
    text = " ".join(token.text.lower() if token.kind is Kind.WORD else token.text for token in tokens)
    return text if "'" in text else re.sub(r"(?<=[(.]) | (?=[(),.])", "", text)


def unquoted(token: Token, dialect: str = "") -> str:
    text = token.text
    if token.kind not in (Kind.TEXT, Kind.NAME):
        return text
    if text[0] == "$":
        tag = text.index("$", 1) + 1
        return text[tag:-tag]
    escapes = text[0] in "eE" or (dialect in BACKSLASH_ESCAPES and text[0] in "'\"")
    text = text[1:] if text[0].isalpha() else text
    if dialect == "bigquery" and len(text) >= 6 and text[:3] in ("'''", '"""'):
        return text[3:-3]
    body = text[1:-1].replace(text[-1] * 2, text[-1])
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), body) if escapes else body


def names_in(tokens: list[Token]) -> set[str]:
    """Every name in lower case, with a sign of how it is used where that can be told.

    `f(` is called, `s.` qualifies another name, `::t` is cast to, and `'q` is quoted, as nextval's sequence is.
    """
    names: set[str] = set()
    for at, token in enumerate(tokens):
        if token.kind is Kind.TEXT and at > 1 and tokens[at - 2].key == "NEXTVAL":
            *schema, name = unquoted(token).replace('"', "").lower().split(".")
            names.update([f"'{name}"], (f"{each}." for each in schema))
        elif token.kind in NAMES:
            name = unquoted(token).lower()
            after = tokens[at + 1].key if at + 1 < len(tokens) else ""
            names.add(name + after if after in ("(", ".") else name)
            if _is_cast_to(tokens, at):
                names.add(f"::{name}")
    return names


def _is_cast_to(tokens: list[Token], at: int) -> bool:
    start = at - 2 if at > 1 and tokens[at - 1].key == "." else at
    before = tokens[start - 1].key if start else ""
    return before == "::" or (before == "AS" and at + 1 < len(tokens) and tokens[at + 1].key == ")")


def is_routine(tokens: list[Token]) -> bool:
    """Whether a statement defines code to be run later, rather than running it now."""
    if not tokens or tokens[0].key not in ("CREATE", "ALTER"):
        return False
    stops = ("TABLE", "VIEW", "INDEX", "TYPE", "SCHEMA", "DOMAIN", "SEQUENCE", "CAST", "OPERATOR", "(")
    return next((each.key for each in tokens[1:12] if each.key in _ROUTINES or each.key in stops), "") in _ROUTINES


class _Scanner:
    def __init__(self, text: str, dialect: str, file: str) -> None:
        self.text, self.dialect, self.file = text, dialect, file
        self.position, self.line, self.delimiter = 0, 1, ";"
        self.pending: list[Token] = []
        self.routine_end = ""
        self.spaced = False
        self.may_copy = True

    def statements(self) -> Iterator[list[Token]]:
        while self.position < len(self.text):
            if self._step() and self.pending:
                statement, self.pending = self.pending, []
                self._skip_copied_rows(statement)
                yield statement
        if self.pending:
            yield self.pending

    def _step(self) -> bool:
        """Read one token, and say whether it ends a statement."""
        if self.text.startswith(self.delimiter, self.position) and not self._runs_to_end_of_batch():
            self._advance(self.position + len(self.delimiter))
            return True
        if self.routine_end and self.text.startswith(self.routine_end, self.position):
            self._advance(self.position + len(self.routine_end))
            return True
        match = _pattern(self.dialect).match(self.text, self.position)
        assert match and match.lastgroup  # the last alternative takes any character
        group, end = match.lastgroup, self._end_of(match)
        text = self.text[self.position : end]
        if group == "delimiter":
            self.delimiter = text.split()[1]
        if group in ("batch", "delimiter", "skip", "block"):
            self.spaced = True
        else:
            self._add(Kind.TEXT if group == "dollar" else Kind[group.upper()], text)
        self._advance(end)
        return group in ("batch", "delimiter") or (group == "directive" and len(self.pending) == 1)

    def _add(self, kind: Kind, text: str) -> None:
        key = text.upper() if kind in (Kind.WORD, Kind.SYMBOL) else ""
        self.pending.append(Token(kind, text, key, self.line, self.spaced))
        self.spaced = False

    def _advance(self, end: int) -> None:
        self.line += self.text.count("\n", self.position, end)
        self.position = end

    def _runs_to_end_of_batch(self) -> bool:
        # Unless a routine has an end of its own, the rest of a body is read as if it ran, which errs towards alarm.
        has_own_end = self.dialect == "tsql" or (bool(self.routine_end) and self.dialect in MYSQL)
        return has_own_end and is_routine(self.pending)

    def _end_of(self, match: re.Match[str]) -> int:
        if match.lastgroup == "block":
            return self._end_of_comment(match.end())
        if match.lastgroup == "dollar" and (close := self.text.find(match[0], match.end())) >= 0:
            return close + len(match[0])
        if match.lastgroup in ("dollar", "unclosed"):
            raise InputError(f"The quote {match[0][:40]} is never closed.", file=self.file, line=self.line)
        return match.end()

    def _end_of_comment(self, start: int) -> int:
        nests, depth = self.dialect in ("postgres", "tsql", "duckdb", "spark", "databricks"), 1
        for mark in _NESTING.finditer(self.text, start):
            depth += -1 if mark[0] == "*/" else nests
            if not depth:
                return mark.end()
        raise InputError("The comment /* is never closed.", file=self.file, line=self.line)

    def _skip_copied_rows(self, statement: list[Token]) -> None:
        is_copy = statement[0].key == "COPY" and any(token.key == "STDIN" for token in statement)
        if is_copy and self.may_copy:
            end = _COPY_END.search(self.text, self.position)
            self.may_copy = bool(end)  # or each later COPY would search the rest again
            self._advance(end.end() if end else self.position)
