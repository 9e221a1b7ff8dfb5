"""A text of many statements, taken in order, since one may make a table that a later one reads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from governance.engine.consumers.queries.clients import sent_by_client
from governance.engine.consumers.queries.contracts import Contracts
from governance.engine.consumers.queries.definitions import Definitions
from governance.engine.consumers.queries.mentions import mentions
from governance.engine.consumers.queries.references import Reference, Star, passed_through, stars_of
from governance.engine.consumers.queries.statement import Lookup, NotUnderstood, Statement, word_offset
from governance.engine.consumers.queries.uses import Use, uses_in
from governance.engine.consumers.templates.rendering import CODE, UNKNOWN_PREFIX, VALUE, Rendering
from governance.engine.errors import InputError
from governance.engine.usage.catalog import WORD, Contracted, Place
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.sql import scripts, sessions
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.scopes import UNKNOWN, Relation
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, Sql, name_parts

_FLAGS = re.IGNORECASE | re.DOTALL
_QUERY = re.compile(r"[\s(]*(?:SELECT|WITH|VALUES|INSERT|UPDATE|DELETE|MERGE)\b", _FLAGS)
_CREATE = re.compile(
    rf"CREATE\s+(?P<kind>(?:\w+\s+){{0,5}}?(?:VIEW|TABLE))\s+(?:IF\s+NOT\s+EXISTS\s+)?(?P<name>{DOTTED_NAME})"
    r"(?P<columns>\s*\()?",
    _FLAGS,
)
_INTO = re.compile(
    rf"\bINTO\s+(?P<kind>TEMP(?:ORARY)?\s+)?(?:UNLOGGED\s+)?(?:TABLE\s+)?(?P<name>{DOTTED_NAME})", _FLAGS
)
_DROP = re.compile(rf"DROP\s+(?:TABLE|VIEW)\s+(?:IF\s+EXISTS\s+)?({DOTTED_NAME}(?:\s*,\s*{DOTTED_NAME})*)", _FLAGS)
_RENAME = re.compile(
    rf"ALTER\s+(?:TABLE|VIEW)\s+(?:IF\s+EXISTS\s+)?({DOTTED_NAME})\s+RENAME\s+TO\s+({DOTTED_NAME})", _FLAGS
)
_READS = re.compile(rf"\b(?:FROM|JOIN|UPDATE|INTO|USING)\s+(?:ONLY\s+)?({DOTTED_NAME})", _FLAGS)
_COMMENT = re.compile(r"COMMENT\b", _FLAGS)
_UNKNOWN_TABLE = re.compile(rf"\b(?:FROM|JOIN)\s+[\w.]*{UNKNOWN_PREFIX}\w+\b(?!\.)", _FLAGS)
_BEFORE_QUERY = {
    "create": r"\bAS\b",
    "prepare": r"\bAS\b",
    "declare": r"\bFOR\b",
    "explain": r"(?=\b(?:SELECT|WITH|INSERT|UPDATE|DELETE|MERGE)\b)",
}
_AFTER_QUERY = re.compile(r"\bWITH\s+(?:(?:NO\s+)?DATA|(?:\w+\s+)?CHECK\s+OPTION|NO\s+SCHEMA\s+BINDING)\s*$", _FLAGS)
MACRO_NOT_RUN = "A macro here is not installed, or needs a database. Run `dbt deps`, or else `dbt compile`."
_INDIRECT = "It is in text that psql may put into a query."
_NOT_A_QUERY = "It is in a function, a procedure or another statement that is not a plain query."


@dataclass(slots=True)
class Part:
    """One statement of a script."""

    rendering: Rendering
    statement: Statement | None  # None where it is not a plain query
    uses: list[Use] = field(default_factory=list)
    has_unknown_table: bool = False  # it shows nothing that is going, and may use any other field


def passed_on(output: Relation, obstacle: str) -> Relation:
    """A query's result, as a table that other statements read."""

    def way(node: Contracted) -> tuple[Star, ...]:
        obstacles = [star.obstacle for star in stars_of(node) if star.obstacle]
        return (Star(None, obstacle=obstacles[0] if obstacles else obstacle),)

    return passed_through(Relation(output.columns, open=output.open, rest=output.rest), way)


