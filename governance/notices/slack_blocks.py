"""Laying notices out as Slack blocks, within Slack's limits, with people's text kept as text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from governance.notices.letter import Entry, Letter, clip

MOST_BLOCKS = 50
SECTION = 3000
ROOM = 36_000  # Slack truncates a message at 40,000 characters
LINE = 560  # escaping makes a line at most five times as long, which still fits a section
BODY = 4000  # of a notice's list and guide, before the reader is sent to the link for the rest
QUIET = {"unfurl_links": False, "unfurl_media": False}


def payload(letter: Letter) -> dict[str, Any]:
    notices = [lines(entry) for entry in letter.entries]
    blocks = [block for notice in notices for block in ({"type": "divider"}, *_sections(notice))][1:]
    if len(blocks) > MOST_BLOCKS:
        blocks = _sections(line for notice in notices for line in (*notice, ""))
    return {"text": escape(letter.subject), "blocks": blocks, **QUIET}


def plain_payload(letter: Letter) -> dict[str, Any]:
    """The same words with no blocks, for when Slack refuses the blocks."""
    text = "\n\n".join("\n".join(lines(entry)) for entry in letter.entries)
    return {"text": text, "parse": "none", "link_names": False, **QUIET}


def size(entry: Entry) -> int:
    return sum(len(line) + 1 for line in lines(entry)) + 1


def lines(entry: Entry) -> list[str]:
    message = entry.message
    head = [message.lead, message.action, *(f"{label}: {value}" for label, value in message.facts)]
    link = quote(entry.url, safe=":/?#[]@&=%+,;")[:2000]
    return [
        f"*{escape(clip(' '.join(message.subject.split()), 250))}*",
        *_at_most(_escaped(head)),
        *_at_most(_escaped(f"• {item}" for item in message.items)),
        *_at_most(f"> {line}" for line in _escaped(["\n".join(_unfenced(message.detail))])),
        f"<{escape(link)}|{escape(clip(message.link_label, 75))}>",
    ]


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _unfenced(text: str) -> Iterator[str]:
    """A quote is marked line by line, so a block of code inside it is too."""
    inside = False
    for line in text.splitlines():
        if re.fullmatch(r"```\w*", line.strip()):
            inside = not inside
        else:
            yield f"`{line}`" if inside and line.strip() and "`" not in line else line


def _escaped(texts: Iterable[str]) -> Iterator[str]:
    """Split before escaping, so that no cut falls inside an entity."""
    for line in (line for text in texts for line in text.splitlines()):
        while len(line) > LINE:
            cut = line.rfind(" ", LINE // 2, LINE) + 1 or LINE
            yield escape(line[:cut])
            line = line[cut:]
        yield escape(line)


def _at_most(texts: Iterable[str]) -> Iterator[str]:
    used = 0
    for text in texts:
        used += len(text) + 1
        if used > BODY:
            yield "… The rest is in Forewarn."
            return
        yield text


def _sections(texts: Iterable[str]) -> list[dict[str, Any]]:
    packed: list[str] = []
    for text in texts:
        if packed and len(packed[-1]) + 1 + len(text) <= SECTION:
            packed[-1] += f"\n{text}"
        elif text.strip():
            packed.append(text)
    # Without `verbatim`, a bare @channel in someone's text would ping the whole channel.
    return [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in packed]
