"""Where each consumer group stands in each topic."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# How a validator's group is told from a reader's. Its offsets carry this note, and then the topic that it fills.
VALIDATOR = "forewarn-validate"
COPIER = "forewarn-copy"  # the note of one that fills another cluster, and so is a reader of this one


@dataclass
class Position:
    """One group in one topic."""

    offsets: dict[int, int] = field(default_factory=dict)  # committed, by partition
    notes: set[str] = field(default_factory=set)  # that came with them
    has_members: bool = False
    has_backlog: bool = False

    def is_validator(self, group: str) -> bool:
        if COPIER in self.notes:
            return False
        # A group that a reader has taken over keeps the validator's note wherever no message has come since.
        is_noted = bool(self.notes) and all(note.startswith(f"{VALIDATOR}:") for note in self.notes)
        return is_noted or group.startswith(f"{VALIDATOR}.")

    @property
    def filled_topics(self) -> set[str]:
        """Where a validator sends the valid messages."""
        return {note.partition(":")[2] for note in self.notes if note.startswith(f"{VALIDATOR}:")} - {""}


@dataclass
class Listing:
    positions: Mapping[tuple[str, str], Position]  # by group and topic
    failures: list[str]  # with any, it may lack a reader
