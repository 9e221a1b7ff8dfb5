"""What the people who keep a connection are told when it needs them."""

from collections.abc import Sequence
from typing import Any

from governance.connectors.base import Requirement
from governance.models import Connection, ConnectionTrouble
from governance.notices.message import Message

MEANWHILE = "Until then, no reader of its contracts can count as quiet."


def explained(requirement: Requirement) -> str:
    parts = (f"Missing: {requirement.what}.", requirement.remedy, requirement.statement)
    return " ".join(filter(None, parts))


def failed(connection: Connection) -> Message:
    return _about(
        connection,
        subject=f'The connection "{connection}" is failing',
        lead=f'"{connection}" could not be synced. {connection.failure}',
        action=f"Mend it, and sync again. {MEANWHILE}",
    )


def lacking(connection: Connection, missing: Sequence[Requirement]) -> Message:
    return _about(
        connection,
        subject=f'The connection "{connection}" lacks a grant or a setting',
        lead=f'"{connection}" cannot see all that it needs to.',
        action=f"Give it what is listed, and sync again. {MEANWHILE}",
        items=tuple(map(explained, missing)),
    )


def troubled(connection: Connection, trouble: ConnectionTrouble) -> Message:
    subject = f'The connection "{connection}" needs attention'
    return _about(connection, subject=subject, lead=f'In "{connection}": {trouble.message}', action=trouble.remedy)


def _about(connection: Connection, **says: Any) -> Message:
    link = connection.get_absolute_url()
    return Message(facts=(("Address", connection.place),), link=link, link_label="Open the connection", **says)
