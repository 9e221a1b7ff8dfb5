"""A migration in a language or a template that has no reader of its own. Only its words can be weighed."""

import re

from governance.engine.formats.migrations.code.operations import Operation
from governance.engine.formats.sql import doubts

_DESTROYS = re.compile(
    r"drop|rename|alter(?!\s+table\s+\S+\s+add\b|Table\()|remove|modify|truncate|change_?(?:col|table|\()"
    r"""|setNullable|\.del\(|\.raw\(\s*+(?!["'`])""",
    re.IGNORECASE,
)
_ADDS = re.compile(
    r"\b(?:create[ _]?(?:table|index|view)|add[ _]?(?:column|index)|table \S+ add"
    r"|insert into|update \S+ set|schema::create)"
    r"|\.(?:alterTable|table)\([^;]{0,300}?\.(?:string|text|(?:big|tiny|small)?int(?:eger)?|boolean|decimal|float|double|date"
    r"|(?:date)?time|timestamps?|jsonb?|uuid|binary|enum?|specificType|index)\(",  # as Knex adds to a table
    re.IGNORECASE,
)
_CALLS = re.compile(r"""["'`{]\s*(?:CALL|EXEC(?:UTE)?)\s""", re.IGNORECASE)
_DOWN = re.compile(r"\b(?:function|func|void|async|exports\.|const)\s*down\w*\b[^{}]{0,300}\{", re.IGNORECASE)
# An arrow function with no braces ends at a semicolon, or before the next line that is not indented.
_SHORT_DOWN = re.compile(
    r"\b(?:exports\.|const\s+)down\s*=[^{};=]{0,100}=>\s*+(?!\{)(?:[^\n;{]|\{[^{}]*\}|\n(?=[\s)]))*"
)


def names_a_change(text: str) -> bool:
    return bool(re.search(r"(?:drop|rename|alter|remove)[ _]?(?:table|column|view)", text, re.IGNORECASE))


def operation(text: str, tables: set[str]) -> Operation:
    """Code that may destroy reaches the tables that it names. If it names none, or says nothing, it may reach any."""
    forward = _without_down(text)
    if _CALLS.search(forward):
        return Operation(None, "code that calls a procedure", doubts.ANYWHERE)
    if not _DESTROYS.search(forward):
        return Operation(
            None, "code that seems to drop nothing", doubts.NO_REACH if _ADDS.search(forward) else doubts.ANYWHERE
        )
    reach = doubts.of_words(forward).plus(doubts.of_running(forward))
    return Operation(None, "code that drops, renames or alters", reach if reach.names & tables else doubts.ANYWHERE)


def _without_down(text: str) -> str:
    text = _SHORT_DOWN.sub("", text)
    start = _DOWN.search(text)
    depth = 1
    for brace in re.finditer(r"[{}]", text[start.end() :]) if start else ():
        depth += 1 if brace[0] == "{" else -1
        if start and not depth:
            return text[: start.start()] + text[start.end() + brace.end() :]
    return text
