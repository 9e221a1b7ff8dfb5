"""What `forewarn usage pull` fetches and sends. connectors/wire.py writes the body."""

import json
from dataclasses import replace
from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import asked, valid
from governance.api.connections.routes import ConnectionSerializer, RequirementSerializer, TroubleSerializer
from governance.api.ingest.batches import ScannedBatchSerializer, scanned_batch
from governance.api.usage.catalogs import NamesSource, ReportField
from governance.connectors.base import Requirement, Trouble
from governance.connectors.syncing import LiveSchema, Sync
from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.formats.odcs import read_contract
from governance.models import Connection, Scope
from governance.services.connections import storing
from governance.services.usage import sources

MOST_LISTED = 100


class LiveSchemaSerializer(serializers.Serializer):
    document = serializers.DictField(allow_null=True)
    format = serializers.CharField(max_length=20)
    dialect = serializers.CharField(max_length=20, allow_blank=True)
    keyed = fields.texts()
    tables = serializers.DictField(child=serializers.DictField(child=serializers.CharField(allow_blank=True)))

    def validate(self, attrs: dict[str, Any]) -> LiveSchema:
        schema = Contract(slug="database")
        if attrs["document"]:
            try:
                schema = read_contract(attrs["document"], by_table=True)
            except InputError as error:
                raise serializers.ValidationError(error.message) from error
        keyed = set(attrs["keyed"])
        tables = tuple(replace(each, shows_keys=each.name in keyed) for each in schema.tables)
        schema = replace(schema, tables=tables, format=attrs["format"], dialect=attrs["dialect"])
        return LiveSchema(schema=schema, tables=attrs["tables"])


class SyncSerializer(serializers.Serializer):
    place = serializers.CharField(max_length=2_000)
    platform = serializers.SlugField(max_length=20)
    database = serializers.CharField(max_length=255, allow_blank=True)
    knows_logins_only = serializers.BooleanField()
    cluster = serializers.CharField(max_length=255, allow_blank=True)
    is_standby = serializers.BooleanField()
    cursor = serializers.DictField()
    batch = ScannedBatchSerializer(allow_null=True)
    report = ReportField()
    live = LiveSchemaSerializer(allow_null=True)
    requirements = serializers.ListField(child=RequirementSerializer(), max_length=MOST_LISTED)
    troubles = serializers.ListField(child=TroubleSerializer(), max_length=MOST_LISTED)
    has_more = serializers.BooleanField()

    def validate_cursor(self, cursor: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(cursor.get("held", {}), dict):
            raise serializers.ValidationError("It is not one that `forewarn usage pull` wrote.")
        return cursor

    def validate(self, attrs: dict[str, Any]) -> Sync:
        attrs["batch"] = scanned_batch(attrs["batch"]) if attrs["batch"] else None
        attrs["requirements"] = [Requirement(**each) for each in attrs["requirements"]]
        attrs["troubles"] = [Trouble(**each) for each in attrs["troubles"]]
        return Sync(**attrs)


class PulledSerializer(NamesSource):
    serial = serializers.IntegerField(min_value=0, help_text="As it came with the cursor.")
    sync = SyncSerializer()


class FailedPullSerializer(NamesSource):
    cause = serializers.CharField(max_length=fields.MAX_TEXT_LENGTH)


class Pulls(APIView):
    required_scope = Scope.USAGE

    @extend_schema(parameters=[NamesSource], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """Where the source's last sync ended, for those who may send to it."""
        source = sources.find(asked(NamesSource, request)["source"])
        if source:
            sources.require_sender(actor(request), source)
        connection = Connection.objects.filter(source=source).first() or Connection()
        return Response({"serial": connection.serial, "cursor": json.loads(connection.cursor or "{}")})

    @extend_schema(request=PulledSerializer, responses={201: ConnectionSerializer})
    def post(self, request: Request) -> Response:
        """Store one sync, and move the cursor: both, or with an error, neither."""
        connection = storing.store_pulled(**valid(PulledSerializer, request), actor=actor(request))
        return Response(ConnectionSerializer(connection).data, status=201)


class FailedPulls(APIView):
    required_scope = Scope.USAGE

    @extend_schema(request=FailedPullSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request) -> Response:
        """Say that a pull could not read its database, so that the connection's page shows it and people are told."""
        storing.fail_pulled(**valid(FailedPullSerializer, request), actor=actor(request))
        return Response({})


urlpatterns = [
    path("usage/pulls/", Pulls.as_view(), name="usage-pulls"),
    path("usage/pulls/failed/", FailedPulls.as_view(), name="usage-pull-failed"),
]
