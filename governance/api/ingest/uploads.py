"""Logs for the server to scan."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import asked, valid
from governance.api.ingest.batches import TakeBackQuery
from governance.engine.files.dates import DateOrder
from governance.engine.limits import MAX_SLUG_LENGTH
from governance.engine.usage.catalog import DIALECTS
from governance.models import Scope, Upload
from governance.services.ingest import taking_back, uploads


class NewUploadSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True, max_length=255), default=list)
    views = serializers.FileField(required=False, max_length=255, help_text="A schema dump, for the source's catalog.")
    contracts = fields.texts(MAX_SLUG_LENGTH, required=False, help_text="Look only for these, read or not.")
    to = serializers.DateTimeField(source="end", required=False, help_text="The logs are complete until then.")
    sampled = serializers.BooleanField(required=False, help_text="The logs leave queries out.")
    dialect = serializers.ChoiceField(DIALECTS, required=False)
    search_path = serializers.CharField(max_length=1000, required=False)
    encoding = serializers.CharField(max_length=40, required=False, help_text="If the files are not UTF-8.")
    time_zone = serializers.CharField(max_length=100, required=False)
    date_order = serializers.ChoiceField([order.value for order in DateOrder], required=False)
    log_line_prefix = serializers.CharField(max_length=200, required=False, trim_whitespace=False)

    def get_fields(self) -> dict[str, Any]:  # neither name can be an attribute here
        start = serializers.DateTimeField(source="start", required=False, help_text="The logs are complete from then.")
        return {"source": serializers.CharField(max_length=100), "from": start, **super().get_fields()}


class UploadSerializer(serializers.ModelSerializer[Upload]):
    files = fields.texts()
    sent_by = serializers.CharField(source="sent_by.email")

    class Meta:
        model = Upload
        fields = ["id", "source", "files", "state", "percent", "summary", "error"]
        fields += ["sent_by", "created_at", "finished_at"]


class Uploads(viewsets.ReadOnlyModelViewSet[Upload]):
    """Logs that were sent whole, and what came of them."""

    queryset = Upload.objects.select_related("sent_by")
    serializer_class = UploadSerializer
    parser_classes = [MultiPartParser]
    filterset_fields = ["source", "state"]
    lookup_value_regex = "[0-9]+"
    required_scope = Scope.USAGE

    @extend_schema(request=NewUploadSerializer, responses={202: UploadSerializer})
    def create(self, request: Request) -> Response:
        """Send logs as a form. Then ask for the upload until its state is `done` or `failed`."""
        upload = uploads.submit(**valid(NewUploadSerializer, request), actor=actor(request))
        return Response(UploadSerializer(upload).data, status=202)

    @extend_schema(parameters=[TakeBackQuery])
    def destroy(self, request: Request, pk: str) -> Response:
        """Take the import back, with its reads and coverage. One that is not finished stops."""
        taking_back.take_back_upload(self.get_object(), **asked(TakeBackQuery, request), actor=actor(request))
        return Response(status=204)


router = SimpleRouter()
router.register("uploads", Uploads, "upload")
urlpatterns = router.urls
