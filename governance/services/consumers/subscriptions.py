"""A consumer's declared use of a contract."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.utils import timezone

from governance.engine.paths import FieldPath, contains, format_path, parse_path
from governance.models import Consumer, Contract, Deprecation, Subscription, Track, User
from governance.services import audit
from governance.services.deprecations import escalation
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_contracts
from governance.services.permissions import require_member
from governance.services.tracks import resolve_field, served_track


@transaction.atomic
def subscribe(
    consumer: Consumer,
    contract: Contract,
    *,
    actor: User,
    fields: Sequence[str] = (),
    major: int | None = None,
    freshness_minutes: int | None = None,
    replace: bool = False,
) -> Subscription:
    """Subscribe to fields or, with none, to everything. Subscribing again adds to it, unless `replace` is set."""
    require_member(actor, consumer.team)
    if consumer.archived_at:
        raise Refused(f"{consumer} is archived.")
    lock_contracts([contract.pk])
    track = served_track(contract, major)
    paths = [() if text == "*" else resolve_field(track, text, field="fields") for text in fields] or [()]
    subscription = enrol(consumer, track, paths, actor=actor, replace=replace)
    if replace or freshness_minutes is not None:
        subscription.freshness_minutes = freshness_minutes
        subscription.save(update_fields=["freshness_minutes"])
    return subscription


def enrol(
    consumer: Consumer, track: Track, paths: Iterable[FieldPath], *, actor: User, replace: bool = False
) -> Subscription:
    """The caller has checked the actor and holds the contract's lock."""
    existing = track.subscriptions.filter(consumer=consumer, ended_at=None).first()
    subscription = existing or Subscription(consumer=consumer, track=track)
    before = existing.fields if existing else None
    subscription.fields = as_fields([*(existing.paths if existing and not replace else ()), *paths])
    if subscription.fields != before:
        subscription.save()
        what = ", ".join(subscription.fields) + " in" if subscription.fields else "all of"
        summary = f"subscribed {consumer} to {what} {track}"
        audit.record(actor, "subscription.saved", summary, consumer=consumer, contract=track.contract)
        escalation.catch_up([track.pk])
    return subscription


def as_fields(paths: Iterable[FieldPath]) -> list[str]:
    """Paths as a subscription stores them: none that lies inside another, and none at all for the whole contract."""
    unique = dict.fromkeys(paths)
    outermost = (path for path in unique if not any(path[:length] in unique for length in range(len(path))))
    return [format_path(path) for path in outermost if path]


@transaction.atomic
def unsubscribe(subscription: Subscription, *, actor: User) -> None:
    """End it. The consumer still counts wherever it was seen reading."""
    require_member(actor, subscription.consumer.team)
    track = subscription.track
    lock_contracts([track.contract_id])
    if Subscription.objects.filter(pk=subscription.pk, ended_at=None).update(ended_at=timezone.now()):
        summary = f"unsubscribed {subscription.consumer} from {track}"
        audit.record(actor, "subscription.ended", summary, consumer=subscription.consumer, contract=track.contract)
    subscription.refresh_from_db()


@transaction.atomic
def drop_field(subscription: Subscription, *, field: str, actor: User) -> None:
    """Unsubscribe from one field and keep the rest. With nothing left it ends: no fields would mean all of them."""
    require_member(actor, subscription.consumer.team)
    lock_contracts([subscription.track.contract_id])
    subscription.refresh_from_db()
    if subscription.ended_at:
        raise Refused("This subscription has ended.")
    track, consumer = subscription.track, subscription.consumer
    # A field that it lists may be gone from the contract.
    dropped = parse_path(field) if field in subscription.fields else resolve_field(track, field)
    kept = [rest for path in subscription.paths for rest in _without(path, dropped, track)]
    if tuple(kept) == subscription.paths:
        raise Invalid(f"{consumer} does not subscribe to {format_path(dropped)}.", field="field")
    if not kept:
        unsubscribe(subscription, actor=actor)
        return
    subscription.fields = as_fields(kept)
    subscription.save(update_fields=["fields"])
    summary = f"unsubscribed {consumer} from {format_path(dropped)} in {track}"
    audit.record(actor, "subscription.saved", summary, consumer=consumer, contract=track.contract)


def _without(path: FieldPath, dropped: FieldPath, track: Track) -> list[FieldPath]:
    """What is left of a subscribed path. Where it holds the dropped one, that is everything else inside it."""
    if contains(dropped, path):
        return []
    if not contains(path, dropped):
        return [path]
    current = track.current.parsed
    inside = [each.path for each in (*current.tables, *current.walk()) if contains(path, each.path)]
    return [each for each in inside if not contains(each, dropped) and not contains(dropped, each)]


def follow_replacement(deprecation: Deprecation, consumer: Consumer, *, actor: User) -> None:
    """A consumer that has migrated now depends on the replacement, so it must hear of changes to that."""
    if deprecation.successor and not deprecation.successor.retired_at:
        follow_successor(deprecation.track, deprecation.successor, consumer, actor=actor)
        return
    current = deprecation.track.current.parsed
    if published := [path for path in map(parse_path, deprecation.replacements) if current.find(path)]:
        enrol(consumer, deprecation.track, published, actor=actor)


def follow_successor(old: Track, new: Track, consumer: Consumer, *, actor: User) -> None:
    """Give a consumer the same subscription in the next major; all of it, if some field has no namesake there."""
    if new.subscriptions.filter(consumer=consumer, ended_at=None).exists():
        return
    subscription = old.subscriptions.filter(consumer=consumer, ended_at=None).first()
    paths = subscription.paths if subscription else ((),)
    enrol(consumer, new, paths if all(new.current.parsed.find(path) for path in paths) else [()], actor=actor)
