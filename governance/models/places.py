"""Where in its own code and queries a consumer reads a field."""

from django.db import models
from django.utils import timezone

from governance.models.consumers import Consumer
from governance.models.contracts import Track
from governance.models.deprecations import Deprecation
from governance.models.usage import Batch, Reader


class CodeUse(models.Model):
    """A line that uses a field, as the latest check of a consumer's repository found it."""

    consumer = models.ForeignKey(Consumer, models.CASCADE, related_name="code_uses")
    repository = models.CharField(max_length=255, blank=True)
    track = models.ForeignKey(Track, models.CASCADE, related_name="code_uses")
    field = models.TextField()
    file = models.TextField()
    line = models.PositiveIntegerField()
    evidence = models.CharField(max_length=10)
    checked_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class KeptQuery(models.Model):
    """A query that read a deprecated field, without its literals and comments. Only a source that opts in has any."""

    deprecation = models.ForeignKey(Deprecation, models.CASCADE, related_name="kept_queries")
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="kept_queries")
    reader = models.ForeignKey(Reader, models.PROTECT, related_name="+")
    text = models.TextField()
    last_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "kept queries"

    def __str__(self) -> str:
        return f"A query of {self.reader}"
