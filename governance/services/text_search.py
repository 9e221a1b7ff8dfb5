"""What it means for typed words to match. The top bar, every list and the API all search this way.

Every word must be found, in any order and any letter case. A dot parts words as a space does.
"""

import re
from functools import reduce
from operator import and_, or_
from unicodedata import normalize

from django.db.models import Q, QuerySet

from governance.models import FieldEntry, Identity, Track

MOST_WORDS = 8
LONGEST_QUERY = 200
CONTRACT_TEXTS = ("slug", "name", "description")
CONSUMER_TEXTS = ("slug", "name", "description", "contact")


def fold(text: str) -> str:
    return normalize("NFC", text).casefold()


class Query:
    """With no words, it matches everything."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(normalize("NFC", text[:LONGEST_QUERY]).split())
        self.words = self.text.replace(".", " ").split()[:MOST_WORDS]

    def is_in(self, *texts: str) -> bool:
        whole = fold(" ".join(texts))
        return all(fold(word) in whole for word in self.words)

    def every_word(self, *columns: str) -> Q:
        return _all([_holds(word, *columns) for word in self.words])

    def contracts(self) -> Q:
        """Each word is in the contract's names or description, or in the path or meaning of one of its fields."""
        wanted = []
        for word in self.words:
            through_a_field = served_fields().filter(folded__contains=fold(word)).values("track__contract")
            wanted.append(_holds(word, *CONTRACT_TEXTS) | Q(pk__in=through_a_field))
        return _all(wanted)

    def consumers(self) -> Q:
        """Each word is in the consumer's own texts, or in a login, application or tag that it is known by."""
        wanted = []
        for word in self.words:
            known_as = Identity.objects.filter(_holds(word, "value")).values("consumer")
            wanted.append(_holds(word, *CONSUMER_TEXTS) | Q(pk__in=known_as))
        return _all(wanted)

    def fields(self) -> Q:
        """The name of a table or a contract narrows the search, but alone it does not list the fields."""
        wanted = [self.some_word_in_a_name_or_meaning()]
        for word in self.words:
            tracks = Track.objects.filter(_holds(word, "contract__slug", "contract__name"))
            wanted.append(Q(folded__contains=fold(word)) | Q(track__in=tracks))
        return _all(wanted)

    def some_word_in_a_name_or_meaning(self) -> Q:
        """Of a field. The first condition of each pair is the one that an index can answer."""
        return _any([Q(folded__contains=fold(word)) & _holds(word, "name", "meaning") for word in self.words])


def served_fields() -> QuerySet[FieldEntry]:
    return FieldEntry.objects.filter(removed=False).exclude(track__in=Track.objects.exclude(retired_at=None))


def _holds(word: str, *columns: str) -> Q:
    if word.isascii():
        return _any([Q(**{f"{column}__icontains": word}) for column in columns])
    # SQLite, and PostgreSQL in some locales, ignore the case of ASCII letters only.
    pattern = "".join(map(_in_any_case, word))
    return _any([Q(**{f"{column}__regex": pattern}) for column in columns])


def _in_any_case(letter: str) -> str:
    cases = {letter, letter.lower(), letter.upper(), letter.casefold(), letter.upper().lower()}
    return f"(?:{'|'.join(map(re.escape, sorted(cases)))})"


def _all(conditions: list[Q]) -> Q:
    return reduce(and_, conditions, Q())


def _any(conditions: list[Q]) -> Q:
    return reduce(or_, conditions, Q())
