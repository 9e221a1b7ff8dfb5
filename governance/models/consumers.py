"""Consumers, how logs identify them, and what they subscribe to."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from governance.engine.paths import FieldPath, parse_path
from governance.models.contracts import Track
from governance.models.people import Team, User


class Consumer(models.Model):
    class Kind(models.TextChoices):
        DASHBOARD = "dashboard"
        JOB = "job"
        MODEL = "model"
        OTHER = "other"

    class Cadence(models.TextChoices):
        DAILY = "daily"
        WEEKLY = "weekly"
        MONTHLY = "monthly"
        QUARTERLY = "quarterly"

    slug = models.SlugField(max_length=100, unique=True)
    name = models.CharField(max_length=300, blank=True)  # as people write it, where the slug cannot say it
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.OTHER)
    description = models.TextField(blank=True)
    team = models.ForeignKey(Team, models.PROTECT, related_name="consumers")
    contact = models.CharField(max_length=254, blank=True)  # an address or only a name: it need not have an account
    cadence = models.CharField(max_length=10, choices=Cadence, default=Cadence.DAILY)
    # Named in a contract, and kept by that contract's team until its real team claims it.
    unclaimed = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    archived_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.name or self.slug

    def get_absolute_url(self) -> str:
        return f"/consumers/{self.slug}/"

    @property
    def contact_address(self) -> str:
        """Empty where the contact is only a name, or a handle such as @finance."""
        return self.contact if "@" in self.contact[1:] else ""

    def known_as(self, kind: str) -> list[str]:
        return list(dict.fromkeys(identity.value for identity in self.identities.all() if identity.kind == kind))


class Identity(models.Model):
    """A name by which logs know a consumer. Several consumers may share one: its reads then count for each."""

    class Kind(models.TextChoices):
        TAG = "tag", "Query tag"
        APPLICATION = "application", "Application name"
        LOGIN = "login", "Login"

    consumer = models.ForeignKey(Consumer, models.CASCADE, related_name="identities")
    kind = models.CharField(max_length=12, choices=Kind)
    value = models.CharField(max_length=255)
    # The login under which a tag or an application name was claimed: * for any, and blank for the consumer's own.
    login = models.CharField(max_length=255, blank=True, db_default="", default="")

    class Meta:
        ordering = ["kind", "value", "login"]
        constraints = [
            models.UniqueConstraint(fields=["consumer", "kind", "value", "login"], name="identity_listed_once")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.value}"


class Handover(models.Model):
    """A claim on reads that are another team's consumer's. They count for both until that team accepts."""

    class State(models.TextChoices):
        WAITING = "waiting"
        ACCEPTED = "accepted"
        DECLINED = "declined"

    claim = models.ForeignKey(Identity, models.CASCADE, related_name="handovers")
    holder = models.ForeignKey(Consumer, models.CASCADE, related_name="handovers")
    login = models.CharField(max_length=255)  # under which the reads were made, in lower case
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["claim", "holder", "login"], name="handover_asked_once")]

    def __str__(self) -> str:
        return f"{self.claim} under {self.login}"


class Subscription(models.Model):
    consumer = models.ForeignKey(Consumer, models.PROTECT, related_name="subscriptions")
    track = models.ForeignKey(Track, models.PROTECT, related_name="subscriptions")
    fields = models.JSONField(default=list)  # written paths; none means the whole contract
    freshness_minutes = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["consumer", "track"], condition=Q(ended_at=None), name="one_live_subscription_per_track"
            )
        ]

    def __str__(self) -> str:
        return f"{self.consumer} on {self.track}"

    @property
    def paths(self) -> tuple[FieldPath, ...]:
        return tuple(parse_path(field) for field in self.fields) or ((),)
