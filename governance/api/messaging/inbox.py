"""The caller's inbox."""

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api.access import actor
from governance.models import Consumer, Contract, Notice, Team
from governance.services.messaging import inbox


class NoticeMessageSerializer(serializers.Serializer[dict[str, object]]):
    lead = serializers.CharField()
    action = serializers.CharField()
    facts = serializers.ListField(child=serializers.ListField(child=serializers.CharField()), help_text="Label, value.")
    items = serializers.ListField(child=serializers.CharField())
    detail = serializers.CharField()
    link = serializers.CharField()


class NoticeSerializer(serializers.ModelSerializer[Notice]):
    team = serializers.SlugRelatedField[Team](slug_field="slug", read_only=True, allow_null=True)
    consumer = serializers.SlugRelatedField[Consumer](slug_field="slug", read_only=True, allow_null=True)
    contract = serializers.SlugRelatedField[Contract](slug_field="slug", read_only=True, allow_null=True)
    message = NoticeMessageSerializer(read_only=True)
    unread = serializers.BooleanField(read_only=True)

    class Meta:
        model = Notice
        fields = [
            *("id", "kind", "subject", "message", "team", "consumer", "contract", "deprecation"),
            *("unread", "created_at", "sent_at", "overtaken_at"),
        ]


class NoticeFilter(django_filters.FilterSet):
    unread = django_filters.BooleanFilter()
    kind = django_filters.CharFilter()


class Inbox(viewsets.ReadOnlyModelViewSet[Notice]):
    """Notices to the caller and to their teams. Fetching one does not mark it as read."""

    queryset = Notice.objects.none()
    serializer_class = NoticeSerializer
    filterset_class = NoticeFilter
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Notice]:
        if getattr(self, "swagger_fake_view", False):
            return Notice.objects.none()
        return inbox.notices(actor(self.request)).select_related("team", "consumer", "contract")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def read(self, request: Request, pk: str) -> Response:
        """Mark a notice as read. Its team then counts as told."""
        inbox.mark_read(self.get_object(), actor=actor(request))
        return Response(NoticeSerializer(self.get_queryset().get(pk=pk)).data)

    @extend_schema(request=None, responses={204: None})
    @action(detail=False, methods=["post"])
    def clear(self, request: Request) -> Response:
        """Clear every unread mark. Nobody counts as told by it."""
        inbox.clear(actor=actor(request))
        return Response(status=204)


router = SimpleRouter()
router.register("inbox", Inbox, basename="notice")
urlpatterns = router.urls
