"""Tells a Liquibase changelog from other text, without loading the readers of migrations."""

import re

_FORMATTED_SQL = re.compile(r"\s*--\s*liquibase\s+formatted\b", re.IGNORECASE)
_IN_XML = re.compile(r"<(?:\w+:)?databaseChangeLog\b")
_IN_YAML = re.compile(r"""(?:^|[{,])[ \t]*["']?databaseChangeLog["']?\s*:""", re.MULTILINE)


def is_formatted_sql(text: str) -> bool:
    return bool(_FORMATTED_SQL.match(text))


def is_changelog(text: str) -> bool:
    if is_formatted_sql(text):
        return True
    sign = _IN_XML if text.lstrip().startswith("<") else _IN_YAML
    return "databaseChangeLog" in text and bool(sign.search(text))
