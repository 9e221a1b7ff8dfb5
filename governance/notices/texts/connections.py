"""What the people who keep a connection are told when it needs them."""

from collections.abc import Sequence

from governance.connectors.base import Requirement
from governance.models import Connection, ConnectionTrouble
from governance.notices.message import Message

MEANWHILE = "Until then, no reader of its contracts can count as quiet."


def explained(requirement: Requirement) -> str:
    parts = (f"Missing: {requirement.what}.", requirement.remedy, requirement.statement)
    return " ".join(filter(None, parts))


def failed(connection: Connection) -> Message:
    return Message(
        subject=f'The connection "{connection}" is failing',
        lead=f'"{connection}" could not be synced. {connection.failure}',
        action=f"Mend it, and sync again. {MEANWHILE}",
        facts=(("Address", connection.place),),
        link=connection.get_absolute_url(),
        link_label="Open the connection",
    )


def troubled(connection: Connection, trouble: ConnectionTrouble, missing: Sequence[Requirement]) -> Message:
    return Message(
        subject=f'The connection "{connection}" needs attention',
        lead=f'"{connection}" lacks a grant or a setting.' if missing else f'In "{connection}": {trouble.message}',
        action=f"Give it what is listed, and sync again. {MEANWHILE}" if missing else trouble.remedy,
        facts=(("Address", connection.place),),
        items=tuple(map(explained, missing)),
        link=connection.get_absolute_url(),
        link_label="Open the connection",
    )
