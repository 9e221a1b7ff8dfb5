"""Claims on reads that are another team's consumer's, and that team's answer."""

import django_filters as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api.access import actor
from governance.models import Handover
from governance.services.consumers import handovers


class HandoverSerializer(serializers.ModelSerializer):
    holder = serializers.CharField(source="holder.slug", help_text="The consumer whose team answers.")
    claimant = serializers.CharField(source="claim.consumer.slug")
    kind = serializers.CharField(source="claim.kind", help_text="tag or application")
    value = serializers.CharField(source="claim.value")

    class Meta:
        model = Handover
        fields = ["id", "holder", "claimant", "kind", "value", "login", "state", "created_at"]


class HandoverFilter(filters.FilterSet):
    holder = filters.CharFilter("holder__slug")
    claimant = filters.CharFilter("claim__consumer__slug")
    state = filters.ChoiceFilter(choices=Handover.State.choices)


class Handovers(viewsets.ReadOnlyModelViewSet):
    """Until the holder's team accepts, the reads count for both consumers."""

    queryset = handovers.everything()
    serializer_class = HandoverSerializer
    filterset_class = HandoverFilter

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def accept(self, request: Request, pk: str) -> Response:
        """Those reads stop counting for the holder."""
        return self._answer(accept=True)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def decline(self, request: Request, pk: str) -> Response:
        """Those reads count for both. This also takes an acceptance back."""
        return self._answer(accept=False)

    def _answer(self, *, accept: bool) -> Response:
        handover = self.get_object()
        handovers.answer(handover, actor=actor(self.request), accept=accept)
        return Response(HandoverSerializer(handover).data)


router = SimpleRouter()
router.register("handovers", Handovers, "handover")
urlpatterns = router.urls
