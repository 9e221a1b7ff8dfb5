"""Writing a name into SQL."""

import re

from governance.engine.formats.sql.writing.spelling import reserved_words

_BACKTICKS = ("bigquery", "databricks", "mysql")


def identifier(name: str, dialect: str) -> str:
    """A name as it is stored, in quotes only where it needs them."""
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name if dialect == "postgres" else name.lower())
    if is_plain and name.upper() not in reserved_words():
        return name
    return _quoted(name.upper() if is_plain and dialect == "snowflake" else name, "`" if dialect in _BACKTICKS else '"')


def in_style_of(written: str, old: str, new: str, dialect: str) -> str:
    """The stored name `new`, with the quotes and the letter case in which `old` was written."""
    if written[0] in '"`':
        name = written[1:-1]
        if name != old:
            new = new.upper() if name.isupper() else new.lower()
        return _quoted(new, written[0])
    if not old.islower():  # It was written with no quotes, so the contract's capitals are not the database's.
        new = new.lower() if dialect == "postgres" else new
    spelled = identifier(new, dialect)
    if spelled != new:
        return spelled
    if written.isupper():
        return new.upper()
    if written.islower():
        return new.lower()
    return new.title() if written.istitle() and new.islower() else new


def _quoted(name: str, quote: str) -> str:
    return quote + name.replace(quote, quote * 2) + quote