class Script:
    def __init__(self, rendering: Rendering, contracts: Contracts, models: Lookup, *, is_view: bool = False) -> None:
        self._rendering, self._contracts, self._models, self._is_view = rendering, contracts, models, is_view
        self._place = contracts.place
        self._made: dict[tuple[str, ...], Relation] = {}
        self._definitions = Definitions(contracts.endings, self._find)

    def parts(self) -> Iterator[Part]:
        """Raises InputError at a statement that may use a contract and is not understood."""
        whole, indirect = sent_by_client(self._rendering.text, self._place.dialect)
        self._variables = {name.lower() for name in re.findall(r"(?i)\bDECLARE\s+(\w+)", whole.code)}
        offset = 0
        for sql in scripts.statements(whole):
            offset = whole.text.index(sql.text, offset)
            yield self._part(sql, offset)
            offset += len(sql.text)
        for offset, text in indirect.items():
            named = self._contracts.named_in(f"{whole.code} ; {' ; '.join(indirect.values())}", self._models)
            uses = mentions(text, offset, _perhaps(named), self._contracts.endings, _INDIRECT)
            yield Part(self._rendering, None, list(uses))

    def _part(self, sql: Sql, offset: int) -> Part:
        if isinstance(effect := sessions.effect_of(sql, self._place.dialect), sessions.SetPath):
            self._place = self._place._replace(search_path=effect.path_within_record)
        created = _CREATE.match(sql.code)
        part = Part(self._rendering, self._statement(sql, offset))
        part.has_unknown_table = bool(_UNKNOWN_TABLE.search(sql.code))
        if part.statement:
            part.has_unknown_table = part.statement.has_dynamic_table
            self._refuse_hidden_uses(part.statement)
            is_view = self._is_view or bool(created and created["kind"].lower().endswith("view"))
            part.uses = [use for use in uses_in(part.statement, is_view=is_view) if use.unlisted not in self._variables]
        part.uses += self._scanned(sql, offset, part)
        if not _QUERY.match(sql.mask):
            part.uses += self._definitions.uses_in(sql, offset)
        if part.has_unknown_table:
            self._refuse_unknown_table(sql, offset)
        self._note_tables(sql, created, part.statement)
        return part

    def _statement(self, sql: Sql, offset: int) -> Statement | None:
        start, end = _query_in(sql)
        if not _QUERY.match(sql.mask, start):
            return None
        try:
            catalog = self._contracts.catalog
            return Statement(sql[start:end], offset + start, self._rendering, catalog, self._place, self._lookup)
        except (NotUnderstood, RecursionError):
            if self._may_use_a_contract(sql):
                raise self._doubt("This statement cannot be parsed.", offset, sql) from None
            return None

    def _lookup(self, parts: tuple[str, ...]) -> Relation | None:
        if len(parts) > 1 and UNKNOWN_PREFIX in parts[-2].lower():
            return self._contracts.relation(parts[-1], certain=False)
        if made := self._made.get(_key(parts)):
            return made
        if len(parts) == 1 and (namesake := self._contracts.namesake(parts[0].lower(), self._place.search_path)):
            return namesake
        return self._models(parts)

    def _find(self, name: str) -> list[Ref]:
        if relation := self._lookup(name_parts(name)):
            return [ref for ref in relation.rest if not stars_of(ref.node)]
        match = self._contracts.catalog.find(name_parts(name), self._place)
        return [Ref(table, match.certain) for table in match.tables]

    def _may_use_a_contract(self, sql: Sql) -> bool:
        words = sql.words()
        if any(name[-1] in words and (each.rest or each.row()) for name, each in self._made.items()):
            return True
        return bool(self._contracts.named_in(sql.text, self._models))

    def _doubt(self, cause: str, offset: int, sql: Sql) -> InputError:
        if CODE in sql.code:
            cause = MACRO_NOT_RUN
            offset += sql.code.index(CODE)
        return InputError(cause, line=self._rendering.line(offset))

    def _refuse_hidden_uses(self, statement: Statement) -> None:
        """What Jinja could not give may be a column's name."""
        for reference in statement.references:
            reaches = any(each.rest or each.row() for level in reference.levels for each in level)
            if reaches and (CODE in reference.name or (VALUE in reference.name and _may_be_a_column(reference))):
                cause = "A variable that has no value here may name a column."
                raise self._doubt(cause, statement.offset, statement.sql)
        as_columns = sum(CODE in each.name for each in statement.references)
        if statement.sql.code.count(CODE) > as_columns and self._may_use_a_contract(statement.sql):
            raise self._doubt("", statement.offset, statement.sql)

    def _refuse_unknown_table(self, sql: Sql, offset: int) -> None:
        words = self._contracts.endings.words
        takes_all = words and re.search(r"(?i)\bSELECT\s+\*", sql.text)
        if takes_all or not words.isdisjoint(WORD.findall(sql.text.lower())):
            raise self._doubt("The name of a table here is only known when the statement runs.", offset, sql)

    def _scanned(self, sql: Sql, offset: int, part: Part) -> list[Use]:
        """What a scan of a log finds where positions cannot be had: in routines, in DDL, and in SQL inside strings."""
        words = set(WORD.findall(sql.text.lower()))
        key_words = self._contracts.catalog.key_words
        in_strings = not key_words.isdisjoint(WORD.findall(" ".join(_strings(sql, self._place))))
        out_of_place = part.statement and not key_words.isdisjoint(_odd_names(part.statement))
        if part.statement and not (in_strings or out_of_place):
            return []
        if not part.statement and _QUERY.match(sql.mask):
            return []
        analysis, _ = self._contracts.analyser.analyse(sql.text, self._place)
        if part.statement and not (analysis.uses_strings or out_of_place):
            return []
        if not analysis.understood:
            if self._may_use_a_contract(sql):
                raise self._doubt("This statement was not understood.", offset, sql)
            part.has_unknown_table |= analysis.tables_unknown and bool(_strings(sql, self._place))
        known, found = {use.node for use in part.uses}, []
        for read in sorted(analysis.reads):
            node = self._contracts.nodes.get((read.contract, read.major, read.field))
            if node and node not in known:
                place = offset + word_offset(sql, node.stored_name)
                if node.stored_name in words or read.evidence is Evidence.STAR or "*" in sql.text:
                    found.append(Use(node, read.evidence, place, _NOT_A_QUERY))
                table = self._contracts.table_of(node)
                found.append(Use(table, read.evidence, offset + word_offset(sql, table.stored_name)))
        tables = _perhaps(self._contracts.named_in(" ; ".join(_READS.findall(sql.text)), self._models))
        if _COMMENT.match(sql.mask):
            tables = []
        named = mentions(sql.text, offset, tables, self._contracts.endings, _NOT_A_QUERY)
        return found + [use for use in named if use.unlisted]  # A scan knows no column that was removed.

    def _note_tables(self, sql: Sql, created: re.Match[str] | None, statement: Statement | None) -> None:
        if dropped := _DROP.match(sql.code):
            for name in dropped[1].split(","):
                self._made.pop(_key(name_parts(name)), None)
        if renamed := _RENAME.match(sql.code):
            old = _key(name_parts(renamed[1]))
            if old in self._made:
                self._made[(*old[:-1], name_parts(renamed[2])[-1])] = self._made.pop(old)
        if statement and statement.tree.args.get("into"):
            created = _INTO.search(sql.code)
        if not created:
            return
        name = _key(name_parts(created["name"]))
        is_temporary = "temp" in (created["kind"] or "").lower() or name != name_parts(created["name"])
        relation = UNKNOWN
        if created.groupdict().get("columns"):
            relation = _declared(sql, created.end() - 1)
        elif statement:
            relation = passed_on(statement.output, f"It comes through a `*` in {name[-1]}. List the columns there.")
        is_contracted = self._contracts.catalog.find(name, self._place).tables
        if not is_contracted or is_temporary:
            self._made[name] = relation
        if name[-1:] not in self._made and (len(name) == 1 or not is_contracted):
            # The search path decides whether the bare name means this table or a contracted one.
            namesake = self._contracts.relation(name[-1], certain=False)
            if namesake.rest:
                self._made[name[-1:]] = namesake


