"""Deprecations, and what consumers say to them."""

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from governance.engine.paths import FieldPath, format_path, parse_path
from governance.engine.timeline import Timeline
from governance.engine.usage.topics import topics_of
from governance.models.consumers import Consumer
from governance.models.contracts import Contract, Track, Version
from governance.models.people import User
from governance.models.proposals import Proposal


class Deprecation(models.Model):
    class Kind(models.TextChoices):
        FIELD = "field"  # a field or a table goes away
        CHANGE = "change"  # the field stays, and breaks in another way
        VERSION = "version"  # a whole major goes away

    class State(models.TextChoices):
        OPEN = "open"
        COMPLETED = "completed"
        CANCELLED = "cancelled"

    contract = models.ForeignKey(Contract, models.PROTECT, related_name="deprecations")
    track = models.ForeignKey(Track, models.PROTECT, related_name="deprecations")
    kind = models.CharField(max_length=10, choices=Kind)
    field = models.TextField(blank=True)  # a written path; empty for the contract as a whole
    change_key = models.TextField(blank=True)
    change_digest = models.CharField(max_length=64, blank=True)  # of the key, which may be too long to index
    change_message = models.TextField(blank=True)
    replacements = models.JSONField(default=list)  # written paths
    successor = models.ForeignKey(Track, models.PROTECT, null=True, blank=True, related_name="+")
    reason = models.TextField(blank=True)
    guide = models.TextField(blank=True)
    proposal = models.ForeignKey(Proposal, models.PROTECT, null=True, blank=True, related_name="deprecations")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)

    announced_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    announced_at = models.DateTimeField()
    sunset = models.DateField()
    escalate_at_percent = models.PositiveSmallIntegerField()
    escalate_at = models.DateTimeField()
    final_at = models.DateTimeField()
    sunset_at = models.DateTimeField()
    # An extension that puts the 50% mark ahead again starts a new round of escalation.
    round = models.PositiveIntegerField(default=1)
    revision = models.PositiveIntegerField(default=1)  # counts moves of the sunset
    stage_told = models.PositiveSmallIntegerField(default=0)  # the latest timeline.Stage whose notices were written
    ready_told_at = models.DateTimeField(null=True, blank=True)

    override_reason = models.TextField(blank=True)
    overridden_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    overridden_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    completed_in = models.ForeignKey(Version, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["sunset_at", "id"]
        indexes = [models.Index(fields=["state", "sunset_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["track", "field", "change_digest"], condition=Q(state="open"), name="announced_once"
            ),
            models.CheckConstraint(
                condition=Q(announced_at__lte=F("escalate_at"), escalate_at__lte=F("final_at"))
                & Q(final_at__lte=F("sunset_at")),
                name="stages_are_in_order",
            ),
            models.CheckConstraint(
                condition=Q(overridden_at=None) | ~Q(override_reason=""), name="override_has_a_reason"
            ),
            models.CheckConstraint(
                condition=Q(state="open", closed_at=None) | (~Q(state="open") & Q(closed_at__isnull=False)),
                name="closed_has_a_time",
            ),
        ]

    def __str__(self) -> str:
        return self.subject

    def get_absolute_url(self) -> str:
        return f"/deprecations/{self.pk}/"

    @property
    def subject(self) -> str:
        """What is deprecated, as a name: `orders.user_id`, or `orders v1`."""
        return self.field or f"{self.contract.slug} v{self.track.major}"

    @property
    def path(self) -> FieldPath:
        return parse_path(self.field)

    @property
    def short_replacements(self) -> list[str]:
        """As written beside the subject, where a sibling needs only its own name."""
        paths = map(parse_path, self.replacements)
        return [format_path(path[-1:] if path[:-1] == self.path[:-1] else path) for path in paths]

    @property
    def field_stays(self) -> bool:
        return self.kind == self.Kind.CHANGE

    @property
    def is_on_a_topic(self) -> bool:
        parsed = self.track.current.parsed
        return any(topics_of(parsed, table) for table in parsed.tables if self.path[:1] in ((), table.path))

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.announced_at, self.escalate_at, self.final_at, self.sunset_at)


class Reply(models.Model):
    """What a consumer said to a deprecation. Its latest claim counts; a read after it may undo it."""

    class Kind(models.TextChoices):
        ACKNOWLEDGE = "acknowledge", "acknowledged"
        MIGRATED = "migrated", "said that it has migrated"
        NOT_NEEDED = "not_needed", "confirmed that its wide reads do not need the field"
        MORE_TIME = "more_time", "asked for more time"
        WITHDRAWN = "withdrawn", "took back that it is done"

    CLAIMS = (Kind.MIGRATED, Kind.NOT_NEEDED)

    deprecation = models.ForeignKey(Deprecation, models.PROTECT, related_name="replies")
    consumer = models.ForeignKey(Consumer, models.PROTECT, related_name="replies")
    kind = models.CharField(max_length=12, choices=Kind)
    text = models.TextField(blank=True)
    until = models.DateField(null=True, blank=True)  # the date asked for
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # The owner's no to a request for more time.
    declined_at = models.DateTimeField(null=True, blank=True)
    declined_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    decline_reason = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.consumer} {self.get_kind_display()}"

    @property
    def can_be_declined(self) -> bool:
        """Whether it asks for more time, and has been neither declined nor granted."""
        granted = self.until is not None and self.until <= self.deprecation.sunset
        return self.kind == self.Kind.MORE_TIME and self.deprecation.is_open and not (self.declined_at or granted)


class CachedAssessment(models.Model):
    """A disposable copy of who stands where in an open deprecation. See services.deprecations.assessment_cache."""

    deprecation = models.OneToOneField(Deprecation, models.CASCADE, primary_key=True, related_name="cached")
    places = models.JSONField(default=list)
    overdue = models.BooleanField()
    covered = models.BooleanField()
    made_at = models.DateTimeField()
    lapses_at = models.DateTimeField()

    class Meta:
        db_table = "governance_storedroster"

    def __str__(self) -> str:
        return str(self.deprecation)
