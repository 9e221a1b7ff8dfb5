"""The usage table's rows."""

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.response import Response

from governance.api.bodies import asked
from governance.engine.deprecations.statuses import Status
from governance.engine.usage.tag_words import PlaceKind
from governance.models import DailyRead, Deprecation
from governance.services.deprecations import usage_table

STATUSES = [each.value for each in Status]


class ReadPlaceSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text=", ".join(PlaceKind))
    name = serializers.CharField()
    description = serializers.CharField(source="label")
    through = serializers.CharField(help_text="A view or a function. Empty for a direct read, and ? if it is unknown.")
    line = serializers.IntegerField(allow_null=True, help_text="In a file.")
    evidence = serializers.CharField()
    last_seen_at = serializers.DateTimeField(source="last_at")


class UsageRowSerializer(serializers.Serializer):
    deprecation = serializers.IntegerField(source="deprecation.pk")
    contract = serializers.CharField(source="deprecation.contract.slug")
    field = serializers.CharField(source="deprecation.field")
    consumer = serializers.CharField(source="party.consumer.slug", allow_null=True, help_text="Null if unregistered.")
    team = serializers.CharField(source="party.consumer.team.slug", allow_null=True)
    reader = serializers.CharField(allow_null=True, help_text="The login that it last read as.")
    status = serializers.ChoiceField(STATUSES, source="party.status")
    reads = serializers.IntegerField(help_text="In the last 30 days.")
    last_read_at = serializers.DateTimeField(source="party.last_read_at", allow_null=True)
    evidence = serializers.ChoiceField(DailyRead.Evidence.values, allow_null=True, help_text="Of the last read.")
    subscribed = serializers.BooleanField(source="party.subscribed")
    quiet_days = serializers.IntegerField(source="party.window.days")
    told = serializers.BooleanField(help_text="A notice has reached it, or it has replied.")
    places = ReadPlaceSerializer(source="places.places", many=True, help_text="Where it reads the field.")
    feeds = serializers.CharField(source="party.feeds", help_text="What keeps it active, whatever it has answered.")


class UsageQuery(serializers.Serializer):
    status = serializers.ChoiceField(STATUSES, required=False)


def page_of_usage(view: GenericAPIView, chosen: QuerySet[Deprecation]) -> Response:
    status = asked(UsageQuery, view.request).get("status")
    found = [(outline, place) for outline, place in usage_table.listed(chosen) if status in (None, place.status)]
    _, entries = usage_table.in_full(view.paginate_queryset(found) or [])
    rows = usage_table.counted(entries)
    return view.get_paginated_response(UsageRowSerializer(rows, many=True).data)
