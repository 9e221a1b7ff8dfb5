"""What an owner is told of a consumer's reply to a deprecation, and the consumer of the owner's answer."""

from governance.engine.timeline import written
from governance.models import Reply
from governance.notices.message import Message
from governance.notices.texts.deprecations import name_of, when


def more_time(reply: Reply) -> Message:
    deprecation = reply.deprecation
    until = f" until {written(reply.until)}" if reply.until else ""
    sunset = when(deprecation.sunset)
    return Message(
        subject=f"{reply.consumer} asks for more time on {name_of(deprecation)}",
        lead=f"{reply.author} asks for more time{until} for {reply.consumer}. The sunset is {sunset}.",
        action="Extend the notice, or decline with a reason.",
        detail=reply.text,
        link=deprecation.get_absolute_url(),
    )


def declined(reply: Reply) -> Message:
    deprecation, name = reply.deprecation, name_of(reply.deprecation)
    return Message(
        subject=f"No more time for {reply.consumer} on {name}",
        lead=f"{reply.declined_by} declined the request. The sunset of {name} is still {when(deprecation.sunset)}.",
        action="Be ready by then, or ask again.",
        detail=reply.decline_reason,
        link=f"{deprecation.get_absolute_url()}consumers/{reply.consumer.slug}/",
        link_label="See your reads and reply",
    )


def claim_withdrawn(reply: Reply) -> Message:
    deprecation, name = reply.deprecation, name_of(reply.deprecation)
    return Message(
        subject=f"{reply.consumer} is not done with {name} after all",
        lead=f"{reply.author} took back that {reply.consumer} is done with {name}.",
        action="Check what remains before you go ahead.",
        detail=reply.text,
        link=deprecation.get_absolute_url(),
    )
