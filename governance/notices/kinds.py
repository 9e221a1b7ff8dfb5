"""The kinds of notice. Their values are stored, and sent to webhooks."""

from enum import StrEnum


class Kind(StrEnum):
    # To a consumer, about a deprecation.
    ANNOUNCEMENT = "announcement"
    ESCALATION = "escalation"
    FINAL = "final"
    RELAPSE = "relapse"
    EXTENDED = "extended"
    SHORTENED = "shortened"
    CANCELLED = "cancelled"
    OVERRIDDEN = "overridden"
    DECLINED = "declined"
    # To the owning team, about a deprecation.
    REMAINING = "remaining"
    SUNSET = "sunset"
    READY = "ready"
    NO_LONGER_READY = "no_longer_ready"
    SOURCE_SILENT = "source_silent"
    MORE_TIME = "more_time"
    CLAIM_WITHDRAWN = "claim_withdrawn"
    # About a proposal or a version.
    REVIEW_REQUESTED = "review_requested"
    VOTE_REQUESTED = "vote_requested"
    OBJECTION = "objection"
    ANSWERED = "answered"
    CONFLICT = "conflict"
    PROPOSAL_NEWS = "proposal_news"
    PUBLISHED = "published"
    # About running the place.
    INCIDENT_OPENED = "incident_opened"
    INCIDENT_RECOVERED = "incident_recovered"
    DELIVERY_FAILED = "delivery_failed"
    CONNECTION_TROUBLE = "connection_trouble"
    SHARED_TABLES = "shared_tables"
    OWNER_LEFT = "owner_left"
    ACCOUNT_REQUESTED = "account_requested"
    LOST_READS = "lost_reads"
    DIGEST = "digest"
    TEST = "test"


OPTIONAL = {
    Kind.PUBLISHED: "A new version changed something that a consumer uses",
    Kind.PROPOSAL_NEWS: "A proposal moved on, or was closed",
    Kind.ANSWERED: "An owner answered an objection",
}
"""All that a person or a channel may turn off, with its label. None of it waits for an answer or starts a clock."""

STAGES = frozenset({Kind.ANNOUNCEMENT, Kind.ESCALATION, Kind.FINAL})
"""A consumer counts as told once one of these has reached it."""

DOWNSTREAM = ":downstream"
"""Ends the key of a notice about what is derived from a field. It never stands in for one about the field."""
