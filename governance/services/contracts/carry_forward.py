"""Carrying a track's deprecations, subscriptions and usage across a new version, or closing them with it."""

from collections.abc import Mapping

from django.utils import timezone

from governance.engine import contract as engine
from governance.engine.changes import compare
from governance.engine.changes.result import Diff
from governance.engine.paths import FieldPath, format_path, overlaps, parse_path
from governance.models import Deprecation, Proposal, Track, User
from governance.services import audit
from governance.services.consumers import subscriptions
from governance.services.contracts import closing
from governance.services.deprecations import lifecycle
from governance.services.quality import objectives
from governance.services.tracks import served

Renames = Mapping[FieldPath, FieldPath]


def carry_forward(track: Track, diff: Diff, *, actor: User) -> None:
    """Call once the track's head is the new version."""
    renames = _renames(diff)
    successors: dict[FieldPath, list[FieldPath]] = {}
    for deprecation in track.deprecations.filter(state=Deprecation.State.OPEN).exclude(kind=Deprecation.Kind.VERSION):
        if _took_effect(deprecation, diff, renames, track.current.parsed):
            lifecycle.complete(deprecation, actor=actor, version=track.current)
            successors.setdefault(deprecation.path, []).extend(map(parse_path, deprecation.replacements))
        elif renames:
            _rename_deprecation(deprecation, renames)
    if any(change.removes for change in diff.changes) or renames:
        _carry_subscriptions(track, renames, successors)
    if renames:
        _carry_usage(track, renames)


def _renames(diff: Diff) -> Renames:
    return {each.path: each.new_path for each in diff.changes if each.new_path and each.new_path != each.path}


def _renamed(path: FieldPath, renames: Renames) -> FieldPath:
    for length in range(len(path), 0, -1):
        if target := renames.get(path[:length]):
            return (*target, *path[length:])
    return path


def _took_effect(deprecation: Deprecation, diff: Diff, renames: Renames, new: engine.Contract) -> bool:
    path = deprecation.path
    if path and not new.find(_renamed(path, renames)):
        return True
    if deprecation.field_stays:
        return any(change.key == deprecation.change_key for change in diff.changes)
    return any(change.removes and change.path == path for change in diff.changes)


def _rename_deprecation(deprecation: Deprecation, renames: Renames) -> None:
    field = format_path(_renamed(deprecation.path, renames))
    deprecation.change_key = deprecation.change_key.replace(f"|{deprecation.field}|", f"|{field}|", 1)
    deprecation.change_digest = lifecycle.digest(deprecation.change_key)
    deprecation.replacements = [format_path(_renamed(parse_path(each), renames)) for each in deprecation.replacements]
    deprecation.field = field
    deprecation.save()


def _carry_subscriptions(track: Track, renames: Renames, successors: Mapping[FieldPath, list[FieldPath]]) -> None:
    """A subscription follows renames and replacements. One with nothing left ends: it must not come to mean "all"."""
    new = track.current.parsed
    for subscription in track.subscriptions.filter(ended_at=None).exclude(fields=[]):
        paths = list(subscription.paths)
        paths += [each for old, those in successors.items() for own in paths if overlaps(old, own) for each in those]
        if kept := [path for path in (_renamed(each, renames) for each in paths) if new.find(path)]:
            subscription.fields = subscriptions.as_fields(kept)
        else:
            subscription.ended_at = timezone.now()
        subscription.save()


def _carry_usage(track: Track, renames: Renames) -> None:
    """Reads of a renamed field become its history under the new name, unless that name has a history of its own."""
    taken = set(track.uses.values_list("field", "reader"))
    for pk, field, reader_id in track.uses.values_list("id", "field", "reader"):
        path = _renamed(parse_path(field), renames)
        if (format_path(path), reader_id) not in taken:
            track.uses.filter(pk=pk).update(field=format_path(path), column=format_path(path[:2]))
    for field in set(track.code_uses.values_list("field", flat=True)):
        if (new := format_path(_renamed(parse_path(field), renames))) != field:
            track.code_uses.filter(field=field).update(field=new)


def close_track(track: Track, *, actor: User, proposal: Proposal | None = None) -> None:
    """Retire a major. Its subscribers move on to the next one, if there is one. `proposal` is the one that does it."""
    contract, now = track.contract, timezone.now()
    successor = served(contract).filter(major__gt=track.major).first()
    _close_deprecations(track, successor, actor)
    live = track.subscriptions.filter(ended_at=None)
    if successor:
        for subscription in live.select_related("consumer"):
            subscriptions.follow_successor(track, successor, subscription.consumer, actor=actor)
    live.update(ended_at=now)
    for other in contract.proposals.filter(base__track=track, state__in=Proposal.OPEN):
        if other != proposal:
            reason = f"{track}, which it would have changed, is retired."
            closing.close_proposal(other, Proposal.State.WITHDRAWN, actor=actor, reason=reason, by_the_way=True)
    objectives.retire(track)
    track.retired_at = now
    track.save(update_fields=["retired_at"])
    for deprecation in contract.deprecations.filter(state=Deprecation.State.OPEN, successor=track):
        later = served(contract).filter(major__gt=deprecation.track.major).last()
        lifecycle.redirect(deprecation, later, actor=actor)
    newest = served(contract).last()
    contract.latest, contract.archived_at = (newest.head, None) if newest else (contract.latest, now)
    contract.save(update_fields=["latest", "archived_at"])
    audit.record(actor, "version.retired", f"retired {track}", contract=contract)


def _close_deprecations(track: Track, successor: Track | None, actor: User) -> None:
    """The major's own comes first. Another has taken effect only if the major that takes over makes its change."""
    running = track.deprecations.filter(state=Deprecation.State.OPEN)
    for deprecation in sorted(running, key=lambda each: each.kind != Deprecation.Kind.VERSION):
        if successor and deprecation.kind != Deprecation.Kind.VERSION and not _is_made_in(successor, deprecation):
            reason = f"{track} is retired, and v{successor.major} does not make this change."
            lifecycle.cancel(deprecation, actor=actor, reason=reason)
        else:
            lifecycle.complete(deprecation, actor=actor)


def _is_made_in(successor: Track, deprecation: Deprecation) -> bool:
    old, new = deprecation.track.current.parsed, successor.current.parsed
    diff = compare(old, new)
    renames = _renames(diff)
    # That the next major has a table of its own takes nothing away.
    changes = [each for each in diff.changes if each.new_path != each.path]
    return _took_effect(deprecation, Diff(tuple(changes)), renames, new)
