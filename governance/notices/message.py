"""What a notice says, apart from how a channel lays it out. Every part is plain text; transports escape it."""

from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    subject: str
    lead: str  # what of mine breaks, and when
    action: str = ""  # what to do
    facts: tuple[tuple[str, str], ...] = ()  # label and value
    items: tuple[str, ...] = ()  # a list, such as the consumers that remain
    detail: str = ""  # longer text by a person: a migration guide, a reason
    link: str = ""  # a path on this server; opening it changes nothing
    link_label: str = "Open in Forewarn"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        facts = tuple((label, value) for label, value in stored.get("facts", ()))
        return cls(**{**stored, "facts": facts, "items": tuple(stored.get("items", ()))})
