"""Contracts, the majors that they serve, and their versions."""

from functools import lru_cache

from django.db import models
from django.db.models import Q
from django.utils import timezone

from governance.engine import contract as engine
from governance.engine import formats
from governance.engine.policy import RemoveWhen
from governance.models.people import Team, User


@lru_cache(maxsize=128)
def parse(document: str) -> engine.Contract:
    """Read a stored document. Contracts are immutable, so requests can share them."""
    return formats.load(document, format="odcs")


class Contract(models.Model):
    class Managed(models.TextChoices):
        BROWSER = "browser", "In the browser"
        GIT = "git", "In git"

    slug = models.SlugField(max_length=100, unique=True)
    name = models.TextField()
    description = models.TextField(blank=True)
    team = models.ForeignKey(Team, models.PROTECT, related_name="contracts")
    owner = models.ForeignKey(User, models.PROTECT, related_name="owned_contracts")
    managed_in = models.CharField(max_length=10, choices=Managed, default=Managed.GIT)
    latest = models.OneToOneField("Version", models.PROTECT, null=True, related_name="+")  # null only while registering
    created_at = models.DateTimeField(default=timezone.now)
    archived_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return f"/contracts/{self.slug}/"

    @property
    def in_git(self) -> bool:
        return self.managed_in == self.Managed.GIT


class Track(models.Model):
    """One served major version of a contract: what subscriptions, usage and deprecations belong to.

    An in-place major renumbers its track, which carries all of those forward. A side-by-side major opens another.
    """

    contract = models.ForeignKey(Contract, models.PROTECT, related_name="tracks")
    major = models.PositiveIntegerField()
    head = models.OneToOneField("Version", models.PROTECT, null=True, related_name="+")  # null only while opening
    remove_when = models.CharField(max_length=10, default=RemoveWhen.BOTH.value)  # the head's, so lists parse nothing
    retired_at = models.DateTimeField(null=True, blank=True)
    revision = models.PositiveBigIntegerField(default=0)  # the contract's, when this track last changed for scans
    looked_for = models.JSONField(default=dict)  # see engine/usage/looked_for.py

    class Meta:
        ordering = ["contract_id", "major"]
        constraints = [models.UniqueConstraint(fields=["contract", "major"], name="one_track_per_major")]

    def __str__(self) -> str:
        return f"{self.contract} v{self.major}"

    @property
    def current(self) -> "Version":
        assert self.head is not None
        return self.head


class Version(models.Model):
    """A published document. It never changes."""

    contract = models.ForeignKey(Contract, models.PROTECT, related_name="versions")
    track = models.ForeignKey(Track, models.PROTECT, related_name="versions")
    major = models.PositiveIntegerField()
    minor = models.PositiveIntegerField()
    patch = models.PositiveIntegerField()
    document = models.TextField()  # ODCS
    source = models.TextField(blank=True)  # the text as submitted, where that was another format
    source_format = models.CharField(max_length=20, default="odcs")
    grade = models.CharField(max_length=10, blank=True)  # against the version before; empty for the first
    changes = models.JSONField(default=list)
    published_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-major", "-minor", "-patch"]
        constraints = [
            models.UniqueConstraint(fields=["contract", "major", "minor", "patch"], name="one_document_per_version")
        ]

    def __str__(self) -> str:
        return self.number

    def get_absolute_url(self) -> str:
        return f"{self.contract.get_absolute_url()}versions/{self.number}/"

    @property
    def semver(self) -> engine.Semver:
        return engine.Semver(self.major, self.minor, self.patch)

    @property
    def number(self) -> str:
        return str(self.semver)

    @property
    def parsed(self) -> engine.Contract:
        return parse(self.document)


class FieldEntry(models.Model):
    """A field that a track has or once had, so that search and usage need not parse documents."""

    track = models.ForeignKey(Track, models.PROTECT, related_name="entries")
    path = models.TextField()
    name = models.TextField()
    type = models.TextField(blank=True)
    meaning = models.TextField(blank=True)  # business name and description
    folded = models.TextField()  # the path and the meaning, case-folded: a search need not fold each row
    removed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["track", "path"], name="one_entry_per_field"),
            models.CheckConstraint(condition=~Q(path=""), name="entry_has_a_path"),
        ]

    def __str__(self) -> str:
        return self.path
