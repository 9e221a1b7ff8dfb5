"""What consumers have said on proposals that still waits for the owner's answer."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from governance.models import Comment, Proposal


def unanswered() -> QuerySet[Comment]:
    """Objections and requests for time. One lapses when its consumer acknowledges, and outlasts any edit."""
    acknowledged_since = Comment.objects.filter(
        proposal=OuterRef("proposal"),
        consumer=OuterRef("consumer"),
        kind=Comment.Kind.ACKNOWLEDGE,
        id__gt=OuterRef("id"),
    )
    asking = Comment.objects.filter(kind__in=[Comment.Kind.OBJECT, Comment.Kind.MORE_TIME], answer="")
    no_longer_needed = Q(kind=Comment.Kind.MORE_TIME, consumer__archived_at__isnull=False)
    return asking.filter(~Exists(acknowledged_since)).exclude(no_longer_needed)


def blocking(proposal: Proposal) -> list[Comment]:
    """The objections that must be answered before it is published."""
    return list(unanswered().filter(proposal=proposal, kind=Comment.Kind.OBJECT).select_related("consumer"))
