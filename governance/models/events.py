"""The audit trail."""

from django.db import models
from django.utils import timezone

from governance.models.consumers import Consumer
from governance.models.contracts import Contract
from governance.models.deprecations import Deprecation
from governance.models.people import Team, User
from governance.models.proposals import Proposal


class Event(models.Model):
    """Who did what, and why. Rows are only ever added, and keep names as text so that they outlive a renaming."""

    action = models.CharField(max_length=50, db_index=True)  # noun.verb, such as deprecation.extended
    summary = models.TextField()  # a sentence without its subject: "extended orders.user_id to 1 Mar 2027"
    reason = models.TextField(blank=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")  # null for the clock
    actor_name = models.CharField(max_length=254)
    as_admin = models.BooleanField(default=False)  # an administrator acted for a team that is not their own
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="events")
    contract = models.ForeignKey(Contract, models.PROTECT, null=True, blank=True, related_name="events")
    consumer = models.ForeignKey(Consumer, models.PROTECT, null=True, blank=True, related_name="events")
    proposal = models.ForeignKey(Proposal, models.PROTECT, null=True, blank=True, related_name="events")
    deprecation = models.ForeignKey(Deprecation, models.PROTECT, null=True, blank=True, related_name="events")
    data = models.JSONField(default=dict)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.actor_name} {self.summary}"
