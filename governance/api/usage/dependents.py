"""Who depends on a contract's fields and who reads them, whether or not any is deprecated."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api import fields
from governance.api.bodies import asked
from governance.engine.limits import MAX_PATH_LENGTH
from governance.engine.paths import FieldPath, format_path, overlaps
from governance.models import Contract, Track
from governance.services import tracks
from governance.services.contracts import fields as field_facts
from governance.services.usage.read_counts import RECENT_DAYS, ReadCounts


class PlaceQuery(serializers.Serializer):
    major = fields.major(help_text="The newest by default.")
    field = serializers.CharField(max_length=MAX_PATH_LENGTH, required=False, help_text="Only this field or table.")


class PeriodQuery(PlaceQuery):
    days = serializers.IntegerField(min_value=1, max_value=90, default=RECENT_DAYS)


class ContractFieldSerializer(serializers.Serializer):
    path = serializers.CharField()
    logical_type = serializers.CharField()
    physical_type = serializers.CharField()
    description = serializers.CharField()
    consumers = fields.texts(help_text="Consumers and logins that subscribe to it or were seen reading it.")


class DependentSerializer(serializers.Serializer):
    name = serializers.CharField(source="member.name", help_text="A consumer's slug, or an unregistered login.")
    team = serializers.CharField(source="member.consumer.team.slug", allow_null=True, help_text="Null if unregistered.")
    subscribed = fields.texts(allow_null=True, help_text="Null with no subscription; empty for the whole contract.")
    seen = fields.texts(help_text="The fields that it was seen reading.")
    last_read_at = serializers.DateTimeField(allow_null=True)
    daily_reads = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="By UTC day. A missing day proves nothing unless the logs cover it: see `sources/`.",
    )


class AboutAContract(GenericAPIView):
    filter_backends = ()

    def chosen(self, shape: type[PlaceQuery]) -> tuple[Track, FieldPath, dict[str, Any]]:
        given = asked(shape, self.request)
        track = tracks.served_track(get_object_or_404(Contract, slug=self.kwargs["slug"]), given.get("major"))
        return track, tracks.resolve_field(track, given["field"]) if "field" in given else (), given


class ContractFields(AboutAContract):
    @extend_schema(parameters=[PlaceQuery], responses=ContractFieldSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Each field, with who depends on it."""
        track, chosen, _ = self.chosen(PlaceQuery)
        page = self.paginate_queryset([it for it in track.current.parsed.walk() if overlaps(chosen, it.path)]) or []
        readers = field_facts.readers(track, [each.path for each in page])
        rows = [
            {name: getattr(each, name) for name in ("logical_type", "physical_type", "description")}
            | {"path": format_path(each.path), "consumers": readers[each.path]}
            for each in page
        ]
        return self.get_paginated_response(ContractFieldSerializer(rows, many=True).data)


class Dependents(AboutAContract):
    @extend_schema(parameters=[PeriodQuery], responses=DependentSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Each consumer or unregistered login that depends on the contract, with its reads day by day."""
        track, chosen, given = self.chosen(PeriodQuery)
        page = self.paginate_queryset(field_facts.dependences(track, chosen)) or []
        uses = [each.member.uses_of(chosen) for each in page]
        counts = ReadCounts((use for own in uses for use in own), timezone.now(), given["days"])
        daily = (
            {day: reads for day, reads in zip(counts.days, counts.daily(own), strict=True) if reads} for own in uses
        )
        rows = [vars(each) | {"daily_reads": reads} for each, reads in zip(page, daily, strict=True)]
        return self.get_paginated_response(DependentSerializer(rows, many=True).data)


urlpatterns = [
    path("contracts/<slug:slug>/fields/", ContractFields.as_view(), name="contract-fields"),
    path("contracts/<slug:slug>/consumers/", Dependents.as_view(), name="contract-consumers"),
]
