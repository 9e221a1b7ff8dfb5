"""A shortcut for the commonest PostgreSQL queries: those with no subquery, on plain tables.

In such a query every name that is no keyword, table or alias is a column of one of its tables, so nothing need be
parsed, which is most of the cost of a new query. Each token is given a letter, and a pattern checks the letters. Any
query that does not fit, or has a name that is not plainly accounted for, is left to the resolver.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.results import Evidence, FieldRead
from governance.engine.usage.schema.reports import Access
from governance.engine.usage.sql.notes import with_capitals
from governance.engine.usage.sql.search_paths import contracted_relations
from governance.engine.usage.sql.sqltext import Sql
from governance.engine.usage.sql.views import Views

_NAME = r'(?:[a-z_]\w*+|"\w++")'
_TYPE = (
    r"(?:text|varchar|uuid|int(?:eger|[248])?|bigint|numeric|float[48]?|bool(?:ean)?|date|timestamp(?:tz)?|interval)"
)
_VALUE = (
    r"(?:(?:date|timestamp|interval) ++)?(?:'[^']*+')++|\$?\d++(?:\.\d++)?(?![\w.'])"
    r"|(?:null|true|false|current_date|current_timestamp)(?![\w.'(])|now\(\)|count\(\*\)"
)
_PHRASE = (
    rf"(?:group|order) by\b|is (?:not )?(?:null|true|false)\b|nulls (?:first|last)\b|case when\b|delete from\b"
    rf"|(?:(?:left|right|full)(?: outer)?|inner) join\b|::{_TYPE}(?![\w.(\[])|as {_TYPE}(?=\))"
)
# A value is not captured, so its token is empty.
_TOKEN = re.compile(rf" *+(?:{_VALUE}|({_PHRASE}|{_NAME}(?:\.{_NAME})*+(?:\(|\.\*)?|[<>!]=|<>|\|\||.))", re.ASCII)
_IS_NAME = re.compile(rf"{_NAME}(?:\.{_NAME})*", re.ASCII)

_FUNCTIONS = (
    "count sum avg min max coalesce nullif greatest least lower upper length abs round floor ceil date_trunc date_part "
    "to_char concat cast any"
)
_RESERVED = (
    "all analyse analyze any array asymmetric authorization binary both cast check collate collation column "
    "concurrently constraint create cross current_catalog current_role current_schema current_time current_user "
    "default deferrable do except fetch for foreign freeze full grant group initially inner intersect into is isnull "
    "lateral leading left localtime localtimestamp natural notnull only order outer overlaps placing primary "
    "references returning right session_user similar some symmetric system_user table tablesample to trailing union "
    "unique user using variadic verbose window with"
)
_WORDS = {
    "S": "select",
    "F": "from",
    "J": "join,left join,right join,full join,inner join,left outer join,right outer join,full outer join",
    "O": "on",
    "W": "where",
    "G": "group by",
    "H": "having",
    "B": "order by",
    "L": "limit,offset",
    "U": "update",
    "E": "set",
    "D": "delete from",
    "A": "as",
    "(": ",".join(["(", "case", "case when", "distinct", *(f"{name}(" for name in _FUNCTIONS.split())]),
    ")": "),end,asc,desc,nulls first,nulls last",
    "o": "=,<,>,<=,>=,<>,!=,+,/,%,||,and,or,like,ilike,between,in,in(,when,then,else",
    "!": "not,not(",
    "-": "-",
    "*": "*",
    "?": _RESERVED.replace(" ", ","),
}
_KNOWN_LETTERS = {word: letter for letter, words in _WORDS.items() for word in words.split(",")} | {"": "v", ",": ","}

# Beside the letters above: v is a value, n a column, q is `name.*`, t a table and a an alias.
_TABLE_NAME, _ALIAS = re.compile(r"(?<=[FJUD])n"), re.compile(r"(?<=[Avnt)])n")
_OPERAND = r"[-!(]*+[vn]\)*+"
_ITEM = rf"(?:[*q]|{_OPERAND}(?:(?:!?o|[-*]){_OPERAND})*+(?:A?a)?)"
_LIST = rf"{_OPERAND}(?:(?:!?o|[-*,]){_OPERAND})*+"
_SOURCE = r"t(?:A?a)?"
_SELECT = (
    rf"S(?:\((?=[*q]))?(?P<items>{_ITEM}(?:,{_ITEM})*+)F{_SOURCE}(?:J{_SOURCE}O{_LIST})*+(?:W{_LIST})?"
    rf"(?P<tail>(?:G{_LIST})?(?:H{_LIST})?(?:B{_LIST})?(?:Lv){{0,2}})"
)
_QUERY = re.compile(rf"{_SELECT}|(?:U{_SOURCE}Enov(?:,nov)*+|D{_SOURCE})(?P<filter>W{_LIST})")
_STAR = re.compile(r"(?<=[S,(])\*|q")
_MAX_REMEMBERED = 20_000


def needs_lexer(text: str) -> bool:
    """Whether it may hold a comment, or a string that is not in plain quotes."""
    return "--" in text or "/*" in text or "\\" in text or ("$" in text and bool(re.search(r"\$\D", text)))


class _Table(NamedTuple):
    """By column name, its read for each major of each contract. Both are empty for a table with no contract."""

    named: dict[str, tuple[FieldRead, ...]]
    star: dict[FieldRead, FieldRead]  # for each named read, the one that `*` makes


class _Letters(dict[str, str]):
    def __missing__(self, token: str) -> str:
        if len(self) > _MAX_REMEMBERED:
            self.clear()
            self.update(_KNOWN_LETTERS)
        if token.startswith(("is ", "as ", "::")):
            letter = ")"
        elif _IS_NAME.fullmatch(token.removesuffix(".*")):
            letter = "q" if token.endswith("*") else "n"
        else:
            letter = "?"
        self[token] = letter
        return letter


class FlatQueries:
    def __init__(
        self,
        catalog: Catalog,
        views: Views,
        is_plain_table: Callable[[list[str], Place], bool],
        access_notes: Callable[[Access, list[str], Place], frozenset[FieldRead]] | None = None,
    ) -> None:
        """`is_plain_table` says whether there is nothing more to note of a table that has no contract."""
        self._catalog, self._views, self._is_plain_table = catalog, views, is_plain_table
        self._access_notes = access_notes
        self._letters = _Letters(_KNOWN_LETTERS)
        self._tables: dict[tuple[str, Place], _Table | None] = {}

    def forget(self) -> None:
        self._tables.clear()

    def reads(self, text: str, place: Place) -> frozenset[FieldRead] | None:
        """None where the resolver must decide."""
        spelled = Sql.read(text, "postgres").code if needs_lexer(text) else text
        code = " ".join(spelled.lower().split()).removesuffix(";").rstrip()
        if not code.startswith(("select ", "update ", "delete ")) or code.count("(") != code.count(")"):
            return None
        tokens = _TOKEN.findall(code)
        letters = _ALIAS.sub("a", _TABLE_NAME.sub("t", "".join(map(self._letters.__getitem__, tokens))))
        query = _QUERY.fullmatch(letters)
        if not query or tokens.count("case") + tokens.count("case when") != tokens.count("end"):
            return None
        if self._views.lead_to_contracts(re.findall(r"\w+", code)):
            return None
        if '"' in code:
            tokens = [token.replace('"', "") for token in tokens]
        tables = self._sources(tokens, letters, place)
        reads = _reads(tokens, query, tables) if tables else None
        if reads is None or self._access_notes is None:
            return reads
        access = Access.READ if letters[0] == "S" else Access.WRITE
        names = (token for token, letter in zip(tokens, letters, strict=True) if letter == "t")
        noted = reads.union(*(self._access_notes(access, name.split("."), place) for name in names))
        return with_capitals(noted, spelled)

    def _sources(self, tokens: list[str], letters: str, place: Place) -> dict[str, _Table] | None:
        """By the name that the query knows each by."""
        tables = {}
        for found in re.finditer(_SOURCE, letters):
            key = (tokens[found.start()], place)
            if key not in self._tables:
                if len(self._tables) > _MAX_REMEMBERED:
                    self._tables.clear()
                self._tables[key] = self._table(key[0].split("."), place)
            table, name = self._tables[key], tokens[found.end() - 1].rpartition(".")[2]
            if table is None or name in tables:
                return None
            tables[name] = table
        return tables

    def _table(self, parts: list[str], place: Place) -> _Table | None:
        relations = contracted_relations(self._catalog, parts, place)
        if not relations and not self._is_plain_table(parts, place):
            return None
        table = _Table({}, {})
        for name, refs in (column for relation in relations for column in relation.columns):
            for node, certain in refs:
                if not certain:
                    return None
                read = FieldRead(node.contract, node.major, node.text, Evidence.NAMED)
                table.named[name] = (*table.named.get(name, ()), read)
                table.star[read] = read._replace(evidence=Evidence.STAR)
        # Majors that share a table may differ in their columns.
        if relations and (not table.named or any(len(reads) != len(relations) for reads in table.named.values())):
            return None
        return table


def _reads(tokens: list[str], query: re.Match[str], tables: dict[str, _Table]) -> frozenset[FieldRead] | None:
    named = _named(tokens, query, tables)
    if named is None:
        return None
    starred: set[FieldRead] = set()
    for star in _STAR.finditer(query.string):
        owner = tokens[star.start()][:-2]
        if owner and owner not in tables:
            return None
        for table in [tables[owner]] if owner else tables.values():
            starred.update(by_star for read, by_star in table.star.items() if read not in named)
    # A query that reads only a table's rows is noted as such.
    reads_all = "*" in (query["items"] or "").split(",")
    if not reads_all and any(table.named and named.isdisjoint(table.star) for table in tables.values()):
        return None
    return frozenset(named | starred)


def _named(tokens: list[str], query: re.Match[str], tables: dict[str, _Table]) -> set[FieldRead] | None:
    letters, named = query.string, set[FieldRead]()
    tail = query.start("tail") if query["tail"] else len(letters)
    for index in range(max(query.start("filter"), 0), len(letters)):
        if letters[index] != "n":
            continue
        owner, _, name = tokens[index].rpartition(".")
        if owner:
            among = [tables[owner]] if owner in tables else []
        elif name in tables:  # a whole row
            return None
        elif index > tail and (len(tables) > 1 or _is_output(name, tokens, letters)):
            # In GROUP BY and ORDER BY, a bare name may be an output column.
            if any(name in table.named for table in tables.values()) or ("as", name) not in pairwise(tokens):
                return None
            continue
        else:
            among = list(tables.values())
        reads = [read for table in among for read in table.named.get(name, ())]
        if not reads and all(table.named for table in among):
            return None
        named.update(reads)
    return named


def _is_output(name: str, tokens: list[str], letters: str) -> bool:
    aliases = (token for token, letter in zip(tokens, letters, strict=True) if letter == "a")
    return name in aliases or f"{name}(" in tokens or name in ("count", "now", "case", "date", "timestamp", "interval")
