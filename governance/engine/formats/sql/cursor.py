"""A place in one statement's tokens."""

from __future__ import annotations

from functools import lru_cache

from governance.engine.formats.sql.dialects import FOLDS_DOWN, FOLDS_UP
from governance.engine.formats.sql.doubts import Reach
from governance.engine.formats.sql.lexer import Kind, Token, unquoted

_END = Token(Kind.SYMBOL, "", "", 0, False)
_GENERICS = ("ARRAY", "STRUCT", "MAP", "RANGE", "UNIONTYPE")


class NotUnderstood(Exception):
    """A statement cannot be replayed. The message says why, and `reach` what it may harm, where its words do not."""

    def __init__(self, reason: str = "", reach: Reach | None = None) -> None:
        super().__init__(reason)
        self.reach = reach


class Cursor:
    def __init__(self, tokens: list[Token], dialect: str) -> None:
        self.tokens, self.dialect, self.position = tokens, dialect, 0

    def __bool__(self) -> bool:
        return self.position < len(self.tokens)

    def peek(self, ahead: int = 0) -> Token:
        at = self.position + ahead
        return self.tokens[at] if at < len(self.tokens) else _END

    def take(self) -> Token:
        if not self:
            raise NotUnderstood("it ends too soon")
        self.position += 1
        return self.tokens[self.position - 1]

    def rest(self) -> list[Token]:
        start, self.position = self.position, len(self.tokens)
        return self.tokens[start:]

    def since(self, start: int) -> list[Token]:
        return self.tokens[start : self.position]

    def at(self, *phrases: str) -> str:
        """The first of these phrases that comes next."""
        for phrase in _by_first_word(phrases).get(self.peek().key, ()):
            if self._reads(phrase):
                return phrase
        return ""

    def _reads(self, phrase: str) -> bool:
        return all(self.peek(ahead).key == word for ahead, word in enumerate(phrase.split()))

    def accept(self, *phrases: str) -> str:
        phrase = self.at(*phrases)
        self.position += len(phrase.split())
        return phrase

    def expect(self, *phrases: str) -> str:
        if phrase := self.accept(*phrases):
            return phrase
        raise NotUnderstood(f"{phrases[0]} was expected {self._place()}")

    def ends_with(self, word: str) -> bool:
        return bool(self.tokens) and self.tokens[-1].key == word

    def finish(self) -> None:
        if self:
            raise NotUnderstood(f"nothing more was expected {self._place()}")

    def _place(self) -> str:
        return f"at {self.peek().text[:40]}" if self else "at the end"

    def name(self) -> str:
        """An identifier in the spelling that it is stored under."""
        if self.peek().kind not in (Kind.WORD, Kind.NAME):
            raise NotUnderstood(f"a name was expected {self._place()}")
        return folded(self.take(), self.dialect)

    def qualified(self) -> list[str]:
        parts = [self._name_part()]
        while self.accept("."):
            self.accept(".")  # database..table
            parts.append(self._name_part())
        return ".".join(parts).split(".") if self.dialect == "bigquery" else parts

    def _name_part(self) -> str:
        self.accept(":")  # a psql variable
        part = self.name()
        while self.dialect == "bigquery" and self.accept("-"):
            part += "-" + self.take().text
        return part

    def text(self) -> str:
        if self.peek().kind is not Kind.TEXT and not self.peek().text.startswith('"'):
            raise NotUnderstood(f"quoted text was expected {self._place()}")
        return unquoted(self.take(), self.dialect)

    def group(self) -> Cursor:
        """What stands between the brackets that open here."""
        opener = self.expect("(", "<", "[")
        closer, start, depth = {"(": ")", "<": ">", "[": "]"}[opener], self.position, 1
        while depth:
            if not self:
                raise NotUnderstood(f"a {opener} is never closed")
            key = self.take().key
            depth += (key == opener) - (key == closer)
        return Cursor(self.tokens[start : self.position - 1], self.dialect)

    def skip(self) -> None:
        """Pass one token, or one pair of brackets with all that it holds."""
        if self.at("(", "["):
            self.group()
            return
        is_generic = self.take().key in _GENERICS
        if is_generic and self.at("<") and self.peek(1).kind in (Kind.WORD, Kind.NAME):
            self.group()

    def items(self) -> list[Cursor]:
        """The rest, cut at its commas."""
        items = []
        while self:
            start = self.position
            while self and not self.at(","):
                self.skip()
            items.append(Cursor(self.since(start), self.dialect))
            self.accept(",")
        return [item for item in items if item]

    def listed(self) -> list[Cursor]:
        """The items of a list in brackets, or else the rest as one item."""
        return self.group().items() if self.at("(") else [Cursor(self.rest(), self.dialect)]


@lru_cache(maxsize=1024)
def _by_first_word(phrases: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for phrase in filter(None, phrases):
        found.setdefault(phrase.split()[0], []).append(phrase)
    return found


def folded(token: Token, dialect: str) -> str:
    """Where the database folds names to upper case they are kept in lower case, as people write them."""
    name = unquoted(token)
    if not name:
        raise NotUnderstood("a name is empty")
    if is_template(name):
        return name
    if token.kind is Kind.WORD:
        return name.lower() if dialect in (*FOLDS_DOWN, *FOLDS_UP, "redshift") else name
    return name.lower() if dialect == "redshift" or (dialect in FOLDS_UP and name.isupper()) else name


def is_template(name: str) -> bool:
    return "{" in name or "$(" in name
