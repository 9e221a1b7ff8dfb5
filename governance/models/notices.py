"""Notices, the channels that carry them, and each message that was or must be sent."""

from django.db import models
from django.utils import timezone

from governance.models.consumers import Consumer
from governance.models.contracts import Contract
from governance.models.deprecations import Deprecation
from governance.models.people import Team, User


class Channel(models.Model):
    class Kind(models.TextChoices):
        EMAIL = "email"
        SLACK = "slack"
        WEBHOOK = "webhook"
        PAGERDUTY = "pagerduty", "PagerDuty"

    team = models.ForeignKey(Team, models.PROTECT, related_name="channels")
    kind = models.CharField(max_length=10, choices=Kind)
    target = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    archived_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} channel of {self.team}"


class Notice(models.Model):
    """Something that people must be told, written in the same transaction as its cause."""

    key = models.CharField(max_length=200, unique=True)
    kind = models.CharField(max_length=30)  # a notices.kinds.Kind
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="notices")
    consumer = models.ForeignKey(Consumer, models.PROTECT, null=True, blank=True, related_name="notices")
    contract = models.ForeignKey(Contract, models.PROTECT, null=True, blank=True, related_name="notices")
    deprecation = models.ForeignKey(Deprecation, models.PROTECT, null=True, blank=True, related_name="notices")
    subject = models.TextField()
    message = models.JSONField()  # a notices.message.Message
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True, blank=True)  # when a channel first accepted it
    read_at = models.DateTimeField(null=True, blank=True)  # when someone first opened it in the inbox

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.subject


class Delivery(models.Model):
    """One message to one destination. It carries every notice that was due there at once."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    notices = models.ManyToManyField(Notice, related_name="deliveries")
    channel = models.ForeignKey(Channel, models.PROTECT, null=True, blank=True, related_name="deliveries")
    kind = models.CharField(max_length=10)  # the transport
    address = models.EmailField(blank=True)  # a named person, where there is no channel
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.kind} delivery {self.pk}"


class InboxItem(models.Model):
    notice = models.ForeignKey(Notice, models.PROTECT, related_name="inbox_items")
    user = models.ForeignKey(User, models.PROTECT, related_name="inbox")
    read_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["user", "notice"], name="one_inbox_item_per_notice")]

    def __str__(self) -> str:
        return str(self.notice)
