"""Notices, the channels that carry them, and each message that was or must be sent."""

from uuid import uuid4

from django.db import models
from django.db.models import Q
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
    name = models.CharField(max_length=100, blank=True)  # what the team calls it, such as #data-alerts
    target = models.TextField()  # safe to show: an email address, or only the host of a secret URL
    sealed = models.TextField(blank=True)  # the encrypted notices.vault.Credentials
    quiet = models.JSONField(default=list)  # those of notices.kinds.OPTIONAL that it is not sent
    failing_since = models.DateTimeField(null=True, blank=True)  # cleared by the next message that it accepts
    created_at = models.DateTimeField(default=timezone.now)
    archived_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} channel of {self.team}"

    @property
    def label(self) -> str:
        return self.name or self.target


class Notice(models.Model):
    """Something that people must be told, written in the same transaction as its cause."""

    key = models.CharField(max_length=200, unique=True)
    kind = models.CharField(max_length=30)  # a notices.kinds.Kind
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="notices")
    consumer = models.ForeignKey(Consumer, models.PROTECT, null=True, blank=True, related_name="notices")
    contract = models.ForeignKey(Contract, models.PROTECT, null=True, blank=True, related_name="notices")
    deprecation = models.ForeignKey(Deprecation, models.PROTECT, null=True, blank=True, related_name="notices")
    revision = models.PositiveIntegerField(null=True, blank=True)  # the deprecation's, when this was written
    subject = models.TextField()
    message = models.JSONField()  # a notices.message.Message
    dedup_key = models.CharField(max_length=255, blank=True)  # joins an incident's recovery to its opening
    created_at = models.DateTimeField(default=timezone.now)
    routed_at = models.DateTimeField(null=True, blank=True)  # when its deliveries were written
    sent_at = models.DateTimeField(null=True, blank=True)  # when a channel first accepted it
    read_at = models.DateTimeField(null=True, blank=True)  # when someone first opened it in the inbox
    overtaken_at = models.DateTimeField(null=True, blank=True)  # when it was held back as no longer true

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["id"], condition=Q(routed_at=None), name="notices_to_route")]

    def __str__(self) -> str:
        return self.subject

    def get_absolute_url(self) -> str:
        return f"/inbox/{self.pk}/"


class Addressee(models.Model):
    """A person whom a notice names. An address in lower case, since they need not have an account."""

    notice = models.ForeignKey(Notice, models.PROTECT, related_name="addressees")
    address = models.EmailField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["address", "notice"], name="named_once_per_notice")]

    def __str__(self) -> str:
        return self.address


class Delivery(models.Model):
    """One message to one destination. It carries every notice that was due there at once.

    Notices may join it until its first attempt. From then on it is fixed, so a repeat is the same message.
    """

    class Kind(models.TextChoices):
        EMAIL = "email"
        SLACK = "slack"
        SLACK_DIRECT = "slack_direct", "Slack, direct"
        WEBHOOK = "webhook"
        PAGERDUTY = "pagerduty", "PagerDuty"
        NOWHERE = "nowhere"  # there was nobody to send it to

    class State(models.TextChoices):
        PENDING = "pending", "Waiting"
        SENT = "sent"
        CAPTURED = "captured", "Captured by the demo"
        FAILED = "failed"
        SKIPPED = "skipped"  # its notices go, or went, another way, or are no longer true

    uid = models.UUIDField(default=uuid4, unique=True)  # in the Message-ID and the webhook-id
    notices = models.ManyToManyField(Notice, related_name="deliveries")
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="deliveries")
    channel = models.ForeignKey(Channel, models.PROTECT, null=True, blank=True, related_name="deliveries")
    kind = models.CharField(max_length=12, choices=Kind)
    address = models.EmailField(blank=True)  # a named person, where there is no channel
    destination = models.CharField(max_length=280)  # deliveries that share it leave one at a time, in order
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    attempts = models.PositiveIntegerField(default=0)  # only grows, so it also tells whose lease is the live one
    failures = models.PositiveIntegerField(default=0)  # since it was written, or retried by a person
    due_at = models.DateTimeField(default=timezone.now)  # the next attempt; during one, the end of its lease
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)
    alarmed_at = models.DateTimeField(null=True, blank=True)  # set while its trouble needs a person's attention
    dismissed_for = models.ManyToManyField(Team, related_name="+")  # the teams that are no longer shown the alarm

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["destination", "id"], condition=Q(state="pending"), name="deliveries_waiting"),
            models.Index(fields=["due_at", "id"], condition=Q(state="pending"), name="deliveries_due"),
            models.Index(fields=["destination", "finished_at"], name="deliveries_by_destination"),
            models.Index(fields=["team"], condition=Q(alarmed_at__isnull=False), name="deliveries_in_trouble"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(state="pending", finished_at=None) | (~Q(state="pending") & Q(finished_at__isnull=False)),
                name="finished_delivery_has_a_time",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} delivery {self.pk}"

    def get_absolute_url(self) -> str:
        return f"/deliveries/{self.pk}/"

    @property
    def recipient(self) -> str:
        return self.channel.target if self.channel else self.address

    @property
    def recipient_label(self) -> str:
        return self.channel.label if self.channel else self.address

    @property
    def can_retry(self) -> bool:
        return self.state == self.State.FAILED or (self.state == self.State.PENDING and self.failures > 0)


class InboxItem(models.Model):
    notice = models.ForeignKey(Notice, models.PROTECT, related_name="inbox_items")
    user = models.ForeignKey(User, models.PROTECT, related_name="inbox")
    read_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["user", "notice"], name="one_inbox_item_per_notice")]

    def __str__(self) -> str:
        return str(self.notice)


class Heartbeat(models.Model):
    """When a periodic job last ran, and how that went."""

    name = models.CharField(max_length=30, unique=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    succeeded_at = models.DateTimeField(null=True, blank=True)
    failed_steps = models.JSONField(default=list)
    wanted = models.BooleanField(default=False)  # someone asked for a run ahead of the schedule

    def __str__(self) -> str:
        return self.name
