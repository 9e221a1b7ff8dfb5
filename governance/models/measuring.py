"""Which contracts Forewarn measures by itself, and how each table's last measurement went."""

from django.db import models
from django.db.models import Q

from governance.models.connections import Connection
from governance.models.contracts import Contract, Track


class Measuring(models.Model):
    """The owner turns it on, and an administrator says which tables it may read."""

    contract = models.OneToOneField(Contract, models.PROTECT, related_name="measuring")
    is_on = models.BooleanField(default=False)
    allowed = models.JSONField(default=list)  # the places of those tables, as the contract stated them then

    def __str__(self) -> str:
        return f"Measuring of {self.contract}"


class MeasuredTable(models.Model):
    class Problem(models.TextChoices):
        NOT_ALLOWED = "not_allowed"
        NO_GRANT = "no_grant"
        TOO_SLOW = "too_slow"
        FAILED = "failed"
        NOT_HELD = "not_held"  # by its connection, any more

    track = models.ForeignKey(Track, models.PROTECT, related_name="measured_tables")
    table = models.CharField(max_length=255)
    connection = models.ForeignKey(Connection, models.SET_NULL, null=True, blank=True, related_name="measured_tables")
    measured_at = models.DateTimeField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True)  # null for the next sync
    problem = models.CharField(max_length=20, choices=Problem, blank=True)
    message = models.TextField(blank=True)  # the problem, and how to mend it
    statement = models.TextField(blank=True)  # the grant that is missing
    notes = models.JSONField(default=list)  # sentences: what its figures mean, and what is not measured

    # Where this holds, the table's last figures say nothing of today.
    IS_STALLED = ~Q(problem="") | Q(connection__failing_since__isnull=False)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["track", "table"], name="table_measured_once")]

    def __str__(self) -> str:
        return self.table
