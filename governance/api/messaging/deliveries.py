"""The delivery log."""

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api.access import actor
from governance.models import Delivery, Notice, Team
from governance.services.messaging import deliveries


class CarriedNoticeSerializer(serializers.ModelSerializer[Notice]):
    class Meta:
        model = Notice
        fields = ["id", "kind", "subject", "deprecation"]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    team = serializers.SlugRelatedField[Team](slug_field="slug", read_only=True, allow_null=True)
    recipient = serializers.CharField(read_only=True)
    dismissed_for = serializers.SlugRelatedField[Team](slug_field="slug", read_only=True, many=True)
    notices = CarriedNoticeSerializer(many=True, read_only=True)

    class Meta:
        model = Delivery
        fields = [
            *("id", "team", "channel", "kind", "recipient", "state", "attempts", "error", "notices"),
            *("created_at", "due_at", "finished_at", "alarmed_at", "dismissed_for"),
        ]


class DeliveryFilter(django_filters.FilterSet):
    team = django_filters.CharFilter("team__slug")
    state = django_filters.ChoiceFilter(choices=Delivery.State.choices)
    kind = django_filters.ChoiceFilter(choices=Delivery.Kind.choices)
    in_trouble = django_filters.BooleanFilter("alarmed_at", lookup_expr="isnull", exclude=True)


class Deliveries(viewsets.ReadOnlyModelViewSet[Delivery]):
    """Each message that was sent, or is to be, with the notices that it carries."""

    queryset = Delivery.objects.none()
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilter
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Delivery]:
        if getattr(self, "swagger_fake_view", False):
            return Delivery.objects.none()
        return deliveries.visible_to(actor(self.request)).prefetch_related("dismissed_for")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Try a failed delivery again, or a delayed one now. One that is no longer true is refused."""
        delivery = self.get_object()
        deliveries.retry(delivery, actor=actor(request))
        return Response(DeliverySerializer(delivery).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        """Stop flagging a failure to the caller's own team. It stays failed."""
        delivery = self.get_object()
        deliveries.dismiss(delivery, actor=actor(request))
        return Response(DeliverySerializer(delivery).data)


router = SimpleRouter()
router.register("deliveries", Deliveries, basename="delivery")
urlpatterns = router.urls
