"""DuckDB reads a JSON decimal as a double. One too long for that travels as marked text, and keeps every digit."""

from governance.engine.quality.sql import literal, matches

MARK = "\ufdd0"  # a noncharacter: Unicode sets these aside for a program's own use
STRING = r'"(?:[^"\\]|\\.)*"'

_LONG = r"[0-9.]{17}|[0-9][eE]-[0-9]{3}"
_NUMBER = r"-?[0-9][-+.0-9eE]*"
_TOKEN = rf'{STRING}|{_NUMBER}|[^"0-9-]+|.'


def marked(json: str) -> str:
    long = f"{matches('t', _NUMBER)} AND regexp_matches(t, '{_LONG}') AND regexp_matches(t, '[.eE]')"
    token = f"""CASE WHEN {long} THEN '"{MARK}' || t || '"' ELSE t END"""
    rewritten = f"array_to_string(list_transform(regexp_extract_all({json}, '{_TOKEN}'), lambda t: {token}), '')"
    return f"CASE WHEN regexp_matches({json}, '{_LONG}') THEN {rewritten} ELSE {json} END"


def is_marked(text: str) -> str:
    return f"starts_with({text}, '{MARK}') AND {matches(text, MARK + _NUMBER)}"


def unmarked(text: str) -> str:
    """The text of a JSON value as it was written: a marked number, or a list or an object that holds some."""
    pattern = literal(f'^{MARK}({_NUMBER})$|"{MARK}({_NUMBER})"')
    return f"CASE WHEN contains({text}, '{MARK}') THEN regexp_replace({text}, {pattern}, '\\1\\2', 'g') ELSE {text} END"
