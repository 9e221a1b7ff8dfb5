"""What a script says to psql, to mysql or to a tool that fills it in, and not to the database."""

import re
from typing import NamedTuple

from governance.engine.consumers.templates.rendering import VALUE, Rendering, copied_from, made_at
from governance.engine.usage.sql.sqltext import Sql, lexer

_FOR_CLIENT = re.compile(
    r"(?im)\\(?P<name>[a-z]+|.?).*"
    r"|(?<!:):(?=')"
    r"|\bFROM\s+STDIN\b[^;]*;(?P<rows>(?:.*\n)+?\\\.$)"
)
_SENDS = re.compile(r"g|gx|gset|gexec|gdesc|watch|crosstabview|;")  # each ends a statement, as a semicolon does
_SET = re.compile(r"\\set\s+\S+\s(.*)")
_DELIMITER = re.compile(r"(?im)^[ \t]*DELIMITER[ \t]+(\S+)[ \t]*$")
_PLACEHOLDER = r"[$#]\{[^{}]*\}|(?<!\{)\{[^\W\d][\w.]*\}"
_PARAMETER = r"(?<![\w@<^])@[^\W\d]\w*"  # PostgreSQL would take it for an absolute value, and its drivers do not


class Sent(NamedTuple):
    sql: Sql  # as long as the script, so that each place in it is the same
    indirect: dict[int, str]  # by offset, what may become SQL later: a variable's value, or a query for `\gexec`


def sent_by_client(text: str, dialect: str) -> Sent:
    """From left to right, since a quote in a command opens no string, and a backslash in a string is no command."""
    if dialect == "mysql":
        text = _with_semicolons(text)
    pieces: list[str] = []
    indirect: dict[int, str] = {}
    kept = lexed = 0  # how much of the text is in the pieces, and how much is known to hold no more commands
    command = _FOR_CLIENT.search(text)
    while command:
        token = lexer(dialect).search(text, lexed)
        while token and token.end() <= command.start():
            token = lexer(dialect).search(text, token.end())
        if token and token.start() < command.start():
            lexed = token.end()
        else:
            if value := _SET.match(command[0]):
                indirect[command.start() + value.start(1)] = value[1]
            elif command["name"] == "gexec":
                start = _statement_start("".join(pieces) + text[kept : command.start()], dialect)
                indirect[start] = text[start : command.start()]
            pieces += [text[kept : command.start()], _sent_for(command)]
            kept = lexed = command.start() + len(pieces[-1])
        command = _FOR_CLIENT.search(text, lexed)
    return Sent(Sql.read("".join([*pieces, text[kept:]]), dialect), indirect)


def _sent_for(command: re.Match[str]) -> str:
    if command["rows"]:
        return command[0].removesuffix(command["rows"]).ljust(len(command[0]))
    if command["name"] == "copy":  # It is SQL's COPY, and ends with its line.
        return f";{Sql.read(command[0][1:], 'postgres').text};"
    return (";" if _SENDS.fullmatch((command["name"] or "").lower()) else "").ljust(len(command[0]))


def _statement_start(before: str, dialect: str) -> int:
    return Sql.read(before, dialect).mask.rstrip("; \n").rfind(";") + 1


def _with_semicolons(text: str) -> str:
    """After `DELIMITER //`, that ends a statement."""
    lines, delimiter = [], ";"
    for line in text.split("\n"):
        if changed := _DELIMITER.match(line):
            delimiter, line = changed[1], " " * len(line)
        elif line.rstrip().endswith(delimiter):
            line = f"{line.rstrip().removesuffix(delimiter)};".ljust(len(line))
        lines.append(line)
    return "\n".join(lines)


def filled_in(source: str, dialect: str) -> Rendering:
    """Whatever runs the file gives `${schema}`, `{table}` and `@id`, so they are as unknown as a Jinja variable."""
    pattern = f"{_PLACEHOLDER}|{_PARAMETER}" if dialect in ("postgres", "redshift") else _PLACEHOLDER
    if not re.search(pattern, source):
        return Rendering(source)
    marked, end, line = [], 0, 1
    for each in re.finditer(pattern, sent_by_client(source, dialect).sql.code):
        line += source.count("\n", end, each.start())
        marked += [copied_from(end), source[end : each.start()], made_at(line), VALUE]
        line += source.count("\n", each.start(), each.end())
        end = each.end()
    return Rendering.of_marked("".join([*marked, copied_from(end), source[end:]]), source)
