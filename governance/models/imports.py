"""A bulk import, kept for a day so that its preview can be confirmed without a second upload."""

from django.db import models
from django.utils import timezone

from governance.models.people import User


class BulkImport(models.Model):
    class Kind(models.TextChoices):
        CONTRACTS = "contracts"
        CONSUMERS = "consumers"

    kind = models.CharField(max_length=10, choices=Kind)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    content = models.JSONField(null=True)  # what was read from the upload; dropped once it is imported
    choices = models.JSONField(default=dict)
    report = models.JSONField(default=dict)  # a services.importing.report.Report
    created_at = models.DateTimeField(default=timezone.now)
    imported_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"import of {self.kind}"

    def get_absolute_url(self) -> str:
        return f"/{self.kind}/import/{self.pk}/"
