"""Sending reads, and reading the usage table across every open deprecation."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field, inline_serializer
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
from governance.api.ingest.scans import LineageField, ScanSerializer
from governance.api.ingest.spans import SpanSerializer, span_list
from governance.engine.limits import MAX_SLUG_LENGTH
from governance.engine.usage import edges
from governance.engine.usage.batch import UsageBatch
from governance.models import Contract, Deprecation, Scope
from governance.services.deprecations import assessments
from governance.services.ingest import batches, openlineage, scans, servers, slots
from governance.services.usage import coverage, scan_catalog


class CoversSerializer(SpanSerializer):
    contracts = fields.texts(MAX_SLUG_LENGTH, default=list, help_text="The batch holds every read of these.")
    searched = fields.texts(MAX_SLUG_LENGTH, default=list, help_text="And of these, if the source is bound to them.")
    gaps = span_list(help_text="Stretches that it does not cover.")

    def validate(self, attrs: dict[str, Any]) -> batches.Covers:
        if not attrs["contracts"] and not attrs["searched"]:
            raise serializers.ValidationError({"contracts": "Name the contracts that the batch covers."})
        return batches.Covers(**attrs)


class ScannedBatchSerializer(serializers.Serializer):
    """What UsageBatch.as_json writes."""

    batch = serializers.CharField(max_length=200, help_text="Sending a batch again replaces it.")
    reads = ReadSerializer(many=True, max_length=slots.MAX_ROWS, default=list)  # type: ignore[call-arg]
    scan = ScanSerializer()
    lineage = LineageField(required=False, help_text="Written by `forewarn usage push`, with `scan`.")


class NewBatchSerializer(ScannedBatchSerializer):
    covers = CoversSerializer(required=False, allow_null=True, help_text="Without it, the batch shows use only.")
    merge = serializers.BooleanField(required=False, help_text="For another copy of one log: keep the larger counts.")
    replace = serializers.BooleanField(required=False, help_text="Needed to withdraw reads that the batch had.")
    scan = ScanSerializer(required=False, help_text="Written by `forewarn usage push`, in place of `covers`.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "scan" in attrs and (attrs.get("covers") or attrs.get("replace")):
            raise serializers.ValidationError({"scan": "It cannot go with `covers` or `replace`."})
        if "lineage" in attrs and "scan" not in attrs:
            raise serializers.ValidationError({"lineage": "It goes only with `scan`."})
        return attrs

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attributes with these names
        label = serializers.CharField(required=False, allow_blank=True, help_text="What it came from, for people.")
        return {"source": serializers.CharField(max_length=100), "label": label, **super().get_fields()}


def scanned_batch(body: dict[str, Any]) -> UsageBatch:
    """From a checked body that has a `scan`."""
    reads = [read._replace(scanned=True) for read in body["reads"]]
    return UsageBatch(body["batch"], reads, body["scan"], lineage=body.get("lineage", edges.Lineage()))


class BatchSerializer(serializers.Serializer):
    batch = serializers.CharField(source="batch.key")
    rows = serializers.IntegerField(source="batch.rows", help_text="One for each field, reader, day and evidence.")
    covers_from = serializers.DateTimeField(source="batch.covers_from", allow_null=True)
    covers_to = serializers.DateTimeField(source="batch.covers_to", allow_null=True, help_text="Never later than now.")
    gaps = serializers.SerializerMethodField()
    contracts = serializers.SerializerMethodField(help_text="Those that it covers.")
    servers = serializers.SerializerMethodField(help_text="How many database servers its source waits for.")
    left_out = serializers.DictField(child=serializers.IntegerField(), help_text="A scan's reads of others' contracts.")

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attribute with this name
        return {"source": serializers.CharField(source="batch.source.name"), **super().get_fields()}

    @extend_schema_field(SpanSerializer(many=True))
    def get_gaps(self, receipt: scans.Receipt) -> Any:
        return SpanSerializer(coverage.gaps_of(receipt.batch), many=True).data

    def get_contracts(self, receipt: scans.Receipt) -> list[str]:
        covered = Contract.objects.filter(pk__in=coverage.contracts_of(receipt.batch))
        return list(covered.values_list("slug", flat=True))

    def get_servers(self, receipt: scans.Receipt) -> int:
        return servers.waited_for(receipt.batch.source)


class TakeBackQuery(serializers.Serializer):
    reason = fields.prose(help_text="It goes on the record.")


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
        body = valid(NewBatchSerializer, request)
        if "scan" in body:
            sent = scanned_batch(body)
            receipt = scans.record(sent, actor=actor(request), source=body["source"], label=body.get("label", ""))
        else:
            receipt = scans.Receipt(batches.record(**body, actor=actor(request)), {})
        return Response(BatchSerializer(receipt).data, status=201)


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
        """Take an OpenLineage event. Each field that its run read counts once, and it covers no time."""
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
