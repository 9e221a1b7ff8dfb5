"""What each source's database holds, and what depends on its columns. No SQL is stored."""

from django.db import models

from governance.engine.deprecations.coverage import Span
from governance.models.usage import Source


class SourceCatalog(models.Model):
    """`document` is the whole of it. The other columns, and the two other tables, are written from it for queries."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="catalog")
    document = models.TextField()  # JSON, as engine.usage.schema.wire writes it
    dumped_at = models.DateTimeField(null=True, blank=True)  # from when logs must follow its latest schema dump
    logs_until = models.DateTimeField(null=True, blank=True)
    gap_from = models.DateTimeField(null=True, blank=True)  # the first stretch since the dump that no log covers
    gap_to = models.DateTimeField(null=True, blank=True)
    counts = models.JSONField(default=dict)  # of its objects, by kind
    databases = models.JSONField(default=list)  # those that its logs show
    unknown = models.JSONField(default=dict)  # what was read and is not in it, each with its last read in epoch seconds

    def __str__(self) -> str:
        return f"The catalog of {self.source}"

    @property
    def gap(self) -> Span | None:
        return Span(self.gap_from, self.gap_to) if self.gap_from and self.gap_to else None


class Dependency(models.Model):
    """A view, function, trigger, policy or publication that needs a column. An empty part of a name matches any."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="dependencies")
    database = models.TextField(blank=True)
    schema = models.TextField(blank=True)
    table = models.CharField(max_length=255)  # `*` for every table
    column = models.CharField(max_length=255, blank=True)  # `*` for every column, and empty for the table itself
    inside = models.TextField(blank=True)  # the dotted path of a field that is nested in the column
    kind = models.CharField(max_length=20)
    name = models.TextField()
    need = models.CharField(max_length=10)
    is_bound = models.BooleanField()
    goes_with_table = models.BooleanField()

    class Meta:
        verbose_name_plural = "dependencies"
        indexes = [models.Index(fields=["table", "column"])]

    def __str__(self) -> str:
        return f"{self.name} needs {self.table}.{self.column}"


class KnownTable(models.Model):
    """A table or view that a source's catalog holds, or that its logs show."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="known_tables")
    database = models.TextField(blank=True)
    schema = models.TextField(blank=True)
    name = models.CharField(max_length=255, db_index=True)
    # Where the row is about queries: those that name a column which no contract lists.
    column = models.TextField(blank=True)
    queried_on = models.DateField(null=True, blank=True)
    queried_by = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name
