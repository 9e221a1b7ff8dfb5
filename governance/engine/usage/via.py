"""The ways in which some reads reached a field, as one text: the name of a view on each line, or an empty line."""

from collections.abc import Iterable

DIRECTLY = ""
UNKNOWN_VIEW = "?"  # the platform says that a table was read, and the query does not name it
MAX_VIEWS = 20
MAX_NAME = 255
MAX_TEXT = (MAX_VIEWS + 1) * (MAX_NAME + 1)


def written(ways: Iterable[str]) -> str:
    """`DIRECTLY` sorts first, so it is never among those that are left out."""
    names = {"".join(filter(str.isprintable, way))[:MAX_NAME] for way in ways}
    return "\n".join(sorted(names)[:MAX_VIEWS])


def ways_in(text: str) -> list[str]:
    return text.split("\n")


def joined(texts: Iterable[str]) -> str:
    different = set(texts)
    if len(different) == 1:
        return different.pop()
    return written(way for text in different for way in ways_in(text))
