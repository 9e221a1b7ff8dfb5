"""People's text as HTML that can do nothing but be read."""

import re
from functools import cache
from typing import TYPE_CHECKING

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST_COLOURED = 200_000  # characters; beyond this, colouring would hold the page up
LONGEST_MARKDOWN = 50_000
_CODE = re.compile(r"^```\w*\n((?:(?!```).)*)\n```$|`([^`\n]+)`", re.MULTILINE | re.DOTALL)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # An image would tell its host who read the page.
    return MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")


def markdown(text: str | None) -> SafeString:
    text = str(text or "")
    html = _parser().render(text) if len(text) <= LONGEST_MARKDOWN else f"<pre>{escape(text)}</pre>"
    # Aligned table columns come as style attributes, which the content security policy refuses.
    html = html.replace(' style="text-align:', ' class="align-')
    return mark_safe(f'<div class="prose">{html}</div>')


def code_spans(text: str) -> SafeString:
    """Of Markdown, only its code: a notice carries guides, but also remarks that were never meant as Markdown."""
    html = escape(text.replace("\r\n", "\n"))
    return mark_safe(_CODE.sub(lambda found: f"<code>{found[1] or found[2] or ''}</code>", html))


def highlight(text: str | None, language: str = "yaml") -> SafeString:
    text = str(text or "")
    html = _coloured(text, language) if len(text) <= LONGEST_COLOURED else escape(text)
    return mark_safe(f'<pre class="code" tabindex="0"><code>{html}</code></pre>')


def _coloured(text: str, language: str) -> str:
    import pygments
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return pygments.highlight(text, get_lexer_by_name(language, stripnl=False), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        return escape(text)
