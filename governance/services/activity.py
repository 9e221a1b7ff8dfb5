"""Reading the audit trail."""

from typing import Any

from django.db.models import QuerySet

from governance.models import Event


def events(**about: Any) -> QuerySet[Event]:
    """Newest first, with all that a feed links to: `events(contract=orders)[:20]`."""
    linked = Event.objects.filter(**about).select_related("team", "contract", "consumer", "proposal", "deprecation")
    return linked.defer("proposal__document")
