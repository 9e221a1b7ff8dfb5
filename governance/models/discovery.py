"""Every table and view of a source, with or without a contract, and the logins that use it."""

from django.db import models

from governance.models.usage import Source


class TableTraffic(models.Model):
    """One login's reads of one name, or its writes. The name is in lower case, and as whole as its statements show."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="table_traffic")
    database = models.TextField(blank=True)
    schema = models.TextField(blank=True)
    name = models.TextField()
    login = models.TextField()
    access = models.CharField(max_length=10)
    spells = models.TextField()  # JSON: a list of engine.usage.discovery.spells.Spell, which the next two sum up
    statements = models.PositiveBigIntegerField()
    last_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.login}: {self.access} {self.name}"


class DiscoveredTable(models.Model):
    """A row of Discovery, written from the source's catalog and traffic. Whether it has a contract is computed."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="discovered")
    database = models.TextField(blank=True)
    schema = models.TextField(blank=True)
    name = models.TextField()
    kind = models.CharField(max_length=30)
    label = models.TextField()
    is_listed = models.BooleanField()  # by a connection, so its name is spelled as the system spells it
    readers = models.TextField()  # JSON: a list of engine.usage.discovery.tables.Login, with times in epoch seconds
    writers = models.TextField()
    reader_count = models.PositiveIntegerField()
    reads = models.PositiveBigIntegerField()
    is_shared = models.BooleanField()
    was_shared = models.BooleanField()  # now or earlier, so that the administrators hear of it once
    words = models.TextField()  # its label and logins, folded for a search

    class Meta:
        ordering = ["-reader_count", "-is_shared", "-reads", "label", "id"]

    def __str__(self) -> str:
        return self.label
