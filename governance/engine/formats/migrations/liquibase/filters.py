"""Which changesets a run takes, by its contexts, its labels and its database."""

import re
from dataclasses import dataclass

from governance.engine.formats.migrations.liquibase.elements import Element

_DBMS = {"postgres": ("postgresql",), "tsql": ("mssql",), "mysql": ("mysql", "mariadb")}
_WORD = re.compile(r"[(),!]|[^\s(),!]+")


@dataclass(frozen=True)
class Run:
    """With no contexts or labels, Liquibase runs every changeset but those that require one with an @."""

    contexts: str
    labels: str
    dialect: str

    def takes_context(self, element: Element) -> bool:
        expression = element.get("contextFilter", "context", "contexts")
        if not self.contexts:
            return "@" not in expression
        return holds(expression, listed(self.contexts))

    def takes_labels(self, labels: frozenset[str]) -> bool:
        if not self.labels:
            return not any(label.startswith("@") for label in labels)
        if not labels:
            return "@" not in self.labels
        return holds(self.labels, labels)

    def takes_database(self, dbms: str) -> bool:
        names, own = listed(dbms), _DBMS.get(self.dialect, (self.dialect,))
        if not names or "all" in names:
            return True
        if "none" in names or f"!{own[0]}" in names:
            return False
        wanted = {name for name in names if not name.startswith("!")}
        return not wanted or not wanted.isdisjoint(own)

    def takes(self, element: Element) -> bool:
        """For what inherits no labels: a property, or a modifySql."""
        labels = listed(element.get("labels"))
        return self.takes_context(element) and self.takes_labels(labels) and self.takes_database(element.get("dbms"))


def listed(text: str) -> frozenset[str]:
    return frozenset(each.strip().lower() for each in text.split(",") if each.strip())


def holds(expression: str, given: frozenset[str]) -> bool:
    """Weigh an expression such as `!test and (eu, us)`, in which a comma means or."""
    words = _WORD.findall(expression.lower())[::-1]
    return not words or _any_of(words, {name.removeprefix("@") for name in given})


def _any_of(words: list[str], given: set[str]) -> bool:
    results = [_all_of(words, given)]
    while words and words[-1] in (",", "or"):
        words.pop()
        results.append(_all_of(words, given))
    return any(results)


def _all_of(words: list[str], given: set[str]) -> bool:
    results = [_term(words, given)]
    while words and words[-1] == "and":
        words.pop()
        results.append(_term(words, given))
    return all(results)


def _term(words: list[str], given: set[str]) -> bool:
    word = words.pop() if words else ""
    if word in ("!", "not"):
        return not _term(words, given)
    if word == "(":
        result = _any_of(words, given)
        del words[-1:]
        return result
    while words and words[-1] not in ("and", "or", ",", ")"):  # a name may have spaces in it
        word += f" {words.pop()}"
    return word.removeprefix("@") in given
