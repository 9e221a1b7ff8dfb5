"""Connections: sources that the server syncs for itself."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.models import Connection
from governance.services.connections import registry, troubles


class RequirementSerializer(serializers.Serializer):
    what = serializers.CharField()
    is_met = serializers.BooleanField()
    remedy = serializers.CharField(allow_blank=True)
    statement = serializers.CharField(allow_blank=True, help_text="The SQL or the setting that meets it.")


class TroubleSerializer(serializers.Serializer):
    kind = serializers.SlugField(max_length=50)
    message = serializers.CharField()
    remedy = serializers.CharField(allow_blank=True)
    is_doubt = serializers.BooleanField(help_text="It blocks removals by itself, until it ends or is accepted.")
    names = fields.texts()


class MetTroubleSerializer(TroubleSerializer):
    is_current = serializers.BooleanField(help_text="The latest sync met it.")
    since = serializers.DateTimeField()
    last_at = serializers.DateTimeField()


class ConnectionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField(source="source.name", help_text="Its source's.")
    source_id = serializers.IntegerField()
    platform = serializers.CharField()
    place = serializers.CharField(help_text="Its address, without any secret.")
    is_pulled = serializers.BooleanField(help_text="`forewarn usage pull` syncs it, and the server has no address.")
    every_minutes = serializers.IntegerField()
    is_syncing = serializers.BooleanField()
    last_synced_at = serializers.DateTimeField(allow_null=True)
    error = serializers.SerializerMethodField(help_text="Why the last sync failed, or what it lacks. Empty if well.")
    requirements = serializers.SerializerMethodField()
    troubles = serializers.SerializerMethodField(help_text="Such as a reset or an eviction, in the last seven days.")

    def get_error(self, connection: Connection) -> str:
        return troubles.error(connection)

    @extend_schema_field(RequirementSerializer(many=True))
    def get_requirements(self, connection: Connection) -> Any:
        return RequirementSerializer(troubles.requirements(connection), many=True).data

    @extend_schema_field(MetTroubleSerializer(many=True))
    def get_troubles(self, connection: Connection) -> Any:
        return MetTroubleSerializer(troubles.recent(connection), many=True).data


class AddressSerializer(serializers.Serializer):
    url = serializers.CharField(
        max_length=registry.LONGEST_ADDRESS, help_text="It is encrypted, and never shown again."
    )


class ConnectionSettingsSerializer(AddressSerializer):
    every_minutes = serializers.IntegerField(
        min_value=Connection.LEAST_MINUTES, max_value=Connection.MOST_MINUTES, required=False
    )


class NewConnectionSerializer(ConnectionSettingsSerializer):
    name = serializers.CharField(max_length=100, required=False, help_text="Its source's. The database's by default.")


class AddressTestSerializer(serializers.Serializer):
    requirements = RequirementSerializer(many=True)


class Connections(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    queryset = registry.everything()
    serializer_class = ConnectionSerializer
    filter_backends = ()
    lookup_value_regex = "[0-9]+"

    @extend_schema(request=NewConnectionSerializer, responses={201: ConnectionSerializer})
    def create(self, request: Request) -> Response:
        """For an administrator. It syncs at once, then on its schedule; `error` says what went wrong."""
        added = registry.add(**valid(NewConnectionSerializer, request), actor=actor(request))
        return Response(ConnectionSerializer(added).data, status=201)

    @extend_schema(request=ConnectionSettingsSerializer, responses=ConnectionSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """For an administrator: give it a new password, say."""
        given = valid(ConnectionSettingsSerializer, request)
        return Response(ConnectionSerializer(registry.update(self.get_object(), **given, actor=actor(request))).data)

    def destroy(self, request: Request, pk: str) -> Response:
        """For an administrator. Its source stays, with its reads."""
        registry.remove(self.get_object(), actor=actor(request))
        return Response(status=204)

    @extend_schema(request=None, responses={202: ConnectionSerializer})
    @action(detail=True, methods=["post"])
    def sync(self, request: Request, pk: str) -> Response:
        """Ask for a sync now. `last_synced_at` moves when it has been stored."""
        registry.ask_for_sync(self.get_object(), actor=actor(request))
        return Response(ConnectionSerializer(self.get_object()).data, status=202)

    @extend_schema(request=AddressSerializer, responses=AddressTestSerializer)
    @action(detail=False, methods=["post"])
    def test(self, request: Request) -> Response:
        """For an administrator: connect to an address, store nothing, and say which grants and settings it needs."""
        found = registry.try_out(**valid(AddressSerializer, request), actor=actor(request))
        return Response(AddressTestSerializer({"requirements": found}).data)


router = SimpleRouter()
router.register("connections", Connections, "connection")
urlpatterns = router.urls
