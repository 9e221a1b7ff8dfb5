"""PostgreSQL's way of writing an array, such as {1,NULL} or {"a b",c}, turned into JSON in SQL."""

from governance.engine.quality.digits import Digits
from governance.engine.quality.longnumbers import STRING
from governance.engine.quality.shapes import NUMERIC, Kind
from governance.engine.quality.sql import literal, matches

NUMBER = r" *[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,4})? *"

_BOUNDS = r"^(?:\[-?\d+:-?\d+\])+="  # written before an array that does not start at 1
_TOKEN = rf'{STRING}|[{{}},]|[^{{}},"]+|.'


def as_json(text: str, items: Kind) -> str:
    """Any other text stays as it is."""
    tokens = f"regexp_extract_all(regexp_replace({text}, '{_BOUNDS}', ''), {literal(_TOKEN)})"
    rewritten = f"array_to_string(list_transform({tokens}, lambda token: {_token(items)}), '')"
    # JSON's own object, {"a": 1}, gives a list that is not valid, and so stays refused.
    return f"CASE WHEN regexp_matches({text}, '^[{{]|{_BOUNDS}') THEN {rewritten} ELSE {text} END"


def _token(items: Kind) -> str:
    unquoted = r"regexp_replace(token[2:-2], '\\(.)', '\1', 'gs')"
    value = f"""(CASE WHEN starts_with(token, '"') THEN {unquoted} ELSE trim(token) END)"""
    return f"""CASE
        WHEN token = '{{' THEN '[' WHEN token = '}}' THEN ']'
        WHEN token IN (',', '"') OR trim(token) = '' THEN token
        WHEN upper(trim(token)) = 'NULL' THEN 'null'
        ELSE coalesce({_native(value, items)}, to_json({value})::VARCHAR)
    END"""


def _native(value: str, items: Kind) -> str:
    if items in NUMERIC:
        return f"CASE WHEN {matches(value, NUMBER)} THEN {Digits(value).as_json} END"
    if items is Kind.BOOLEAN:
        return f"TRY_CAST({value} AS BOOLEAN)::VARCHAR"
    if items in (Kind.OBJECT, Kind.MAP):
        return f"CASE WHEN json_valid({value}) THEN {value} END"
    return "NULL"
