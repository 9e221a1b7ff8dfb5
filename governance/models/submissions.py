"""Forms that were sent, so that sending one again repeats its answer and not its effect."""

from django.db import models
from django.utils import timezone


class Submission(models.Model):
    key = models.CharField(max_length=64, unique=True)  # a keyed digest of all that was sent
    browser = models.CharField(max_length=64, db_index=True)  # a keyed digest of its CSRF cookie
    at = models.DateTimeField(default=timezone.now, db_index=True)  # when it began, and then when it was answered
    answered = models.BooleanField(default=False)
    redirected = models.BooleanField(default=False)
    answer = models.TextField(blank=True)  # encrypted, with a key that only the same form gives

    def __str__(self) -> str:
        return f"form sent at {self.at}"
