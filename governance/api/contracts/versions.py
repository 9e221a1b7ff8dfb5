"""A contract's versions: publishing, reading, comparing and exporting them."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import asked, valid
from governance.api.contracts.routes import DocumentSerializer, read_document
from governance.api.contracts.verdicts import ChangeSerializer, DiffSerializer
from governance.engine.changes import compare
from governance.engine.formats import subsets
from governance.engine.quality import exports
from governance.models import Contract, Scope, Version
from governance.services.deprecations import in_document
from governance.services.publishing import from_ci
from governance.services.reports import scorecard

NUMBER = r"[0-9]{1,10}\.[0-9]{1,10}\.[0-9]{1,10}"


def version_numbered(versions: QuerySet[Version], number: str) -> Version:
    major, minor, patch = number.split(".")
    return get_object_or_404(versions, major=major, minor=minor, patch=patch)


class NewVersionSerializer(DocumentSerializer):
    side_by_side = serializers.BooleanField(required=False, help_text="Serve this major beside the one before.")
    raised = fields.texts(required=False, help_text="Keys or paths of changes to treat as breaking.")


class ListedVersionSerializer(serializers.ModelSerializer):
    slug = serializers.CharField(source="contract.slug")
    version = serializers.CharField(source="number")
    published_by = serializers.EmailField(source="published_by.email")

    class Meta:
        model = Version
        fields = ["slug", "version", "grade", "published_by", "published_at"]


class VersionSerializer(ListedVersionSerializer):
    changes = ChangeSerializer(many=True)
    document = serializers.CharField(help_text="As it was published.")
    served_document = serializers.SerializerMethodField(help_text="With today's deprecations, while it is served.")

    class Meta(ListedVersionSerializer.Meta):
        fields = [*ListedVersionSerializer.Meta.fields, "changes", "document", "served_document"]
        fields += ["source", "source_format"]

    def get_served_document(self, version: Version) -> str:
        return in_document.served_text(version)


class ExportQuery(serializers.Serializer):
    to = serializers.ChoiceField(exports.EVERY_EXPORT, default="odcs")
    dialect = serializers.CharField(max_length=30, default=None)
    table = serializers.CharField(max_length=255, default=None, help_text="Only this table.")


class LeftOutSerializer(serializers.Serializer):
    field = serializers.CharField()
    rule = serializers.CharField()
    reason = serializers.CharField()


class ExportSerializer(serializers.Serializer):
    document = serializers.CharField(source="text")
    not_checked = LeftOutSerializer(many=True, source="left_out", help_text="The rules that a check leaves out.")


@extend_schema(parameters=[OpenApiParameter("slug", str, "path")])
class Versions(viewsets.ReadOnlyModelViewSet):
    queryset = Version.objects.none()
    required_scope = Scope.PUBLISH
    lookup_url_kwarg = "number"
    lookup_value_regex = NUMBER

    def get_queryset(self) -> QuerySet[Version]:
        contract = get_object_or_404(Contract, slug=self.kwargs["slug"])
        rows = contract.versions.select_related("published_by")
        return rows.defer("document", "source", "changes") if self.action == "list" else rows

    def get_object(self) -> Version:
        return version_numbered(self.get_queryset(), self.kwargs["number"])

    def get_serializer_class(self) -> type[serializers.ModelSerializer]:
        return ListedVersionSerializer if self.action == "list" else VersionSerializer

    @extend_schema(request=NewVersionSerializer, responses={200: VersionSerializer, 201: VersionSerializer})
    def create(self, request: Request, slug: str) -> Response:
        """201 if published, 200 if it already was, and 409 with the reasons if the gate blocks."""
        contract, body = get_object_or_404(Contract, slug=slug), valid(NewVersionSerializer, request)
        document = read_document(body)
        with scorecard.noting_refusal(contract, document, actor=actor(request)):
            version, created = from_ci.publish(contract, document=document, **body, actor=actor(request))
        return Response(VersionSerializer(version).data, status=201 if created else 200)

    @extend_schema(responses=DiffSerializer)
    @action(detail=True, url_path=f"since/(?P<earlier>{NUMBER})")
    def since(self, request: Request, slug: str, number: str, earlier: str) -> Response:
        """What changed from any other version to this one."""
        return Response(
            compare(version_numbered(self.get_queryset(), earlier).parsed, self.get_object().parsed).as_json()
        )

    @extend_schema(parameters=[ExportQuery], responses=ExportSerializer)
    @action(detail=True)
    def export(self, request: Request, slug: str, number: str) -> Response:
        query = asked(ExportQuery, request)
        chosen = subsets.only(in_document.served(self.get_object()), query.pop("table"))
        return Response(ExportSerializer(exports.export(chosen, **query)).data)


router = SimpleRouter()
router.register(r"contracts/(?P<slug>[^/.]+)/versions", Versions, "version")
urlpatterns = router.urls
