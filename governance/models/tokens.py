"""API tokens. Only a digest is stored, so a copy of the database signs nobody in."""

from hashlib import sha256

from django.db import models
from django.utils import timezone

from governance.models.people import User


def digest_of(secret: str) -> str:
    """A fast hash is enough: the secrets are long and random, unlike passwords."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class Scope(models.TextChoices):
    READ = "read", "Read everything"
    CHECK = "check", "Check changes against the gate"
    PUBLISH = "publish", "Check, register and publish contracts"
    USAGE = "usage", "Send usage and lineage"
    RUNS = "runs", "Report validation runs"
    SCHEMAS = "schemas", "Register schemas through the registry gateway"
    WRITE = "write", "Do everything that its owner can"


class Token(models.Model):
    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=4)  # the secret's last characters, to tell tokens apart
    scopes = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    def allows(self, scope: str) -> bool:
        """Every token can read, since each job starts from a contract; `publish` includes `check` and `schemas`."""
        if scope == Scope.READ or Scope.WRITE in self.scopes:
            return True
        return scope in self.scopes or (scope in (Scope.CHECK, Scope.SCHEMAS) and Scope.PUBLISH in self.scopes)