def _key(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.lower() for part in parts if part.lower() != "pg_temp")


def _perhaps(tables: Iterable[Contracted]) -> list[Ref]:
    return [Ref(table, certain=False) for table in tables]


def _declared(sql: Sql, opening: int) -> Relation:
    """A table of the script's own, with the columns in its brackets. It may be given more."""
    inside = sql[opening + 1 : sql.closing(opening)]
    names = re.findall(rf"(?:^|,)\s*({NAME})", re.sub(r"\([^()]*\)", "", inside.code))
    return Relation([(name_parts(name)[0], ()) for name in names], open=True)


def _odd_names(statement: Statement) -> set[str]:
    """Those that may be a table's outside FROM: a row's type, a function's argument, or what the parser dropped."""
    names = re.findall(rf"(?i)(?:::|\bTABLE\s*\()\s*({DOTTED_NAME})", statement.sql.code)
    return statement.lost_words.union(*map(name_parts, names))


def _strings(sql: Sql, place: Place) -> list[str]:
    return [each.lower() for each in sql.strings(place.dialect)] if "'" in sql.mask else []


def _query_in(sql: Sql) -> tuple[int, int]:
    """Where the query starts and ends, in a statement that may wrap one."""
    verb = WORD.match(sql.mask)
    verb_text = verb[0].lower() if verb else ""
    if copy := re.match(r"COPY\s*\(", sql.mask, _FLAGS):
        return copy.end(), sql.closing(copy.end() - 1)
    if verb_text not in _BEFORE_QUERY or (verb_text == "create" and not _CREATE.match(sql.code)):
        return 0, len(sql.text)
    start, end = sql.outside_brackets(_BEFORE_QUERY[verb_text]), _AFTER_QUERY.search(sql.mask)
    return start.end() if start else 0, end.start() if end else len(sql.text)


def _may_be_a_column(reference: Reference) -> bool:
    """A variable is taken for a value where something is compared with it, or worked out from it."""
    if reference.is_qualified or reference.name != VALUE:
        return True
    parent = reference.node.parent
    if isinstance(parent, exp.Predicate):
        return reference.node.arg_key == "this"
    return isinstance(
        parent, exp.Select | exp.Alias | exp.Ordered | exp.Group | exp.Where | exp.Connector | exp.AggFunc
    )
