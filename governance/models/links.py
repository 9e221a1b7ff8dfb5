"""Links that let someone in once, and the attempts that count towards a lock-out."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from governance.models.people import Team, User


class Invitation(models.Model):
    email = models.EmailField()
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True)
    # Nobody, where a consumer's named contact asked for it.
    invited_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True, blank=True)  # accepted, withdrawn or replaced

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.email


class OneTimeLink(models.Model):
    class Purpose(models.TextChoices):
        SETUP = "setup"  # makes the first administrator
        PASSWORD = "password"

    purpose = models.CharField(max_length=10, choices=Purpose)
    user = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="links")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(purpose="setup") | Q(user__isnull=False), name="link_names_its_person")
        ]

    def __str__(self) -> str:
        return f"{self.purpose} link"


class Strike(models.Model):
    """One attempt to sign in or to reset a password. They are rows so that every process sees them."""

    key = models.CharField(max_length=64, db_index=True)  # a digest: people type passwords into the address box
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"strike until {self.expires_at}"
