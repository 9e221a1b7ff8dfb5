"""What an owner is told of the doubts about a deprecation."""

from collections.abc import Sequence
from dataclasses import replace

from governance.engine.deprecations.doubts import Doubt
from governance.models import Deprecation
from governance.notices.message import Message
from governance.notices.texts.deprecations import name_of


def with_doubts(message: Message, doubts: Sequence[Doubt], *, alone: bool) -> Message:
    """List the open doubts in a message. `alone` says that they are all there is for the owner to do."""
    if not doubts:
        return message
    count = "One doubt is" if len(doubts) == 1 else f"{len(doubts):,} doubts are"
    return replace(
        message,
        lead=f"{message.lead} {count} open.",
        action="Clear each doubt, or accept it with a reason." if alone else message.action,
        items=(*message.items, *(doubt.explained for doubt in doubts)),
    )


def no_longer_ready(deprecation: Deprecation, blockers: Sequence[str]) -> Message:
    name = name_of(deprecation)
    return Message(
        subject=f"Blocked again: {name}",
        lead=f"{name} was ready to go ahead, and no longer is.",
        action="Do not make the change until these are cleared.",
        items=tuple(blockers),
        link=deprecation.get_absolute_url(),
    )
