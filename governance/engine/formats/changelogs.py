"""Tells a Liquibase changelog from other text, without loading the readers of migrations."""

import re

_FORMATTED_SQL = re.compile(r"\s*--\s*liquibase\s+formatted\b", re.IGNORECASE)
_STRUCTURED = re.compile(r"""<(?:\w+:)?databaseChangeLog\b|(?:^|\{\s*)["']?databaseChangeLog["']?\s*:""", re.MULTILINE)


def is_formatted_sql(text: str) -> bool:
    return bool(_FORMATTED_SQL.match(text))


def is_changelog(text: str) -> bool:
    return is_formatted_sql(text) or ("databaseChangeLog" in text and bool(_STRUCTURED.search(text)))
