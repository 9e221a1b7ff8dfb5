"""Sources that fetch for themselves."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from governance.models.people import User
from governance.models.usage import Source


class Connection(models.Model):
    """Where a source's syncs stand. One with no `sealed` address is synced from outside, by `forewarn usage pull`."""

    DEFAULT_MINUTES, LEAST_MINUTES, MOST_MINUTES = 15, 1, 24 * 60

    source = models.OneToOneField(Source, models.PROTECT, related_name="connection")
    sealed = models.TextField(blank=True)  # the encrypted address
    place = models.TextField()  # the address without its secrets
    platform = models.CharField(max_length=20)
    database = models.CharField(max_length=255, blank=True)
    every_minutes = models.PositiveIntegerField(default=DEFAULT_MINUTES)
    added_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    cursor = models.TextField(blank=True)  # JSON, as connectors/syncing.py writes it
    serial = models.PositiveBigIntegerField(default=0)  # grows with the cursor, so that no sync is stored twice
    is_wanted = models.BooleanField(default=False)  # someone asked for a sync, and none has begun since
    due_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)  # of a sync that has not ended
    interruptions = models.PositiveIntegerField(default=0)  # syncs in a row that began and never ended
    overdue_since = models.DateTimeField(null=True, blank=True)  # when a sweep first found it waiting for a sync
    last_synced_at = models.DateTimeField(null=True, blank=True)
    is_held_back = models.BooleanField(default=False)  # the latest sync left `last_synced_at` for the one asked for

    failure = models.TextField(blank=True)  # why the latest sync stored nothing
    failing_since = models.DateTimeField(null=True, blank=True)
    requirements = models.JSONField(default=list)  # each a connectors.base.Requirement
    cluster = models.CharField(max_length=255, blank=True)  # the same for a primary and its standbys
    is_standby = models.BooleanField(default=False)

    class Meta:
        ordering = ["source__name"]
        constraints = [
            models.CheckConstraint(
                condition=Q(failure="", failing_since=None) | (~Q(failure="") & Q(failing_since__isnull=False)),
                name="failure_has_a_time",
            )
        ]

    def __str__(self) -> str:
        return self.source.name

    def get_absolute_url(self) -> str:
        return f"/connections/{self.pk}/"

    @property
    def is_pulled(self) -> bool:
        return not self.sealed

    @property
    def is_registry(self) -> bool:
        """A schema registry shows what topics hold, and never who reads them."""
        return self.platform == "kafka" and not self.place.startswith("kafka://")

    @property
    def is_syncing(self) -> bool:
        return self.is_wanted or self.started_at is not None


class ConnectionTrouble(models.Model):
    """Something that syncs met and a person can mend. It is kept after it ends, to explain the gap that it left."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="troubles")
    kind = models.CharField(max_length=50)
    message = models.TextField()
    remedy = models.TextField(blank=True)
    names = models.JSONField(default=list)
    is_doubt = models.BooleanField(default=False)
    is_current = models.BooleanField(default=True)  # the latest sync met it
    since = models.DateTimeField()  # when it was first met, or met again after a pause
    last_at = models.DateTimeField()
    syncs = models.PositiveIntegerField(default=0)  # how many have met it since then

    class Meta:
        ordering = ["-last_at", "id"]
        constraints = [models.UniqueConstraint(fields=["connection", "kind"], name="one_trouble_of_a_kind")]

    def __str__(self) -> str:
        return self.message
