"""Deprecations that a document starts and steers with `deprecated: true`."""

from django.utils import timezone

from governance.engine import contract as engine
from governance.engine.paths import FieldPath
from governance.models import Deprecation, Track, User
from governance.services.deprecations import lifecycle, replacing
from governance.services.errors import Invalid


def marked(parsed: engine.Contract | None) -> dict[FieldPath, engine.Element]:
    return {each.path: each for each in (*parsed.tables, *parsed.walk()) if each.deprecated} if parsed else {}


def follow(track: Track, base: engine.Contract | None, new: engine.Contract, *, actor: User) -> None:
    """Let a mark start a deprecation, a change to it steer that one, and taking it off cancel it."""
    before, after = marked(base), marked(new)
    running = {each.path: each for each in track.deprecations.filter(state="open", kind=Deprecation.Kind.FIELD)}
    for path in (before.keys() - after.keys()) & running.keys():
        lifecycle.cancel(running[path], actor=actor, reason=_reason(track))
    for path, element in after.items():
        if path in running:
            _steer(running[path], before.get(path), element, track, actor)
        elif path not in before or before[path].sunset != element.sunset:
            _start(track, new, element, actor)


def _reason(track: Track) -> str:
    return f"Version {track.current} says so."


def _start(track: Track, new: engine.Contract, element: engine.Element, actor: User) -> None:
    earliest = lifecycle.earliest_sunset(new.policy.notice_days)
    paths, prose = replacements(new, element)
    sunset, reason = max(element.sunset or earliest, earliest), f"Replaced by: {', '.join(prose)}" if prose else ""
    lifecycle.start(track, element.path, actor=actor, sunset=sunset, replacements=paths, reason=reason)


def _steer(running: Deprecation, was: engine.Element | None, now: engine.Element, track: Track, actor: User) -> None:
    moved = was is None or was.sunset != now.sunset
    if moved and now.sunset and now.sunset > max(running.sunset, timezone.localdate()):
        lifecycle.extend(running, actor=actor, sunset=now.sunset, reason=_reason(track))
    paths, _ = replacements(track.current.parsed, now)
    if paths and (was is None or was.replaced_by != now.replaced_by):
        lifecycle.redirect(running, paths, actor=actor)


def replacements(contract: engine.Contract, element: engine.Element) -> tuple[list[FieldPath], list[str]]:
    """What `replacedBy` names, and whatever in it is no path."""
    paths, prose = [], []
    for text in element.replaced_by:
        try:
            paths.append(replacing.replacement_path(contract, element.path, text))
        except Invalid:
            prose.append(text)
    return paths, prose
