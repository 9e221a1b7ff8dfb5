"""The names in a table's or a view's list of columns."""

import re

from governance.engine.usage.sql.ddl.signatures import split_list
from governance.engine.usage.sql.sqltext import NAME, Sql, name_parts

_FLAGS = re.IGNORECASE | re.DOTALL
_NO_COLUMN = re.compile(
    r"(?:CONSTRAINT|(?:PRIMARY|FOREIGN)\s+KEY|FULLTEXT|SPATIAL|PERIOD\s+FOR|EXCLUDE\s+USING|UNIQUE)\b|(?:CHECK|EXCLUDE)\s*\("
    rf"|(?:KEY|INDEX)\s*(?:{NAME}\s*)?(?:USING\s+\w+\s*)?\(\s*[^\d\s]",
    _FLAGS,
)
_TAKES_MORE = re.compile(r"\b(?:INHERITS|PARTITIONED\s+BY\s*\([^()]*\w\s+\w)", _FLAGS)


def listed_columns(rest: Sql) -> tuple[str, ...]:
    """`rest` is what follows the object's name. There are none where it also takes columns from elsewhere."""
    rest = rest.strip()
    if not rest.mask.startswith("(") or re.match(r"[(\s]*(?:SELECT|WITH)\b", rest.mask, _FLAGS):
        return ()
    end = rest.closing(0)
    items = _items(rest[1:end])
    if _TAKES_MORE.search(rest.mask, end) or any(re.match(r"LIKE\s", item.mask, _FLAGS) for item in items):
        return ()
    return tuple(filter(None, map(column_name, items)))


def column_name(item: Sql) -> str:
    """Empty for a constraint or an index."""
    name = re.match(NAME, item.code)
    return "".join(name_parts(name[0])) if name and not _NO_COLUMN.match(item.mask) else ""


def _items(columns: Sql) -> list[Sql]:
    """A comma inside `STRUCT<a INT, b INT>` starts no column."""
    items, depth = [], 0
    for item in split_list(columns):
        if not depth:
            items.append(item)
        depth += len(re.findall(r"\b(?:STRUCT|ARRAY|MAP|RANGE)\s*<", item.mask, _FLAGS))
        depth = max(0, depth - item.mask.count(">"))
    return items
