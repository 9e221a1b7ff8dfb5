"""Whether Forewarn measures a contract's tables by itself."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api.access import actor
from governance.api.bodies import valid
from governance.models import Contract, MeasuredTable
from governance.services.quality import measuring


class MeasuredTableSerializer(serializers.Serializer):
    major = serializers.IntegerField()
    table = serializers.CharField()
    place = serializers.CharField()
    allowed = serializers.BooleanField(source="is_allowed")
    connection = serializers.IntegerField(source="last.connection_id", default=None, allow_null=True)
    measured_at = serializers.DateTimeField(source="last.measured_at", default=None, allow_null=True)
    problem = serializers.CharField(help_text=f"Empty, {', '.join(MeasuredTable.Problem.values)}.")
    message = serializers.CharField()
    grant = serializers.CharField(source="last.statement", default="", help_text="The statement that is missing.")
    notes = serializers.ListField(source="last.notes", child=serializers.CharField(), default=list)


class MeasuringSerializer(serializers.Serializer):
    on = serializers.BooleanField(source="is_on")
    versions = serializers.CharField()
    tables = MeasuredTableSerializer(many=True)


class MeasuringSwitchSerializer(serializers.Serializer):
    on = serializers.BooleanField()
    versions = serializers.CharField(
        max_length=1000, default=None, help_text="As GET gave it. Then no table of a later version is allowed."
    )


class ContractMeasuring(APIView):
    @extend_schema(responses=MeasuringSerializer)
    def get(self, request: Request, slug: str) -> Response:
        return Response(MeasuringSerializer(measuring.state(get_object_or_404(Contract, slug=slug))).data)

    @extend_schema(request=MeasuringSwitchSerializer, responses=MeasuringSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Turn it on, which asks for a measurement at once, or off. From an administrator, on allows the tables too."""
        contract, body = get_object_or_404(Contract, slug=slug), valid(MeasuringSwitchSerializer, request)
        if body["on"]:
            measuring.turn_on(contract, actor=actor(request), versions=body["versions"])
        else:
            measuring.turn_off(contract, actor=actor(request))
        return Response(MeasuringSerializer(measuring.state(contract)).data)
