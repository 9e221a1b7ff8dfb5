"""Subscriptions."""

from typing import Any

import django_filters as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields as shared
from governance.api.access import actor
from governance.api.bodies import valid
from governance.engine.limits import MAX_PATH_LENGTH
from governance.models import Subscription
from governance.services.consumers import subscriptions
from governance.services.quality import service_levels


class NewSubscriptionSerializer(serializers.Serializer):
    consumer = shared.consumer()
    contract = shared.contract()
    major = shared.major(help_text="The newest by default.")
    freshness_minutes = serializers.IntegerField(min_value=1, max_value=10**7, required=False, allow_null=True)
    replace = serializers.BooleanField(required=False, help_text="Replace an earlier subscription, not add to it.")

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attribute called `fields`
        return {**super().get_fields(), "fields": shared.Paths(help_text="None means the whole contract.")}


class SubscriptionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    consumer = serializers.CharField(source="consumer.slug")
    contract = serializers.CharField(source="track.contract.slug")
    major = serializers.IntegerField(source="track.major")
    freshness_minutes = serializers.IntegerField(allow_null=True)
    created_at = serializers.DateTimeField()

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), "fields": shared.texts()}


class SavedSubscriptionSerializer(SubscriptionSerializer):
    warnings = serializers.SerializerMethodField(help_text="Such as needing fresher data than is promised.")

    def get_warnings(self, subscription: Subscription) -> list[str]:
        return service_levels.warnings_for(subscription)


class DroppedFieldSerializer(serializers.Serializer):
    field = serializers.CharField(max_length=MAX_PATH_LENGTH)


class SubscriptionFilter(filters.FilterSet):
    consumer = filters.CharFilter("consumer__slug")
    contract = filters.CharFilter("track__contract__slug")


class Subscriptions(viewsets.ReadOnlyModelViewSet):
    queryset = Subscription.objects.filter(ended_at=None).select_related("consumer", "track__contract")
    serializer_class = SubscriptionSerializer
    filterset_class = SubscriptionFilter

    @extend_schema(request=NewSubscriptionSerializer, responses={201: SavedSubscriptionSerializer})
    def create(self, request: Request) -> Response:
        subscription = subscriptions.subscribe(**valid(NewSubscriptionSerializer, request), actor=actor(request))
        return Response(SavedSubscriptionSerializer(subscription).data, status=201)

    @extend_schema(request=DroppedFieldSerializer, responses={200: SubscriptionSerializer, 204: None})
    @action(["post"], detail=True, url_path="drop-field")
    def drop_field(self, request: Request, pk: str) -> Response:
        """Unsubscribe from one field. Dropping the last one ends the subscription, and answers 204."""
        subscription = self.get_object()
        subscriptions.drop_field(subscription, **valid(DroppedFieldSerializer, request), actor=actor(request))
        return Response(status=204) if subscription.ended_at else Response(SubscriptionSerializer(subscription).data)

    def destroy(self, request: Request, pk: str) -> Response:
        subscriptions.unsubscribe(self.get_object(), actor=actor(request))
        return Response(status=204)


router = SimpleRouter()
router.register("subscriptions", Subscriptions, "subscription")
urlpatterns = router.urls
