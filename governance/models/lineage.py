"""Which tables are built from which, and who reads them. Only names are stored, and none depends on a contract."""

from django.db import models

from governance.models.usage import Batch, Reader, Source


class EdgeSet(models.Model):
    """A build's edges and columns. They are stored once, since a job makes the same ones in every run."""

    digest = models.CharField(max_length=64, primary_key=True)
    document = models.TextField()  # JSON, with the edges as engine.usage.edges writes them

    def __str__(self) -> str:
        return self.digest


class TableBuild(models.Model):
    """What one run wrote to a table. One that was replaced is kept, in case the later one is taken back."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="builds", db_index=False)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, blank=True, related_name="builds")
    project = models.CharField(max_length=255, blank=True)  # set where it is a dbt manifest's word, and no run
    database = models.TextField(blank=True)
    schema = models.TextField(blank=True)
    name = models.CharField(max_length=255)
    job = models.TextField(blank=True)
    at = models.DateTimeField()
    since = models.DateTimeField()  # the batch's first run of the same statement
    replaces = models.BooleanField()
    is_view = models.BooleanField()
    edge_set = models.ForeignKey(EdgeSet, models.PROTECT, related_name="builds")
    reader = models.ForeignKey(Reader, models.PROTECT, null=True, blank=True, related_name="+")
    teams = models.TextField(blank=True)  # as in DerivedRead, for `reader`
    is_current = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["source", "is_current", "name"])]

    def __str__(self) -> str:
        return self.name


class SourceLineage(models.Model):
    """The builds that hold now, with the views of the source's catalog. It is written from those two."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="lineage")
    document = models.TextField()
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"The lineage of {self.source}"


class DerivedRead(models.Model):
    """One reader's reads, in one batch, of a column of a view, or of a table that may be derived."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="derived_reads")
    reader = models.ForeignKey(Reader, models.PROTECT, related_name="derived_reads")
    database = models.TextField(blank=True)
    schema = models.TextField(blank=True)
    name = models.CharField(max_length=255)
    column = models.CharField(max_length=255, blank=True)  # `*` for every column, and empty for only the rows
    evidence = models.CharField(max_length=10)
    last_at = models.DateTimeField()
    longest_gap = models.PositiveIntegerField()  # in days, between two of these reads or those before
    # The ids of the teams for whose contracts its sender may report it, as services.lineage.scopes writes them.
    teams = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["name", "column", "reader"])]

    def __str__(self) -> str:
        return f"{self.reader} reads {self.name}"
