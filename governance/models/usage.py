"""Who read what and, kept apart, the spans of time for which logs are complete."""

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from governance.models.consumers import Consumer
from governance.models.contracts import Contract, Track
from governance.models.people import Team, User


class Source(models.Model):
    """A named origin of usage, such as one database's logs."""

    name = models.CharField(max_length=100, unique=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="sources")
    trusted = models.BooleanField(default=False)  # an administrator lets its team report on every team's contracts
    keeps_queries = models.BooleanField(default=False, db_default=False)  # those that read a deprecated field
    created_at = models.DateTimeField(default=timezone.now)
    last_received_at = models.DateTimeField(null=True, blank=True)
    former_names = models.JSONField(default=list)  # batches sent under one of them still arrive here
    scanned = models.BooleanField(default=False)  # one of its batches is
    platform = models.CharField(max_length=20, blank=True)  # as its logs show it
    servers = models.JSONField(default=dict)  # [name, gone] by number: the database servers that its logs come from

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/sources/{self.pk}/"


class Batch(models.Model):
    """One import. Sending its key again replaces its rows, and no other batch's."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="batches")
    key = models.CharField(max_length=200)
    covers_from = models.DateTimeField(null=True, blank=True)
    covers_to = models.DateTimeField(null=True, blank=True)
    label = models.CharField(max_length=200, blank=True)  # what it came from, such as the names of the logs
    vouches = models.JSONField(default=list)  # what it covers, as services/usage/coverage.py writes it
    scanned = models.BooleanField(default=False)  # Forewarn read logs for it. Otherwise it is its sender's word
    platform = models.CharField(max_length=20, blank=True)
    server = models.PositiveIntegerField(default=0)  # which of the source's; 0 stands for all
    marks = models.TextField(blank=True)  # a written engine.usage.marks.Marks on each line, one for each log
    first_at = models.DateTimeField(null=True, blank=True)  # of its logs' statements
    last_at = models.DateTimeField(null=True, blank=True)
    upload = models.ForeignKey("Upload", models.SET_NULL, null=True, blank=True, related_name="batches")
    rows = models.PositiveIntegerField(default=0)
    sent_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    received_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["source", "-received_at"])]
        constraints = [
            models.UniqueConstraint(fields=["source", "key"], name="one_batch_per_key"),
            models.CheckConstraint(
                condition=Q(covers_from=None, covers_to=None) | Q(covers_from__lte=F("covers_to")),
                name="span_runs_forward",
            ),
        ]

    def __str__(self) -> str:
        return self.key


class Binding(models.Model):
    """A source that must have complete logs before a contract's silence means anything."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="bindings")
    contract = models.ForeignKey(Contract, models.PROTECT, related_name="bindings")
    parts = models.JSONField(default=list)  # what its batches cover, by server and revision of the contract
    spans = models.JSONField(default=list)  # [from, to] in epoch seconds: what those come to, for any revision
    settled = models.JSONField(default=list)  # those of its parts whose batches were pruned for their age
    unbound_at = models.DateTimeField(null=True, blank=True)
    unbound_reason = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["contract", "source"], name="one_binding_per_source"),
            models.CheckConstraint(condition=Q(unbound_at=None) | ~Q(unbound_reason=""), name="unbinding_has_a_reason"),
        ]

    def __str__(self) -> str:
        return f"{self.source} for {self.contract}"


class Reader(models.Model):
    """Whoever ran a query, as a log knows them."""

    fingerprint = models.CharField(max_length=64, unique=True)  # of the three names, which may be too long to index
    login = models.CharField(max_length=255, db_index=True)
    application = models.CharField(max_length=255, blank=True)
    tags = models.JSONField(default=list)
    consumers = models.ManyToManyField(Consumer, related_name="readers")  # follows from identities; none if unclaimed
    # Its login belongs to nobody, and its consumers claimed its tag or application name under other logins only.
    stray = models.BooleanField(default=False, db_default=False)
    # Its reads up to `kept_at` keep a quiet window of `kept_days`, whatever has since become of its consumers.
    kept_at = models.DateTimeField(null=True, blank=True)
    kept_days = models.PositiveSmallIntegerField(default=0, db_default=0)

    def __str__(self) -> str:
        return self.login


