"""Who uses what is derived from a field, and the queries that a source keeps."""

from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import asked
from governance.api.lineage import RouteSerializer
from governance.engine.limits import MAX_PATH_LENGTH
from governance.models import Contract
from governance.services import tracks
from governance.services.deprecations import assessments
from governance.services.usage import downstream, kept_queries
from governance.services.usage.downstream import Route


class ToldRouteSerializer(RouteSerializer):
    told = serializers.SerializerMethodField(help_text="A notice has reached its consumer.")

    def get_told(self, route: Route) -> bool:
        return route.consumer is not None and route.consumer.pk in self.context["reached"]


class OfDeprecation(GenericAPIView):
    filter_backends = ()

    @extend_schema(responses=ToldRouteSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """Who uses a table, a view or another contract that is derived from the field. Empty once it is closed."""
        assessment = assessments.assess(get_object_or_404(assessments.deprecations(), pk=pk))
        page = self.paginate_queryset(assessment.reach.listed)
        rows = ToldRouteSerializer(page, many=True, context={"reached": assessment.reached})
        return self.get_paginated_response(rows.data)


class FieldQuery(serializers.Serializer):
    field = serializers.CharField(max_length=MAX_PATH_LENGTH, default="", help_text="Without it, every table.")
    major = fields.major(help_text="The newest by default.")


class OfField(GenericAPIView):
    filter_backends = ()

    @extend_schema(parameters=[FieldQuery], responses=RouteSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The same for any field, deprecated or not."""
        wanted = asked(FieldQuery, request)
        track = tracks.served_track(get_object_or_404(Contract, slug=slug), wanted.get("major"))
        place = tracks.resolve_field(track, wanted["field"]) if wanted["field"] else ()
        page = self.paginate_queryset(downstream.reach(track, place, timezone.now()).listed)
        return self.get_paginated_response(RouteSerializer(page, many=True).data)


class QueryOfReaderSerializer(serializers.Serializer):
    text = serializers.CharField(help_text="Without its literals and comments.")
    reader = serializers.CharField()
    last_read_at = serializers.DateTimeField()


class WhoseQueries(serializers.Serializer):
    consumer = fields.consumer(required=False)


class Queries(GenericAPIView):
    filter_backends = ()

    @extend_schema(parameters=[WhoseQueries], responses=QueryOfReaderSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """From sources that keep them. The contract's team gets all, and another team those of its own consumers."""
        deprecation = get_object_or_404(assessments.deprecations(), pk=pk)
        found = kept_queries.visible_to(actor(request), deprecation, asked(WhoseQueries, request).get("consumer"))
        return self.get_paginated_response(QueryOfReaderSerializer(self.paginate_queryset(found), many=True).data)


urlpatterns = [
    path("deprecations/<int:pk>/downstream/", OfDeprecation.as_view(), name="deprecation-downstream"),
    path("deprecations/<int:pk>/queries/", Queries.as_view(), name="deprecation-queries"),
    path("contracts/<slug:slug>/downstream/", OfField.as_view(), name="contract-downstream"),
]
