"""Sources' catalogs: what a scan fetches and sends, and what people ask of them."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import asked, valid
from governance.api.ingest.spans import SpanSerializer
from governance.engine.errors import InputError
from governance.engine.usage.schema import wire
from governance.models import Contract, Scope, Source
from governance.services.usage import catalog_contents, kept_queries, source_catalogs, sources


class SourceCatalogSerializer(serializers.Serializer):
    dumped_at = serializers.DateTimeField(allow_null=True, help_text="Null if the source has had no schema dump.")
    logs_until = serializers.DateTimeField(allow_null=True, help_text="It has the DDL of the logs until then.")
    gap = SpanSerializer(allow_null=True, help_text="The first stretch since the dump that no complete log covers.")
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Its objects, by kind.")
    unknown = fields.texts(help_text="What was read, and is in neither the catalog nor a contract.")


class NamesSource(serializers.Serializer):
    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attribute with this name
        return {"source": serializers.CharField(max_length=100), **super().get_fields()}


class ReportField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            return wire.read_report(super().to_internal_value(data))
        except InputError as error:
            raise serializers.ValidationError(error.message) from error


class CatalogReportSerializer(NamesSource):
    report = ReportField(help_text="Written by `forewarn usage push`.")
    batches = fields.texts(200, default=list, help_text="The batches that follow it.")


class CatalogReceiptSerializer(serializers.Serializer):
    catalog = SourceCatalogSerializer()
    warnings = fields.texts()


class Objects(APIView):
    required_scope = Scope.USAGE

    @extend_schema(parameters=[NamesSource], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """A source's views, functions and partitions, in the form that `forewarn usage push` reads."""
        source = sources.find(asked(NamesSource, request)["source"])
        catalog, keep = wire.write_catalog(source_catalogs.remembered(source)), kept_queries.wanted_by(source)
        return Response({"catalog": catalog, "contract_views": source_catalogs.contract_views(), "keep_queries": keep})

    @extend_schema(request=CatalogReportSerializer, responses=CatalogReceiptSerializer)
    def post(self, request: Request) -> Response:
        """Change a source's catalog, by what a schema dump holds and by the DDL in its logs."""
        stored, warnings = source_catalogs.update(**valid(CatalogReportSerializer, request), actor=actor(request))
        receipt = {"catalog": catalog_contents.summary(stored.source), "warnings": warnings}
        return Response(CatalogReceiptSerializer(receipt).data)


class CatalogOfSource(APIView):
    @extend_schema(responses=SourceCatalogSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What the source's catalog holds, and since when."""
        return Response(SourceCatalogSerializer(catalog_contents.summary(get_object_or_404(Source, pk=pk))).data)


class UnlistedColumnSerializer(NamesSource):
    path = serializers.CharField()
    last_read_on = serializers.DateField()
    last_read_by = serializers.CharField()


class UnlistedColumns(GenericAPIView):
    filter_backends = ()

    @extend_schema(responses=UnlistedColumnSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Columns that queries name and the contract lacks."""
        served = get_object_or_404(Contract, slug=slug).tracks.filter(retired_at=None)
        page = self.paginate_queryset([each for track in served for each in catalog_contents.unlisted_columns(track)])
        return self.get_paginated_response(UnlistedColumnSerializer(page, many=True).data)


urlpatterns = [
    path("usage/objects/", Objects.as_view(), name="usage-objects"),
    path("sources/<int:pk>/catalog/", CatalogOfSource.as_view(), name="source-catalog"),
    path("contracts/<slug:slug>/unlisted-columns/", UnlistedColumns.as_view(), name="unlisted-columns"),
]
