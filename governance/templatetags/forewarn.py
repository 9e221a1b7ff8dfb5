"""Tags and filters that every template has without loading them. docs/pages.md shows each in use."""

from datetime import date, datetime
from functools import cache, lru_cache
from html import escape
from typing import Any

from django import template
from django.contrib.humanize.templatetags import humanize
from django.utils import timezone
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString
from lucide.templatetags.lucide import lucide

from governance.services import permissions
from governance.web import dates, markup
from governance.web.badges import event_icon, look_of

register = template.Library()
register.filter("event_icon", event_icon)
register.filter("markdown", markup.markdown)
register.filter("code_spans", markup.code_spans)
register.filter("highlight", markup.highlight)


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> SafeString:
    """A Lucide icon. It is decoration: put a word beside it."""
    return SafeString(lucide(name, size=size, **{"class": "icon", "aria-hidden": "true"}))


@register.simple_tag
def badge(status: Any, label: Any = "", tone: str = "") -> SafeString:
    """A status as a word, a shape and a colour."""
    return _badge(str(getattr(status, "value", status)), conditional_escape(label) if label else SafeString(), tone)


@lru_cache(maxsize=256)
def _badge(name: str, label: SafeString, tone: str) -> SafeString:
    usual_tone, shape = look_of(name)
    words = label or name.replace("_", " ").capitalize()
    return format_html('<span class="badge {}">{}{}</span>', tone or usual_tone, icon(shape, 12), words)


@register.simple_tag
def avatar(person: Any) -> SafeString:
    words = str(person).partition("@")[0].replace(".", " ").split()
    return format_html('<span class="avatar" aria-hidden="true">{}</span>', "".join(word[0] for word in words[:2]))


@register.simple_tag(takes_context=True)
def tab(context: template.Context, url: str, label: str, count: Any = None, current: Any = None) -> SafeString:
    """A link in `nav.tabs`. Unless told, it is current when it points at this very page."""
    request = context["request"]
    here = url in (request.path, request.get_full_path()) if current is None else current
    number = "" if count in (None, "") else format_html(' <span class="count">{}</span>', count)
    return format_html('<a href="{}" aria-current="{}">{}{}</a>', url, "page" if here else "false", label, number)


@register.simple_block_tag
def callout(content: str, tone: str = "info", title: str = "") -> SafeString:
    tone = {"success": "ok", "warning": "warn", "error": "bad"}.get(tone, tone)  # the levels of Django's messages
    shape = {"ok": "circle-check", "warn": "triangle-alert", "bad": "octagon-alert"}.get(tone, "info")
    heading = format_html('<strong class="callout-title">{}</strong>', title) if title else ""
    return format_html('<div class="callout {}">{}<div>{}{}</div></div>', tone, icon(shape, 18), heading, content)


@register.simple_block_tag
def empty_state(content: str, title: str, shape: str = "inbox") -> SafeString:
    """An empty state. Its content says what to do next."""
    return format_html('<div class="empty">{}<p class="empty-title">{}</p>{}</div>', icon(shape, 22), title, content)


@register.simple_block_tag
def panel(content: str, label: str, shape: str = "", style: str = "", open: Any = False) -> SafeString:
    """A button that opens a small form, with or without JavaScript. Pass `open=form.errors`."""
    button = format_html('<summary class="button {}">{}{}</summary>', style, icon(shape) if shape else "", label)
    html = '<details class="panel"{}>{}<div class="panel-body">{}</div></details>'
    return format_html(html, " open" if open else "", button, content)


@register.filter(is_safe=True)
def intcomma(value: Any) -> str:
    """Django's own looks up the locale for each number, and a table has hundreds."""
    return f"{value:,}" if type(value) is int else humanize.intcomma(value)


@register.filter
def acts_for(user: Any, team_id: int | None) -> bool:
    """`{% if user|acts_for:contract.team_id %}` hides what the services would refuse."""
    return user.is_authenticated and permissions.acts_for(user, team_id)


@register.filter
def day(value: date | None) -> str:
    """23 Feb 2027"""
    return _time(value, dates.day(value)) if value else ""


@register.filter
def moment(value: datetime | None) -> str:
    """23 Feb 2027, 09:30 UTC"""
    return _time(value, dates.moment(value)) if value else ""


@register.filter
def when(value: date | None) -> str:
    """23 Feb 2027, in 29 days"""
    return _time(value, f"{dates.day(value)}, {dates.days_away(value, timezone.now())}") if value else ""


@register.filter
def ago(value: date | None) -> str:
    """2 hours ago, yesterday, in 29 days"""
    return _time(value, dates.distance(value, timezone.now())) if value else ""


def _time(value: date, words: str) -> SafeString:
    exact = dates.moment(value) if isinstance(value, datetime) else dates.day(value)
    return SafeString(f'<time datetime="{value.isoformat()}" title="{escape(exact)}">{escape(words)}</time>')
