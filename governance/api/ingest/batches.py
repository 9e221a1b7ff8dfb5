"""Sending reads, and reading the usage table across every open deprecation."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.deprecations.routes import DeprecationFilter
from governance.api.deprecations.usage_table import UsageQuery, UsageRowSerializer, page_of_usage
from governance.api.ingest.reads import ReadSerializer
from governance.engine.deprecations.coverage import Span
from governance.engine.limits import MAX_SLUG_LENGTH
from governance.models import Batch, Contract, Deprecation, Scope, bulk
from governance.services.deprecations import assessments
from governance.services.ingest import batches, openlineage
from governance.services.usage import coverage, scan_catalog

MAX_READS = 200_000
MAX_GAPS = 10_000


class SpanSerializer(serializers.Serializer):
    to = serializers.DateTimeField(source="end")

    def get_fields(self) -> dict[str, Any]:  # `from` is a keyword
        return {"from": serializers.DateTimeField(source="start"), **super().get_fields()}

    def validate(self, attrs: dict[str, Any]) -> Any:
        if attrs["start"] > attrs["end"]:
            raise serializers.ValidationError("A span must start before it ends.")
        return Span(**attrs)


class CoversSerializer(SpanSerializer):
    contracts = fields.texts(MAX_SLUG_LENGTH, default=list, help_text="The batch holds every read of these.")
    searched = fields.texts(MAX_SLUG_LENGTH, default=list, help_text="And of these, if the source is bound to them.")
    gaps = serializers.ListField(
        child=SpanSerializer(), max_length=MAX_GAPS, required=False, help_text="Stretches that it does not vouch for."
    )

    def validate(self, attrs: dict[str, Any]) -> batches.Covers:
        if not attrs["contracts"] and not attrs["searched"]:
            raise serializers.ValidationError({"contracts": "Name the contracts that the batch vouches for."})
        return batches.Covers(**attrs)


class NewBatchSerializer(serializers.Serializer):
    batch = serializers.CharField(max_length=200, help_text="Sending a batch again replaces it.")
    covers = CoversSerializer(required=False, allow_null=True, help_text="Without it, the batch proves no silence.")
    reads = ReadSerializer(many=True, max_length=MAX_READS, default=list)  # type: ignore[call-arg]
    merge = serializers.BooleanField(required=False, help_text="For another copy of one log: keep the larger counts.")

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attributes with these names
        label = serializers.CharField(required=False, allow_blank=True, help_text="What it came from, for people.")
        return {"source": serializers.CharField(max_length=100), "label": label, **super().get_fields()}


class BatchSerializer(serializers.Serializer):
    batch = serializers.CharField(source="key")
    rows = serializers.IntegerField(help_text="Stored rows: one for each field, reader, day and kind of evidence.")
    covers_from = serializers.DateTimeField(allow_null=True)
    covers_to = serializers.DateTimeField(allow_null=True, help_text="Never later than the moment it was received.")
    contracts = serializers.SerializerMethodField(help_text="Those that it vouches for.")

    def get_contracts(self, batch: Batch) -> list[str]:
        return list(Contract.objects.filter(pk__in=coverage.contracts_of(batch)).values_list("slug", flat=True))


class Usage(GenericAPIView):
    queryset = assessments.deprecations().filter(state=Deprecation.State.OPEN)
    filterset_class = DeprecationFilter
    required_scope = Scope.USAGE

    @extend_schema(parameters=[UsageQuery], responses=UsageRowSerializer(many=True), filters=True)
    def get(self, request: Request) -> Response:
        """The usage table of every open deprecation."""
        return page_of_usage(self, self.filter_queryset(self.get_queryset()))

    @extend_schema(request=NewBatchSerializer, responses={201: BatchSerializer})
    def post(self, request: Request) -> Response:
        """Store a batch of reads: all of it, or with an error, none."""
        with bulk.collector_paused():
            batch = batches.record(**valid(NewBatchSerializer, request), actor=actor(request))
        return Response(BatchSerializer(batch).data, status=201)


class ScanCatalog(APIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> HttpResponse:
        """The tables and fields of every served major, in the form that `forewarn usage push` reads."""
        return HttpResponse(scan_catalog.as_text(), content_type="application/json")


class Lineage(APIView):
    required_scope = Scope.USAGE

    @extend_schema(
        request=OpenApiTypes.OBJECT,
        responses=inline_serializer("LineageReceipt", {"reads": serializers.IntegerField()}),
    )
    def post(self, request: Request) -> Response:
        """Take an OpenLineage event. Each field that its run read counts once, and it proves no silence."""
        return Response({"reads": openlineage.receive(request.data, actor=actor(request))})


@extend_schema(exclude=True)
class LineageWithSlash(Lineage):
    pass


urlpatterns = [
    path("usage/", Usage.as_view(), name="usage"),
    path("usage/catalog/", ScanCatalog.as_view(), name="usage-catalog"),
    path("lineage", Lineage.as_view(), name="lineage"),
    path("lineage/", LineageWithSlash.as_view()),
]
