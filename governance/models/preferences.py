"""How one person likes to hear from Forewarn."""

from django.db import models

from governance.models.people import User


class Preferences(models.Model):
    user = models.OneToOneField(User, models.PROTECT, related_name="preferences")
    quiet = models.JSONField(default=list)  # those of notices.kinds.OPTIONAL that are not emailed to them
    digest = models.BooleanField(default=False)
    digest_week = models.DateField(null=True, blank=True)  # the Monday of the last week dealt with, sent or empty
    calendar_hash = models.CharField(max_length=64, blank=True, db_index=True)  # of the secret in their feed's address
    calendar_created_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "preferences"

    def __str__(self) -> str:
        return f"preferences of {self.user}"
