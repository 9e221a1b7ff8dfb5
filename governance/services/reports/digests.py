"""The weekly digest: one message to each person who asked for it, if there is anything to say."""

import logging
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from governance.models import Preferences, User
from governance.notices import outbox
from governance.notices.kinds import OPTIONAL, Kind
from governance.notices.texts import digests as texts
from governance.services.consumers import dependencies
from governance.services.deprecations import assessments, at_risk
from governance.services.messaging import deliveries, inbox
from governance.services.quality import incidents
from governance.services.reports import todo

SENT_FROM = timedelta(hours=8)  # on Monday, in the installation's time zone

log = logging.getLogger(__name__)


def sweep(now: datetime) -> None:
    """Deal with whoever has not had this week's. Weeks missed in downtime are not made up."""
    week, failures = week_of(now), []
    due = Preferences.objects.filter(Q(digest_week=None) | Q(digest_week__lt=week), digest=True, user__is_active=True)
    for preferences in due.select_related("user"):
        try:
            _write(preferences.user, week, now)
        except Exception as error:  # one person's digest must not keep the others' back
            log.exception("Could not write the digest of person %s", preferences.user_id)
            failures.append(error)
    if failures:
        raise ExceptionGroup("Some digests could not be written", failures)


def week_of(now: datetime) -> date:
    day = (timezone.localtime(now) - SENT_FROM).date()
    return day - timedelta(days=day.weekday())


def _write(user: User, week: date, now: datetime) -> None:
    parts = [part for part in _parts(user, now) if part.lines]
    with transaction.atomic():
        if parts:
            outbox.notify(f"digest:{user.pk}:{week}", Kind.DIGEST, texts.digest(parts), people=[user.email])
        Preferences.objects.filter(user=user).update(digest_week=week)


def _parts(user: User, now: datetime) -> Iterator[texts.Part]:
    parts = dependencies.migrations(dependencies.ids_spoken_for_by(user))
    migrations = [(of, party.label, party.status) for of, party in parts if party.status.remains]
    yield texts.migrations(migrations, timezone.localdate(now))
    ours = at_risk.open_deprecations().filter(Q(contract__team__in=user.team_ids) | Q(contract__owner=user))
    pressing = [each for each in assessments.assess_all(ours, now) if each.ready or _is_near(each)]
    yield texts.sunsets([(each.deprecation, each.blockers) for each in pressing], timezone.localdate(now))
    yield texts.incidents(incidents.concerning(user))
    yield texts.reviews(todo.reviews(user))
    yield texts.votes(todo.votes(user))
    yield texts.objections(todo.objections(user))
    yield texts.failures(deliveries.in_trouble(user))
    yield texts.news(inbox.unread(user).filter(kind__in=list(OPTIONAL), created_at__gt=_news_since(user, now)))


def _is_near(assessment: assessments.Assessment) -> bool:
    return assessment.deprecation.sunset <= at_risk.horizon()


def _news_since(user: User, now: datetime) -> datetime:
    last = inbox.notices(user).filter(kind=Kind.DIGEST).values_list("created_at", flat=True).first()
    return last or now - timedelta(weeks=1)
