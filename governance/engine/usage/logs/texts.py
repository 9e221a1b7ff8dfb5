"""What an export has done to the text of a query: escaped its line breaks, padded it, or cut it short."""

import re

_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_STRING = re.compile(r"'[^']*+'")
_LIMITS = {"snowflake": 100_000, "redshift": 4_000}  # characters or bytes
_LOST_SPACES = 40  # at the end of a cut text, which padding hides and trimming drops
_SHORTEST_LIMIT = 1_000


def unescaped(query: str, *, is_known_to_escape: bool) -> str:
    """Outside a string, `\\n` can only stand for a line break."""
    if "\\" not in query or "\n" in query:
        return query
    if not is_known_to_escape and not re.search(r"\\[nrt]", _STRING.sub("", query)):
        return query
    return re.sub(r"\\([nrt\\])", lambda found: _ESCAPED[found[1]], query)


class Cuts:
    """Tells a text that was cut at a limit by its length. No text of the same export is longer."""

    def __init__(self, first_texts: list[str]) -> None:
        self._longest = max((len(text.rstrip()) for text in first_texts), default=0)

    def is_cut(self, text: str, dialect: str) -> bool:
        """`text` is as the export has it, with any padding."""
        if len(text) < _SHORTEST_LIMIT // 4 or len(text) > 2 * max(_LIMITS.values()):
            self._longest = max(self._longest, len(text))
            return False
        trimmed = text.rstrip()
        size = len(trimmed.encode(errors="replace"))
        self._longest = max(self._longest, len(trimmed))
        limit = _LIMITS.get(dialect)
        if limit and len(trimmed) <= limit and size > limit - _LOST_SPACES:
            return self._longest <= limit
        whole = len(text.encode(errors="replace"))
        if self._longest > whole or len(text) - len(trimmed) > _LOST_SPACES:
            return False
        # A character of several bytes is dropped whole.
        sizes = range(whole, whole + (1 if text.isascii() else 4))
        return any(map(_is_usual_limit, (len(text), *sizes)))


def _is_usual_limit(size: int) -> bool:
    """A round number, or a power of two or one less: pg_stat_activity keeps 1,023 bytes by default."""
    return size >= _SHORTEST_LIMIT and (size % 1_000 == 0 or size.bit_count() == 1 or (size + 1).bit_count() == 1)
