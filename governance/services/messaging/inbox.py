"""Each person's inbox. It follows from who they are now, so someone who joins a team sees the team's notices."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from governance.models import Addressee, Deprecation, InboxItem, Notice, User
from governance.models.compiled import compiled, counting
from governance.services.errors import Forbidden


def notices(user: User) -> QuerySet[Notice]:
    """Notices to the user's teams or address, newest first, each with `unread`."""
    return _notices(user.pk, user.email.lower(), user.team_ids)


def _notices(user_id: int, address: str, team_ids: Collection[int]) -> QuerySet[Notice]:
    named = Addressee.objects.filter(address=address).values("notice")
    # As an OR, this would read every team's notices.
    theirs = Notice.objects.filter(team__in=team_ids).order_by().values("pk").union(named, all=True)
    items = InboxItem.objects.filter(user=user_id, notice=OuterRef("pk"))
    # From before they came, only what is still open asks for their attention.
    still_open = Exists(Deprecation.objects.filter(pk=OuterRef("deprecation"), state=Deprecation.State.OPEN))
    unread = Q(Exists(items.filter(read_at=None))) | Q(~Exists(items), still_open)
    return Notice.objects.filter(pk__in=theirs).annotate(unread=unread)


def unread(user: User) -> QuerySet[Notice]:
    return notices(user).filter(Q(unread=True))


def unread_count(user: User) -> int:
    return sum(_unread_count(user.pk, user.email.lower(), user.team_ids))


@compiled
def _unread_count(user_id: int, address: str, team_ids: Collection[int]) -> QuerySet[Any, int]:
    return counting(_notices(user_id, address, team_ids).filter(Q(unread=True)))


@transaction.atomic
def mark_read(notice: Notice, *, actor: User) -> None:
    """The person opened it. From now on its team counts as told."""
    if not (actor.is_active and notices(actor).filter(pk=notice.pk).exists()):
        raise Forbidden("This notice is not in your inbox.")
    _set_read([notice.pk], actor)
    Notice.objects.filter(pk=notice.pk, read_at=None).update(read_at=timezone.now())


@transaction.atomic
def clear(*, actor: User) -> int:
    """Clear every unread mark. Nothing was opened, so nobody counts as told by it."""
    ids = list(unread(actor).values_list("pk", flat=True))
    _set_read(ids, actor)
    return len(ids)


def _set_read(ids: list[int], user: User) -> None:
    now = timezone.now()
    items = [InboxItem(notice_id=notice_id, user=user, read_at=now) for notice_id in ids]
    InboxItem.objects.bulk_create(
        items, update_conflicts=True, unique_fields=["user", "notice"], update_fields=["read_at"]
    )
