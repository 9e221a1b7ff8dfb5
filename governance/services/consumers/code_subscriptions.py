"""Keeping a consumer's subscriptions in step with what its code uses."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db import transaction

from governance.engine.errors import InputError
from governance.engine.paths import FieldPath, parse_path
from governance.models import Consumer, Subscription, Track, User
from governance.services.consumers import code_uses, subscriptions
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import require_member


@transaction.atomic
def follow(
    consumer: Consumer,
    *,
    actor: User,
    uses: Sequence[code_uses.FileUse],
    repository: str = "",
    files: Collection[str] | None = None,
) -> list[str]:
    """Store a check's uses and subscribe to them. Gives a sentence for each subscription that changed.

    With `files`, only those were checked, so no subscription shrinks. Otherwise each contract that this repository
    uses, or used, is left with just what the code of all the consumer's repositories uses.
    """
    require_member(actor, consumer.team)
    if consumer.archived_at:
        raise Refused(f"{consumer} is archived.")
    lock_named(f"code:{consumer.pk}")
    own = consumer.code_uses.filter(repository=repository).values_list("track", flat=True)
    earlier = set(own.all())
    served = Track.objects.filter(retired_at=None, head__isnull=False)
    touched = served.filter(pk__in=earlier) | served.filter(contract__slug__in={use.contract for use in uses})
    lock_contracts(sorted(set(touched.values_list("contract", flat=True))))
    code_uses.record(consumer, uses, actor=actor, repository=repository, files_checked=files)
    used: dict[int, list[FieldPath]] = defaultdict(list)
    for track_id, field in consumer.code_uses.order_by("field").values_list("track", "field").distinct():
        used[track_id].append(_path(field))
    tracks = served.filter(pk__in=earlier | set(own.all())).select_related("contract", "head")
    changes = [_follow_track(consumer, track, used[track.pk], actor, shrinks=files is None) for track in tracks]
    return [change for change in changes if change]


def _path(field: str) -> FieldPath:
    try:
        return parse_path(field)
    except InputError as error:
        raise Invalid(error.message, field="uses") from error


def _follow_track(consumer: Consumer, track: Track, used: list[FieldPath], actor: User, *, shrinks: bool) -> str:
    existing: Subscription | None = track.subscriptions.filter(consumer=consumer, ended_at=None).first()
    if not used:
        if not (existing and shrinks):
            return ""
        subscriptions.unsubscribe(existing, actor=actor)
        return f"{consumer} no longer subscribes to {track}."
    paths = [path for path in used if track.current.parsed.find(path)]
    if not paths:  # The code was checked against another version of the contract.
        return ""
    subscription = subscriptions.enrol(consumer, track, paths, actor=actor, replace=shrinks)
    if existing and existing.fields == subscription.fields:
        return ""
    return f"{consumer} now subscribes to {', '.join(subscription.fields)} in {track}."
