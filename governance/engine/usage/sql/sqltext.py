"""SQL as text: where its literals, comments and quoted names are, found in one pass from left to right."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from governance.engine.usage.catalog import WORD

NAME = r'(?:"(?:[^"]|"")+"|`[^`]+`|[\w$]+)'
DOTTED_NAME = rf"{NAME}(?:\s*\.\s*{NAME})*"
QUERY_START = r"[\s(]*\b(?:SELECT|WITH|TABLE|VALUES|FROM|INSERT|UPDATE|DELETE|MERGE|EXECUTE|CREATE|DECLARE)\b"
_NAME = re.compile(NAME)
_ESCAPED_NAME = re.compile(r"\bU&(\"_*\")(?:\s*UESCAPE\s*'(.)')?", re.IGNORECASE)
_NAME_IN_STRING = re.compile(r"\b(?:IDENTIFIER|TABLE)\s*\(\s*(' *')\s*\)", re.IGNORECASE)
_PLAIN_STRING = re.compile(r"(?:'[^']*+')++")
_BRACKET = re.compile(r"[()]")
_FLAT_COMMENT = r"\*.*?\*/"


def _nested_comment(depth: int) -> str:
    inner = f"|/{_nested_comment(depth - 1)}" if depth else ""
    return rf"\*(?>[^*/]+|\*(?!/)|/(?!\*){inner})*+\*/"


def _escaped(quote: str) -> str:
    return rf"(?:[^{quote}\\]++|\\.|{quote}{quote})*+{quote}"


def _literals(dialect: str) -> list[str]:
    # A list is one literal, whatever its length. In `7d_active` and `project-7.sales`, the digits belong to a name.
    digits = r"[0-9]*+(?!\w|\.[^\W\d])"
    number = rf"(?P<number>(?<=[0-9])){digits}(?:, ?[0-9]{digits})*+"
    if dialect == "postgres":
        plain = r"[^']*+(?:''[^']*+)*+'"
        return [number, rf"(?<=[eE]')(?<![\w$]..){_escaped(chr(39))}", rf"(?<='){plain}(?:, ?'{plain})*+"]
    quotes = "'\"" if dialect in ("bigquery", "databricks") else "'"
    triple = [rf"(?<={q}){q}{q}(?:[^\\]|\\.)*?{q}{q}{q}" for q in quotes if dialect == "bigquery"]
    raw = [rf"(?<=[rR]{q})(?<!\w..)[^{q}]*+{q}" for q in quotes if dialect == "databricks"]
    return [number, *triple, *raw, *(rf"(?<={q}){_escaped(q)}" for q in quotes)]


def _comments(dialect: str) -> list[str]:
    block = _nested_comment(4) if dialect in ("postgres", "redshift", "databricks") else _FLAT_COMMENT
    dashes = r"(?<=-)-(?!\S)[^\r\n]*+" if dialect == "mysql" else r"(?<=-)-[^\r\n]*+"
    other = {"snowflake": [r"(?<=/)/[^\r\n]*+"], "bigquery": [r"(?<=#)[^\r\n]*+"], "mysql": [r"(?<=#)[^\r\n]*+"]}
    return [dashes, f"(?<=/){block}", *other.get(dialect, [])]


@cache
def lexer(dialect: str) -> re.Pattern[str]:
    """Matches a literal, a comment, or what must be kept: a quoted name, or all that follows an unclosed quote.

    It starts with one character class and then looks behind, because `re` skips ahead fastest to such a start.
    So the groups lack their first character.
    """
    double = _escaped('"') if dialect == "mysql" else r'[^"]*+(?:""[^"]*+)*+"'
    backticks = r"[^`]*+(?:``[^`]*+)*+`" if dialect == "mysql" else r"[^`]*+`"
    kept = [f'(?<="){double}', f"(?<=`){backticks}", r"(?<=['\"]).*", r"(?<=/)\*.*"]
    dollars = r"(?<=\$)(?<![\w$].)(?P<tag>(?:[^\W\d]\w*+)?)\$.*?\$(?P=tag)\$"
    choices = [*_literals(dialect), f"(?P<comment>{'|'.join(_comments(dialect))})", f"(?P<kept>{'|'.join(kept)})"]
    return re.compile(rf"""['"`0-9$/#-](?<![\w$@][0-9])(?:{"|".join([*choices, dollars])})""", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Sql:
    """Three views of one text, equal in length, so that a place found in one can be cut from another."""

    text: str  # without comments
    code: str  # and with literals emptied
    mask: str  # and with quoted names filled in, so that only true keywords and punctuation are left

    @classmethod
    def read(cls, source: str, dialect: str) -> Sql:
        pieces, end = [], 0
        for match in lexer(dialect).finditer(source):
            between = source[end : match.start()]
            pieces += [(between, between, between), _views(match, dialect)]
            end = match.end()
        pieces.append((source[end:],) * 3)
        return cls(*("".join(view) for view in zip(*pieces, strict=True)))

    def __getitem__(self, part: slice) -> Sql:
        return Sql(self.text[part], self.code[part], self.mask[part])

    def strip(self) -> Sql:
        return self[len(self.mask) - len(self.mask.lstrip()) : len(self.mask.rstrip())]

    def replace(self, start: int, end: int, code: str) -> Sql:
        return Sql(*(view[:start] + code + view[end:] for view in (self.text, self.code, self.mask)))

    def after(self, code: str) -> Sql:
        return self.replace(0, 0, code)

    def with_escapes_decoded(self) -> Sql:
        """PostgreSQL's `U&"d\\0061ta"` becomes `"data"`."""
        text = self.text
        for match in reversed(list(_ESCAPED_NAME.finditer(self.mask))) if '&"' in text else ():
            sign = re.escape(text[match.start(2)] if match[2] else "\\")
            escape = rf"(?i){sign}(?:([0-9a-f]{{4}})|\+(0[0-9a-f]{{5}}))"
            name = re.sub(escape, lambda code: chr(int(code[1] or code[2], 16)), text[slice(*match.span(1))])
            text = text[: match.start()] + name + text[match.end() :]
        return self if text is self.text else Sql.read(text, "postgres")

    @property
    def has_names_in_strings(self) -> bool:
        return "'" in self.mask and bool(_NAME_IN_STRING.search(self.mask))

    def with_names_unquoted(self, dialect: str) -> Sql:
        """`IDENTIFIER('orders')` and `TABLE('orders')` become `orders`, and `shop..orders` is in `public`."""
        sql = self
        if dialect == "snowflake":
            for dots in reversed(list(islice(re.finditer(r'(?<=[\w"]\.)(?=\.[\w"])', sql.mask), 500))):
                sql = sql.replace(dots.end(), dots.end(), "public")
        text = sql.text
        for match in reversed(list(_NAME_IN_STRING.finditer(sql.mask))) if "'" in sql.mask else ():
            name = sql[match.start(1) : match.end(1)].strings(dialect)[0]
            text = f"{text[: match.start()]} {name} {text[match.end() :]}"
        return sql if text is sql.text else Sql.read(text, dialect)

    def statements(self) -> Iterator[Sql]:
        for match in re.finditer(r"[^;\s][^;]*", self.mask):
            yield self[match.start() : match.end()].strip()

    def words(self) -> set[str]:
        return set(WORD.findall(self.code.lower()))

    def outside_brackets(self, pattern: str) -> re.Match[str] | None:
        depth = start = 0
        for match in re.finditer(pattern, self.mask, re.IGNORECASE):
            depth += self.mask.count("(", start, match.start()) - self.mask.count(")", start, match.start())
            start = match.start()
            if depth == 0:
                return match
        return None

    def closing(self, opening: int) -> int:
        """Where the bracket at `opening` closes, or the end of the text."""
        depth = 0
        for bracket in _BRACKET.finditer(self.mask, opening):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                return bracket.start()
        return len(self.mask)

    def strings(self, dialect: str) -> list[str]:
        """The values of the string literals."""
        matches = (match for match in lexer(dialect).finditer(self.text) if match["kept"] is None)
        return [_value(literal, dialect) for match in matches for literal in _strings_in(match, dialect)]


def _views(match: re.Match[str], dialect: str) -> tuple[str, str, str]:
    text = match[0]
    if match["comment"] is not None:
        return (" " * len(text),) * 3
    if match["kept"] is not None:
        code = _as_one_name(text) if dialect == "mysql" else text
        return text, code, text[0] + "_" * (len(text) - 2) + text[0] * (len(text) > 1)
    hidden = text if text[0].isdigit() else "'" + " " * (len(text) - 2) + "'"
    return text, hidden, hidden


def _as_one_name(quoted: str) -> str:
    """MySQL's `a.b` is one name, where BigQuery's is two. In double quotes it is one to whatever reads the code."""
    name = quoted[1:-1].replace("``", "`")
    if quoted[0] + quoted[-1] != "``" or '"' in name or not ("." in name or "`" in name):
        return quoted
    return f'"{name}"'.ljust(len(quoted))


def _strings_in(match: re.Match[str], dialect: str) -> list[str]:
    """The lexer takes a list of PostgreSQL's plain strings for one literal."""
    text = match[0]
    if text[0].isdigit():
        return []
    is_plain = dialect == "postgres" and text[0] == "'" and not match.string.endswith(("e", "E"), 0, match.start())
    return _PLAIN_STRING.findall(text) if is_plain else [text]


def _value(literal: str, dialect: str) -> str:
    quote = literal[0]
    if quote == "$":
        width = literal.index("$", 1) + 1
        return literal[width:-width]
    width = 3 if dialect == "bigquery" and literal.startswith(quote * 3) else 1
    value = literal[width:-width].replace(quote * 2, quote)
    return re.sub(r"\\([nrt'\"\\])", lambda match: {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], match[1]), value)


def name_parts(name: str) -> tuple[str, ...]:
    """`"Sales".orders` and BigQuery's `` `sales.orders` `` both give sales and orders."""
    parts: list[str] = []
    for part in _NAME.findall(name.lower()):
        parts += part.strip("`").split(".") if part[0] == "`" else [part.strip('"').replace('""', '"')]
    return tuple(parts)
