"""Runs, the objectives that they measure, incidents, and the checks that the gate blocked."""

from dataclasses import fields

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from governance.engine.paths import FieldPath, parse_path
from governance.engine.quality.service_levels import objectives
from governance.models.contracts import Contract, Track
from governance.models.people import Team, User


class Run(models.Model):
    """One load, validation or measurement of one table: counts and measurements, never rows."""

    track = models.ForeignKey(Track, models.PROTECT, related_name="runs")
    table = models.CharField(max_length=255, blank=True)  # empty where the contract declares none
    key = models.CharField(max_length=64)  # the same for a report that is sent again
    run_id = models.CharField(max_length=250, blank=True)
    at = models.DateTimeField(default=timezone.now)
    data_time = models.DateTimeField(null=True, blank=True)  # null where it brought no data
    backfill = models.BooleanField(default=False)  # an earlier run had newer data
    judged = models.BooleanField(default=True)  # false while the contract was a draft, which promises nothing
    passed = models.BooleanField(null=True)  # null where the report says nothing of validation
    rules_not_run = models.PositiveIntegerField(default=0, db_default=0)
    rows = models.PositiveBigIntegerField(null=True, blank=True)
    valid = models.PositiveBigIntegerField(null=True, blank=True)
    expected_rows = models.PositiveBigIntegerField(null=True, blank=True)
    violations = models.JSONField(default=list)  # field, rule, rows, message, quarantined
    measurements = models.JSONField(default=dict)  # by path: null_rate, min, max, mean, stddev, load_null_rate
    latency = models.JSONField(default=dict)  # seconds, by percentile: {"p99": 41.5}
    drift = models.JSONField(default=list)  # kind, field, message
    reported_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")  # null if measured
    loaded = models.PositiveBigIntegerField(null=True, blank=True)  # of a whole table's rows, the latest load's
    is_timed = models.BooleanField(default=True, db_default=True)  # false where it can say nothing of freshness
    partial = models.BooleanField(default=False, db_default=False)  # a stretch of a stream, and no whole load

    class Meta:
        ordering = ["-at", "-id"]
        indexes = [
            models.Index(fields=["track", "table", "at"], name="runs_of_a_table"),
            models.Index(fields=["track", "at"], name="runs_of_a_track"),
            models.Index(fields=["at", "id"], name="runs_by_time"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["track", "key"], name="run_recorded_once"),
            models.CheckConstraint(condition=Q(valid__lte=F("rows")), name="valid_rows_are_rows"),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return f"/runs/{self.pk}/"

    @property
    def is_measured(self) -> bool:
        """Forewarn took it from the table itself, through a connection."""
        return self.reported_by_id is None

    @property
    def quarantined(self) -> int | None:
        return None if self.rows is None or self.valid is None else self.rows - self.valid

    @property
    def load(self) -> objectives.Load:
        return objectives.Load(**{each.name: getattr(self, each.name) for each in fields(objectives.Load)})


class Objective(models.Model):
    """A service level of a track's head, copied out so that sweeps and lists parse no document."""

    track = models.ForeignKey(Track, models.PROTECT, related_name="objectives")
    key = models.CharField(max_length=320)
    spec = models.JSONField()  # an engine Terms
    since = models.DateTimeField(default=timezone.now)  # when this target was first promised
    measured_until = models.DateTimeField(null=True, blank=True)  # when the last run to measure it leaves the window
    due_at = models.DateTimeField(null=True, blank=True)  # when silence breaches it; null during a breach

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="objectives_due")]
        constraints = [models.UniqueConstraint(fields=["track", "key"], name="one_objective_per_promise")]

    def __str__(self) -> str:
        return self.key

    @property
    def terms(self) -> objectives.Terms:
        return objectives.Terms(**{**self.spec, "kind": objectives.Kind(self.spec["kind"])})


class Incident(models.Model):
    class Kind(models.TextChoices):
        FRESHNESS = "freshness", "Stale data"
        DELIVERY = "delivery", "Late delivery"
        COMPLETENESS = "completeness", "Missing rows"
        VOLUME = "volume", "Too few rows"
        LATENCY = "latency", "High latency"
        VALIDATION = "validation", "Failed validation"
        SCHEMA = "schema", "Changed schema"
        NULL_SPIKE = "null_spike", "Spike in nulls"
        NUMERIC_SHIFT = "numeric_shift", "Numeric shift"
        UNUSUAL_VOLUME = "unusual_volume", "Unusual volume"

    class State(models.TextChoices):
        OPEN = "open"
        RECOVERED = "recovered"
        CLOSED = "closed"  # the promise went away or changed, and the data may be no better

    DRIFT = (Kind.NULL_SPIKE, Kind.NUMERIC_SHIFT, Kind.UNUSUAL_VOLUME)

    track = models.ForeignKey(Track, models.PROTECT, related_name="incidents")
    team = models.ForeignKey(Team, models.PROTECT, related_name="incidents")  # the owner when it opened
    key = models.CharField(max_length=320)  # the promise
    kind = models.CharField(max_length=20, choices=Kind)
    table = models.CharField(max_length=255, blank=True)
    fields = models.JSONField(default=list)  # written paths; none means the whole table
    summary = models.TextField()
    findings = models.JSONField(default=list)
    run = models.ForeignKey(Run, models.PROTECT, null=True, blank=True, related_name="+")  # the last to breach it
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    opened_at = models.DateTimeField(default=timezone.now)  # when the breach began, however late it was noticed
    alerted_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    ending = models.TextField(blank=True)

    class Meta:
        ordering = ["-opened_at", "-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["track", "key"], condition=Q(state="open"), name="one_open_incident_per_promise"
            ),
            models.CheckConstraint(
                condition=Q(state="open", closed_at=None) | (~Q(state="open") & Q(closed_at__isnull=False)),
                name="ended_incident_has_a_time",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.Kind(self.kind).label} in {self.subject}"

    def get_absolute_url(self) -> str:
        return f"/incidents/{self.pk}/"

    @property
    def subject(self) -> str:
        slug = self.track.contract.slug
        part = self.fields[0] if self.kind == self.Kind.SCHEMA and len(self.fields) == 1 else self.table
        return (part or slug) if self.table in ("", slug) else f"{slug} ({part})"

    @property
    def paths(self) -> list[FieldPath]:
        return [parse_path(each) for each in self.fields] or [(self.table,) if self.table else ()]

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def duration(self) -> str:
        return objectives.roughly(((self.closed_at or timezone.now()) - self.opened_at).total_seconds())

    @property
    def dedup_key(self) -> str:
        """With the time, since two installations may share a PagerDuty service."""
        return f"forewarn-incident-{self.pk}-{self.opened_at.timestamp():.0f}"


class BlockedCheck(models.Model):
    """A document of the owning team's that the gate blocked, however often it was sent."""

    contract = models.ForeignKey(Contract, models.PROTECT, related_name="blocked_checks")
    team = models.ForeignKey(Team, models.PROTECT, related_name="blocked_checks")
    digest = models.CharField(max_length=64)
    version = models.TextField(blank=True)
    reasons = models.JSONField(default=list)
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["contract", "digest"], name="blocked_once_per_document")]

    def __str__(self) -> str:
        return f"Blocked check of {self.contract}"
