"""Remembering which forms were sent, and how each was answered. web/repeats.py says why."""

from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from governance.models import Submission

REDIRECT_KEPT = timedelta(minutes=1)  # a browser does not send a form again after a redirect, so only a double click
PAGE_KEPT = timedelta(hours=1)
KEY_KEPT = timedelta(weeks=2)  # as long as a session, and so as long as a tab that can be reloaded
ABANDONED = timedelta(minutes=15)  # its process must have died


def begin(key: str, browser: str) -> Submission | None:
    """Returns the earlier one, if this form was sent before. Otherwise the caller must `finish` or `forget` it."""
    while True:
        earlier = Submission.objects.filter(key=key).first()
        if earlier and _still_counts(earlier):
            return earlier
        if earlier:
            Submission.objects.filter(pk=earlier.pk).delete()
        try:
            with transaction.atomic():
                Submission.objects.create(key=key, browser=browser)
        except IntegrityError:
            continue  # of two that arrive together, only one can write the row
        return None


def _still_counts(submission: Submission) -> bool:
    age = timezone.now() - submission.at
    if not submission.answered:
        return age < ABANDONED
    return age < (REDIRECT_KEPT if submission.redirected else KEY_KEPT)


def answer_of(submission: Submission) -> str:
    return submission.answer if timezone.now() - submission.at < PAGE_KEPT else ""


def finish(key: str, browser: str, answer: str, *, redirected: bool) -> None:
    earlier = Submission.objects.filter(browser=browser, answered=True).exclude(key=key)
    # Someone who did something else, went back and pressed the first button again means it.
    earlier.filter(redirected=True).delete()
    # A page may be a reload, so it is not repeated. But what it showed, such as a token, may just have been revoked.
    earlier.exclude(answer="").update(answer="")
    done = {"browser": browser, "at": timezone.now(), "answered": True, "redirected": redirected, "answer": answer}
    Submission.objects.update_or_create(key=key, defaults=done)  # resetting the demo takes the row away


def forget(key: str) -> None:
    Submission.objects.filter(key=key).delete()


def prune(now: datetime) -> None:
    """It reads before it writes, since most sweeps find nothing."""
    redirects = Submission.objects.filter(redirected=True, at__lt=now - REDIRECT_KEPT)
    expired = redirects | Submission.objects.filter(at__lt=now - KEY_KEPT)
    if expired.exists():
        expired.delete()
    pages = Submission.objects.filter(at__lt=now - PAGE_KEPT).exclude(answer="")
    if pages.exists():
        pages.update(answer="")
