"""Sending reads, and reading the usage table across every open deprecation."""

from datetime import datetime
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.deprecations import DeprecationFilter
from governance.api.usage_table import UsageQuery, UsageRowSerializer, page_of_usage
from governance.engine.limits import MAX_PATH_LENGTH, MAX_SLUG_LENGTH
from governance.models import DailyRead, Deprecation, Scope
from governance.services import standings, usage
from governance.services.readers import Names

MAX_READS = 200_000
MAX_COUNT = 10**12


class Moment(serializers.DateTimeField):
    """Takes the usual spelling by a short cut, as a batch holds very many."""

    def to_internal_value(self, value: Any) -> datetime:
        try:
            parsed = datetime.fromisoformat(value)
        except (TypeError, ValueError):
            return super().to_internal_value(value)
        return parsed if parsed.tzinfo and 1 < parsed.year < 9999 else super().to_internal_value(value)


class Name(serializers.CharField):
    """A CharField without the checks that the parser has already made on the whole body."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        if isinstance(data, str) and 0 < len(data) <= (self.max_length or 0) and data == data.strip():
            return data
        return super().run_validation(data)


class ReadSerializer(serializers.Serializer):
    contract = Name(max_length=MAX_SLUG_LENGTH)
    field = Name(max_length=MAX_PATH_LENGTH, help_text="A path, or * for every field.")
    reader = Name(max_length=255, help_text="A login, or a consumer's slug.")
    at = Moment(help_text="When the last of these reads happened.")
    count = serializers.IntegerField(min_value=0, max_value=MAX_COUNT, required=False, help_text="1 by default.")
    evidence = serializers.ChoiceField(DailyRead.Evidence.values, required=False, help_text="named by default.")
    first_at = Moment(required=False)
    application = Name(max_length=255, required=False, allow_blank=True)
    tags = serializers.ListField(child=Name(max_length=255), max_length=20, required=False)
    major = fields.major(help_text="Without it, the read counts for every served major that has the field.")

    def validate(self, attrs: dict[str, Any]) -> usage.Read:
        names = Names(attrs.pop("reader"), attrs.pop("application", ""), tuple(attrs.pop("tags", ())))
        return usage.Read(reader=names, **attrs)


class CoversSerializer(serializers.Serializer):
    contracts = fields.texts(MAX_SLUG_LENGTH, default=list, help_text="The batch holds every read of these.")
    searched = fields.texts(MAX_SLUG_LENGTH, default=list, help_text="And of these, if the source is bound to them.")
    to = serializers.DateTimeField(source="end")

    def get_fields(self) -> dict[str, Any]:  # `from` is a keyword
        return {"from": serializers.DateTimeField(source="start"), **super().get_fields()}

    def validate(self, attrs: dict[str, Any]) -> usage.Covers:
        if not attrs["contracts"] and not attrs["searched"]:
            raise serializers.ValidationError({"contracts": "Name the contracts that the batch vouches for."})
        return usage.Covers(**attrs)


class NewBatchSerializer(serializers.Serializer):
    batch = serializers.CharField(max_length=200, help_text="Sending a batch again replaces it.")
    covers = CoversSerializer(required=False, allow_null=True, help_text="Without it, the batch proves no silence.")
    reads = ReadSerializer(many=True, max_length=MAX_READS, default=list)  # type: ignore[call-arg]
    merge = serializers.BooleanField(required=False, help_text="For another copy of one log: keep the larger counts.")

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attribute called `source`
        return {"source": serializers.CharField(max_length=100), **super().get_fields()}


class BatchSerializer(serializers.Serializer):
    batch = serializers.CharField(source="key")
    rows = serializers.IntegerField(help_text="Stored rows: one for each field, reader, day and kind of evidence.")
    covers_from = serializers.DateTimeField(allow_null=True)
    covers_to = serializers.DateTimeField(allow_null=True, help_text="Never later than the moment it was received.")


class Usage(GenericAPIView):
    queryset = standings.deprecations().filter(state=Deprecation.State.OPEN)
    filterset_class = DeprecationFilter
    required_scope = Scope.USAGE

    @extend_schema(parameters=[UsageQuery], responses=UsageRowSerializer(many=True), filters=True)
    def get(self, request: Request) -> Response:
        """The usage table of every open deprecation."""
        return page_of_usage(self, self.filter_queryset(self.get_queryset()))

    @extend_schema(request=NewBatchSerializer, responses={201: BatchSerializer})
    def post(self, request: Request) -> Response:
        """Store a batch of reads: all of it, or with an error, none."""
        batch = usage.record(**valid(NewBatchSerializer, request), actor=actor(request))
        return Response(BatchSerializer(batch).data, status=201)


urlpatterns = [path("usage/", Usage.as_view(), name="usage")]
