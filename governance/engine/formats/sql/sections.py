"""The parts of a script that undo it, as migration tools mark them."""

import re

_SECTION = re.compile(
    r"\s*(?:--\s*(?:\+goose\s+|migrate:|\+migrate\s+|!(?=(?:up|down)s\b)|//\s*@)|#\s*-+\s*!)(up|down|undo)s?\b", re.I
)


def forward_part(text: str, marker: re.Pattern[str] = _SECTION) -> str:
    """A script without the parts that undo it. They are blanked, so that line numbers stay true.

    `marker` matches the line that starts a part, and its first group is "up" where that part runs.
    """
    lines, running = text.split("\n"), True
    for number, line in enumerate(lines):
        if section := marker.match(line):
            running = section[1].lower() == "up"
        if section or not running:
            lines[number] = ""
    return "\n".join(lines)
