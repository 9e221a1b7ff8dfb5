"""The topics and the subjects that a contract's tables stand for."""

import re
from typing import NamedTuple, Self

from governance.engine.contract import Contract, Table

VALUE = "-value"
_QUALIFIED = re.compile(r":(?:\.([^:]*)|\*):(.*)", re.S)


class Subject(NamedTuple):
    context: str  # without its dot, and empty for the default one
    name: str

    @classmethod
    def parse(cls, text: str, context: str = "") -> Self:
        """From `orders-value` or `:.eu:orders-value`. `context` is that of a name which states none."""
        while qualified := _QUALIFIED.fullmatch(text):
            context, text = qualified[1] or "", qualified[2]
            if context:  # the default one is not written out, so a registry may take what follows for another
                break
        return cls(context, text)

    def __str__(self) -> str:
        return f":.{self.context}:{self.name}" if self.context else self.name

    @property
    def governing_names(self) -> set[str]:
        """What a contract may call it. One that names no context governs the subject in every context."""
        return {str(self).strip(), self.name.strip()}


def subjects_of(contract: Contract, table: Table) -> set[str]:
    if named := table.extra.get("customProperties.subject") or table.extra.get("subject"):
        return {str(Subject.parse(str(named).strip()))}
    return {topic + VALUE for topic in topics_of(contract, table)}


def topics_of(contract: Contract, table: Table) -> set[str]:
    """The table's own name. The server of a contract with one table may name a topic too."""
    servers = [each for each in contract.servers if each.type.lower() == "kafka"]
    topics = {table.stored_name} if servers else set()
    if len(contract.tables) == 1:
        topics |= {str(each.settings["topic"]) for each in servers if each.settings.get("topic")}
    return topics


def listed_as(kind: str, name: str) -> str:
    """The name under which a catalog lists a "topic" or a "subject". It is whole, with its dots and its capitals."""
    return f"{kind}.{name}"


def listed_names(contract: Contract, table: Table) -> list[str]:
    topics = [listed_as("topic", each) for each in sorted(topics_of(contract, table))]
    return topics + [listed_as("subject", each) for each in sorted(subjects_of(contract, table))]


def names_for(kind: str, name: str, *, is_in_glue: bool = False) -> list[str]:
    """Those under which a catalog may list what a cluster or a registry holds, the most exact first."""
    if kind == "topic":
        return [listed_as(kind, name)]
    subject = Subject.parse(name)
    names = [listed_as(kind, str(subject)), listed_as(kind, subject.name)]
    return [*names, listed_as("topic", name)] if is_in_glue else names
