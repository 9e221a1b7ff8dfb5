"""Reading the audit trail."""

from typing import Any

import django_filters as filters
from django import forms
from django.core.validators import MaxValueValidator
from django.db.models import QuerySet

from governance.models import Event
from governance.models.compiled import compiled
from governance.services.text_search import Query


def events(**about: Any) -> QuerySet[Event]:
    """Newest first, with all that a feed links to: `events(contract=orders)[:20]`."""
    return Event.objects.filter(**about).select_related("team", "contract", "consumer")


@compiled
def lately() -> QuerySet[Event]:
    """The last few things that happened to any contract."""
    return events().exclude(contract=None)[:5]


class IdFilter(filters.NumberFilter):
    field_class = forms.IntegerField

    def get_max_validator(self) -> MaxValueValidator:
        return MaxValueValidator(2**63 - 1)


class EventFilter(filters.FilterSet):
    """The same filters for the page and the API."""

    q = filters.CharFilter(method="search", max_length=200, label="Words in the summary, reason or actor's name")
    action = filters.CharFilter(lookup_expr="startswith", max_length=50, label="Its start, such as `deprecation`")
    team = filters.CharFilter("team__slug")
    contract = filters.CharFilter("contract__slug")
    consumer = filters.CharFilter("consumer__slug")
    proposal = IdFilter("proposal_id", min_value=1)
    deprecation = IdFilter("deprecation_id", min_value=1)
    actor = filters.CharFilter("actor__email", lookup_expr="iexact", label="An email address")
    since = filters.DateFilter("at", lookup_expr="date__gte")
    until = filters.DateFilter("at", lookup_expr="date__lte")

    def search(self, found: QuerySet[Event], name: str, words: str) -> QuerySet[Event]:
        return found.filter(Query(words).every_word("summary", "reason", "actor_name"))
