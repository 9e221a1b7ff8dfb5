"""Asking the gate. No contract changes here."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.contracts.routes import DocumentSerializer, read_document
from governance.api.contracts.verdicts import VerdictSerializer
from governance.models import Scope
from governance.services.publishing import from_ci
from governance.services.reports import scorecard


class CheckSerializer(DocumentSerializer):
    strict = serializers.BooleanField(required=False, help_text="Block risky changes too.")
    side_by_side = serializers.BooleanField(required=False, help_text="Serve this major beside the one before.")
    raised = fields.texts(required=False, help_text="Keys or paths of changes to treat as breaking.")


class CheckedSerializer(VerdictSerializer):
    contract = serializers.CharField()
    registered = serializers.BooleanField()


class Checks(APIView):
    required_scope = Scope.CHECK

    @extend_schema(request=CheckSerializer, responses=CheckedSerializer)
    def post(self, request: Request) -> Response:
        """What publishing this document would meet. A blocked one is still a 200: read `verdict`."""
        body = valid(CheckSerializer, request)
        document = read_document(body)
        contract, verdict = from_ci.check(document, **body)
        scorecard.note_blocked(contract, document, (each.message for each in verdict.reasons), actor=actor(request))
        return Response({**verdict.as_json(), "contract": document.parsed.slug, "registered": contract is not None})


urlpatterns = [path("checks/", Checks.as_view(), name="checks")]
