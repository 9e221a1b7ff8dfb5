"""The parts of a script that undo it, as migration tools mark them."""

import re

_SECTION = re.compile(r"\s*(?:--\s*(?:\+goose\s+|migrate:|\+migrate\s+|!|//\s*@)|#\s*-+\s*!)(up|down|undo)s?\b", re.I)
_ROLLBACK_BLOCK = re.compile(r"\s*--\s*ignoreLines:\s*(start|end|\d{1,6})", re.IGNORECASE)
_CHANGESET = re.compile(r"\s*--\s*changeset\s", re.IGNORECASE)


def forward_part(text: str) -> str:
    """A script without the parts that undo it. They are blanked, so that line numbers stay true."""
    lines, running, ignored = text.split("\n"), True, 0.0
    for number, line in enumerate(lines):
        if section := _SECTION.match(line):
            running = section[1].lower() == "up"
        elif mark := _ROLLBACK_BLOCK.match(line):
            ignored = {"start": float("inf"), "end": 0}.get(
                mark[1].lower(), int(mark[1]) + 1 if mark[1].isdigit() else 0
            )
        if section or not running or ignored:
            lines[number] = ""
        elif _CHANGESET.match(line):
            lines[number] = ";"  # Liquibase ends a statement here, with or without a semicolon
        ignored = max(ignored - 1, 0)
    return "\n".join(lines)
