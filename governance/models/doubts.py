"""Doubts that someone has accepted. The doubts themselves are worked out whenever a deprecation is assessed."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from governance.models.deprecations import Deprecation
from governance.models.people import User
from governance.models.usage import Source


class Acceptance(models.Model):
    """One doubt, as it was shown. With no deprecation, it holds for everything that its source covers."""

    deprecation = models.ForeignKey(Deprecation, models.PROTECT, null=True, blank=True, related_name="acceptances")
    source = models.ForeignKey(Source, models.CASCADE, null=True, blank=True, related_name="acceptances")
    doubt = models.CharField(max_length=100)  # its id
    message = models.TextField()
    covers = models.JSONField(default=list)  # the names that it listed
    gaps = models.JSONField(default=list)  # [from, to] in epoch seconds: what the source's logs lacked
    reason = models.TextField()
    accepted_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.CheckConstraint(condition=~Q(reason=""), name="acceptance_has_a_reason")]

    def __str__(self) -> str:
        return self.message

    @property
    def source_name(self) -> str:
        return self.source.name if self.source else ""
