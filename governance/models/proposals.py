"""Proposed changes and their discussion."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from governance.engine import contract as engine
from governance.models.consumers import Consumer
from governance.models.contracts import Contract, Version, parse
from governance.models.people import User


class Proposal(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        IN_REVIEW = "in_review", "In review"
        APPROVED = "approved"
        PUBLISHED = "published"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"

    class Rollout(models.TextChoices):
        IN_PLACE = "in_place", "In place"
        SIDE_BY_SIDE = "side_by_side", "Side by side"

    OPEN = (State.DRAFT, State.IN_REVIEW, State.APPROVED)

    contract = models.ForeignKey(Contract, models.PROTECT, related_name="proposals")
    base = models.ForeignKey(Version, models.PROTECT, related_name="+")
    document = models.TextField()
    title = models.CharField(max_length=200)
    rationale = models.TextField(blank=True)
    guide = models.TextField(blank=True)  # the migration guide of the deprecations that it starts
    rollout = models.CharField(max_length=12, choices=Rollout, default=Rollout.IN_PLACE)
    notice_days = models.PositiveIntegerField(null=True, blank=True)  # where longer than the policy's
    raised = models.JSONField(default=list)  # keys of changes that the author calls breaking
    reference = models.CharField(max_length=300, blank=True)  # the pull request that it follows
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    grade = models.CharField(max_length=10)
    change_keys = models.JSONField(default=list)  # the set of changes that an approval binds to
    replacements = models.JSONField(default=dict)  # old path -> new paths; it outlives the rename's first step
    conflicts = models.JSONField(default=list)  # places where a newer version clashes with it
    revision = models.PositiveIntegerField(default=1)  # counts changes to the set of changes
    author = models.ForeignKey(User, models.PROTECT, related_name="proposals")
    editors = models.ManyToManyField(User, related_name="+")  # everyone who shaped its changes
    approved_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    approved_at = models.DateTimeField(null=True, blank=True)
    self_approved = models.BooleanField(default=False)
    published_as = models.ForeignKey(Version, models.PROTECT, null=True, blank=True, related_name="proposals")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state"])]
        constraints = [
            models.CheckConstraint(
                condition=~Q(state="approved") | Q(approved_by__isnull=False), name="approval_names_its_approver"
            ),
            models.CheckConstraint(
                condition=~Q(state="published") | Q(published_as__isnull=False), name="published_names_its_version"
            ),
            models.UniqueConstraint(
                fields=["contract", "reference"],
                condition=~Q(reference="") & Q(state__in=["draft", "in_review", "approved"]),
                name="one_open_proposal_per_pull_request",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/proposals/{self.pk}/"

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def side_by_side(self) -> bool:
        return self.rollout == self.Rollout.SIDE_BY_SIDE

    @property
    def parsed(self) -> engine.Contract:
        return parse(self.document)


class Comment(models.Model):
    """A remark on a proposal, a review of it, or a consumer's vote."""

    class Kind(models.TextChoices):
        COMMENT = "comment", "commented"
        APPROVAL = "approval", "approved"
        REJECTION = "rejection", "rejected"
        ACKNOWLEDGE = "acknowledge", "acknowledged"
        OBJECT = "object", "objected"
        MORE_TIME = "more_time", "asked for more time"

    VOTES = (Kind.ACKNOWLEDGE, Kind.OBJECT, Kind.MORE_TIME)

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="comments")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.COMMENT)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    consumer = models.ForeignKey(Consumer, models.PROTECT, null=True, blank=True, related_name="votes")
    revision = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    answer = models.TextField(blank=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    answered_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=~Q(kind__in=["acknowledge", "object", "more_time"]) | Q(consumer__isnull=False),
                name="vote_names_its_consumer",
            )
        ]

    def __str__(self) -> str:
        return f"{self.author} {self.get_kind_display()}"
