"""A contract's health, incidents, and the scorecard."""

import django_filters as filters
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.views import APIView

from governance.api import fields
from governance.api.bodies import asked
from governance.api.quality.measuring import ContractMeasuring
from governance.engine.quality.service_levels.objectives import unmonitored
from governance.models import BlockedCheck, Contract, Incident, Team
from governance.services.quality import incidents, service_levels
from governance.services.reports import scorecard
from governance.services.tracks import served_track


class IncidentSerializer(serializers.ModelSerializer):
    contract = serializers.CharField(source="track.contract.slug")
    major = serializers.IntegerField(source="track.major")
    team = serializers.CharField(source="team.slug", help_text="The owner when it opened.")
    kind = serializers.CharField(help_text=", ".join(Incident.Kind.values))
    state = serializers.CharField(help_text=", ".join(Incident.State.values))
    findings = fields.texts()

    class Meta:
        model = Incident
        fields = ["id", "contract", "major", "team", "kind", "state", "table", "fields", "summary", "findings", "run"]
        fields += ["opened_at", "closed_at", "ending"]


class IncidentFilter(filters.FilterSet):
    contract = filters.CharFilter("track__contract__slug")
    team = filters.CharFilter("team__slug")
    state = filters.ChoiceFilter(choices=Incident.State.choices)
    kind = filters.ChoiceFilter(choices=Incident.Kind.choices)


class Incidents(viewsets.ReadOnlyModelViewSet):
    """Incidents open and end by themselves, so they can only be read."""

    queryset = incidents.listed()
    serializer_class = IncidentSerializer
    filterset_class = IncidentFilter


class ObjectiveDaySerializer(serializers.Serializer):
    day = serializers.DateField()
    outcome = serializers.CharField(help_text="met, missed or not_measured")


class ObjectiveSerializer(serializers.Serializer):
    kind = serializers.CharField(source="terms.kind")
    table = serializers.CharField(source="terms.table")
    promise = serializers.CharField(source="terms.promise")
    target = serializers.FloatField(source="terms.target", help_text="Seconds, percent, rows, or seconds after 00:00.")
    percentile = serializers.CharField(source="terms.percentile")
    objective = serializers.FloatField(source="terms.goal", help_text="The percentage of days promised.")
    window_days = serializers.IntegerField(source="terms.window_days")
    state = serializers.CharField(help_text="met, breached or not_measured")
    latest = serializers.CharField()
    due_at = serializers.DateTimeField(allow_null=True, help_text="When silence would breach it.")
    attainment = serializers.FloatField(source="attainment.percent", allow_null=True)
    budget_days = serializers.IntegerField(source="attainment.budget")
    budget_days_left = serializers.IntegerField(source="attainment.budget_left", help_text="Negative if overspent.")
    days = ObjectiveDaySerializer(source="attainment.days", many=True)


class QuarantineReasonSerializer(serializers.Serializer):
    field = serializers.CharField()
    rule = serializers.CharField()
    message = serializers.CharField()
    rows = serializers.IntegerField()
    runs = serializers.IntegerField()


class ContractHealthSerializer(serializers.Serializer):
    contract = serializers.CharField()
    major = serializers.IntegerField()
    health = serializers.CharField(help_text=", ".join(service_levels.Health))
    objectives = ObjectiveSerializer(many=True)
    not_monitored = fields.texts()
    incidents = IncidentSerializer(many=True, help_text="The open ones.")
    quarantine = QuarantineReasonSerializer(many=True, help_text="Over the last 30 days.")


class HealthQuery(serializers.Serializer):
    major = fields.major(help_text="The newest by default.")


class ContractHealth(APIView):
    @extend_schema(parameters=[HealthQuery], responses=ContractHealthSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Each objective with its attainment, error budget and days."""
        query = asked(HealthQuery, request)
        track = served_track(get_object_or_404(Contract, slug=slug), query.get("major"))
        found = {
            "contract": slug,
            "major": track.major,
            "health": service_levels.track_health(track),
            "objectives": service_levels.states(track),
            "not_monitored": [level.name for level in unmonitored(track.current.parsed)],
            "incidents": incidents.running(track).select_related("team"),
            "quarantine": service_levels.quarantine_by_reason(track),
        }
        return Response(ContractHealthSerializer(found).data)


class ScoreSerializer(serializers.Serializer):
    team = serializers.CharField(source="team.slug")
    contracts = serializers.IntegerField()
    measured = serializers.IntegerField(help_text="How many of those contracts report runs.")
    breaches = serializers.IntegerField()
    drifts = serializers.IntegerField()
    open_incidents = serializers.IntegerField()
    recovery_seconds = serializers.FloatField(allow_null=True, help_text="The median, over recovered breaches.")
    blocked_checks = serializers.IntegerField()
    overrides = serializers.IntegerField()


class PeriodQuery(serializers.Serializer):
    days = serializers.IntegerField(min_value=1, max_value=3650, default=scorecard.DEFAULT_DAYS)


class Scorecard(generics.GenericAPIView):
    queryset = Team.objects.none()

    @extend_schema(parameters=[PeriodQuery], responses=ScoreSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Each producing team's breaches, blocked checks and overrides."""
        page = self.paginate_queryset(scorecard.scores(**asked(PeriodQuery, request)))
        return self.get_paginated_response(ScoreSerializer(page, many=True).data)


class BlockedCheckSerializer(serializers.ModelSerializer):
    contract = serializers.CharField(source="contract.slug")
    team = serializers.CharField(source="team.slug")
    actor = serializers.EmailField(source="actor.email")
    reasons = fields.texts()

    class Meta:
        model = BlockedCheck
        fields = ["id", "contract", "team", "version", "reasons", "actor", "at"]


class BlockedCheckFilter(filters.FilterSet):
    contract = filters.CharFilter("contract__slug")
    team = filters.CharFilter("team__slug")


class BlockedChecks(generics.ListAPIView):
    """Each document of an owning team's that the gate blocked, newest first."""

    queryset = BlockedCheck.objects.select_related("contract", "team", "actor")
    serializer_class = BlockedCheckSerializer
    filterset_class = BlockedCheckFilter


router = SimpleRouter()
router.register("incidents", Incidents, "incident")
urlpatterns = [
    *router.urls,
    path("contracts/<slug:slug>/health/", ContractHealth.as_view(), name="contract-health"),
    path("contracts/<slug:slug>/measuring/", ContractMeasuring.as_view(), name="contract-measuring"),
    path("scorecard/", Scorecard.as_view(), name="scorecard"),
    path("blocked-checks/", BlockedChecks.as_view(), name="blocked-checks"),
]