class FieldUse(models.Model):
    """One reader's use of one field: a summary of its daily reads, so that no verdict has to scan them.

    Here and in DailyRead, the database does not check foreign keys: it does so row by row, which slows an upload.
    """

    track = models.ForeignKey(Track, models.PROTECT, related_name="uses", db_index=False, db_constraint=False)
    field = models.TextField()
    column = models.TextField()  # the table and top-level field that `field` lies in
    reader = models.ForeignKey(Reader, models.PROTECT, related_name="uses", db_constraint=False)
    last_read_at = models.DateTimeField()
    last_named_at = models.DateTimeField(null=True, blank=True)
    last_evidence = models.CharField(max_length=10)
    first_day = models.DateField()
    days = models.BinaryField()  # little-endian; bit n is set if there was a read n days after `first_day`

    class Meta:
        indexes = [models.Index(fields=["track", "column"])]
        constraints = [models.UniqueConstraint(fields=["track", "field", "reader"], name="one_use_per_reader")]

    def __str__(self) -> str:
        return f"{self.reader} reads {self.field}"


class DailyRead(models.Model):
    class Evidence(models.TextChoices):
        NAMED = "named"
        STAR = "star"
        POSSIBLE = "possible"

    use = models.ForeignKey(FieldUse, models.CASCADE, related_name="reads", db_index=False, db_constraint=False)
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="reads", db_constraint=False)
    day = models.DateField(db_index=True)  # in UTC
    evidence = models.CharField(max_length=10, choices=Evidence)
    count = models.PositiveBigIntegerField()  # less those that another of the source's logs had already shown
    times = models.TextField(blank=True, db_default="")  # engine.usage.times: all that this batch showed
    via = models.TextField(blank=True, db_default="")  # engine.usage.via: the views that the reads came through
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["use", "day", "evidence", "batch"], name="one_count_per_day")]

    def __str__(self) -> str:
        return f"{self.count} on {self.day}"


class Sighting(models.Model):
    """A reader that a batch's logs show, without showing what it read."""

    class Kind(models.TextChoices):
        UNCLEAR = "unclear"  # it ran statements whose tables cannot be told
        REPLICATION = "replication"  # it reads whole rows, and logs no query

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="sightings", db_index=False)
    reader = models.ForeignKey(Reader, models.PROTECT, related_name="sightings")
    kind = models.CharField(max_length=12, choices=Kind)
    database = models.CharField(max_length=255, blank=True)  # in lower case, where the log shows it
    count = models.PositiveBigIntegerField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "reader", "kind", "database"], name="one_sighting")]

    def __str__(self) -> str:
        return f"{self.reader}: {self.kind}"


class DatabaseName(models.Model):
    """Another name that a contract's database has in logs, such as a replica's."""

    contract = models.ForeignKey(Contract, models.PROTECT, related_name="database_names")
    name = models.CharField(max_length=255)  # in lower case

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["contract", "name"], name="database_named_once")]

    def __str__(self) -> str:
        return self.name


class IgnoredLogin(models.Model):
    """An unregistered login whose reads of one contract its owner has decided not to wait for."""

    contract = models.ForeignKey(Contract, models.PROTECT, related_name="ignored_logins")
    login = models.CharField(max_length=255)  # in lower case
    reason = models.TextField()
    ignored_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["login"]
        constraints = [
            models.UniqueConstraint(fields=["contract", "login"], name="login_ignored_once"),
            models.CheckConstraint(condition=~Q(reason=""), name="ignoring_has_a_reason"),
        ]

    def __str__(self) -> str:
        return self.login


class CatalogEntry(models.Model):
    """What a scan looks for in one track's head, so that the catalog is served without parsing a document."""

    track = models.OneToOneField(Track, models.CASCADE, primary_key=True, related_name="catalog_entry")
    tables = models.TextField(blank=True)  # the items of a JSON list
    dialect = models.CharField(max_length=20, blank=True)
    homes = models.TextField(default="[]")  # JSON: the platforms and databases whose logs can cover it
    renames = models.JSONField(default=list)  # [revision, old path, new path], for a scan that a publish overtook
    checksum = models.BigIntegerField()

    def __str__(self) -> str:
        return str(self.track)


class Upload(models.Model):
    """Logs that wait in the spool for a worker, and afterwards what came of them."""

    class State(models.TextChoices):
        WAITING = "waiting"
        READING = "reading"
        DONE = "done"
        FAILED = "failed"
        TAKEN_BACK = "taken_back", "Taken back"

    UNFINISHED = (State.WAITING, State.READING)

    source = models.CharField(max_length=100)  # a name, since a failed upload creates no source
    files = models.JSONField(default=list)  # their names
    spool = models.CharField(max_length=32, unique=True)
    options = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    percent = models.PositiveSmallIntegerField(default=0)
    summary = models.JSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    sent_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return ", ".join(self.files)

    def get_absolute_url(self) -> str:
        return f"/sources/uploads/{self.pk}/"

    @property
    def is_finished(self) -> bool:
        return self.state not in self.UNFINISHED
