"""The lineage of a dbt project."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.ingest.scans import LineageField
from governance.api.usage.catalogs import NamesSource
from governance.engine.limits import MAX_NAME_LENGTH
from governance.models import Scope
from governance.services.ingest import lineage


class ManifestReceiptSerializer(serializers.Serializer):
    batch = serializers.CharField()
    models = serializers.IntegerField()


class ManifestSerializer(NamesSource):
    project = serializers.CharField(max_length=MAX_NAME_LENGTH)
    lineage = LineageField(help_text="Written by `forewarn usage push --manifest`. It holds names, and no SQL.")


class Manifests(APIView):
    required_scope = Scope.USAGE

    @extend_schema(request=ManifestSerializer, responses={201: ManifestReceiptSerializer})
    def post(self, request: Request) -> Response:
        """Take a dbt project's lineage, in place of its earlier manifests'."""
        body = valid(ManifestSerializer, request)
        models = body.pop("lineage").builds
        batch = lineage.record_manifest(**body, models=models, actor=actor(request))
        return Response({"batch": batch.key, "models": len(models)}, status=201)


urlpatterns = [path("usage/manifests/", Manifests.as_view(), name="usage-manifests")]
