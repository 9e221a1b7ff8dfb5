"""Contracts and their versions."""

from functools import cached_property
from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.contracts.verdicts import VerdictSerializer
from governance.engine import formats
from governance.engine.limits import MAX_SLUG_LENGTH, MAX_VERSION_LENGTH
from governance.models import Contract, Scope, leavers
from governance.services import documents
from governance.services.contracts import gate, intake
from governance.services.contracts import registry as contracts
from governance.services.deprecations import in_document
from governance.services.documents import Document
from governance.services.quality import service_levels
from governance.services.text_search import Query


class DocumentSerializer(serializers.Serializer):
    document = fields.document()
    format = serializers.ChoiceField(formats.FORMATS, required=False, help_text="Detected if left out.")
    dialect = serializers.CharField(max_length=30, required=False)


def read_document(body: dict[str, Any]) -> Document:
    """Take a DocumentSerializer's keys out of a body, and read the document."""
    return documents.read(body.pop("document"), format=body.pop("format", None), dialect=body.pop("dialect", None))


class NewContractSerializer(DocumentSerializer):
    team = fields.team()
    owner = fields.person(required=False, help_text="The caller by default.")
    managed_in = serializers.ChoiceField(Contract.Managed.values, required=False, help_text="git by default.")
    id = serializers.CharField(max_length=MAX_SLUG_LENGTH, required=False, help_text="In place of the document's own.")
    name = serializers.CharField(max_length=200, required=False)
    version = serializers.CharField(max_length=MAX_VERSION_LENGTH, required=False)


class ContractChangeSerializer(serializers.Serializer):
    team = fields.team()
    owner = fields.person()
    managed_in = serializers.ChoiceField(Contract.Managed.values)


class ListedContractSerializer(serializers.ModelSerializer):
    version = serializers.CharField(source="latest.number")
    team = serializers.CharField(source="team.slug")
    owner = serializers.EmailField(source="owner.email")
    owner_active = serializers.BooleanField(source="owner.is_active")
    owner_has_left = serializers.SerializerMethodField(help_text="They were deactivated, or are not in the team.")
    majors = serializers.SerializerMethodField(help_text="The major versions that are served.")
    health = serializers.SerializerMethodField(help_text=", ".join(service_levels.Health))

    class Meta:
        model = Contract
        fields = ["slug", "name", "description", "version", "majors", "team", "owner", "owner_active", "managed_in"]
        fields += ["owner_has_left", "health", "created_at", "archived_at"]

    def get_owner_has_left(self, contract: Contract) -> bool:
        return contract.pk in self._ownerless

    @cached_property
    def _ownerless(self) -> set[int]:
        """Asked once for a whole page."""
        return set(leavers.contracts_without_owner().values_list("pk", flat=True))

    def get_health(self, contract: Contract) -> str:
        return service_levels.health_of(contract)

    def get_majors(self, contract: Contract) -> list[int]:
        return [track.major for track in contract.tracks.all() if not track.retired_at]


class ContractSerializer(ListedContractSerializer):
    document = serializers.SerializerMethodField(help_text="The newest version as ODCS, with today's deprecations.")
    warnings = serializers.SerializerMethodField()

    class Meta(ListedContractSerializer.Meta):
        fields = [*ListedContractSerializer.Meta.fields, "document", "warnings"]

    def get_document(self, contract: Contract) -> str:
        return in_document.served_text(contract.latest) if contract.latest else ""

    def get_warnings(self, contract: Contract) -> list[str]:
        problems = self.context.get("problems")
        if problems is None:
            problems = intake.problems(documents.of(self.get_document(contract)))
        return [str(problem) for problem in problems]


class MajorSerializer(serializers.Serializer):
    major = fields.major(help_text="The newest by default.")


class ContractFilter(filters.FilterSet):
    team = filters.CharFilter("team__slug")
    owner = filters.CharFilter("owner__email", lookup_expr="iexact")
    archived = filters.BooleanFilter("archived_at", lookup_expr="isnull", exclude=True)
    q = filters.CharFilter(method="search", label="Words in its names, its description or its fields")

    def search(self, rows: QuerySet[Contract], name: str, text: str) -> QuerySet[Contract]:
        return rows.filter(Query(text).contracts())


class Contracts(viewsets.ReadOnlyModelViewSet):
    queryset = Contract.objects.select_related("latest", "team", "owner").prefetch_related("tracks")
    filterset_class = ContractFilter
    lookup_field = "slug"

    @property
    def required_scope(self) -> str:
        scopes = {"create": Scope.PUBLISH, "retire": Scope.PUBLISH, "check_removal": Scope.CHECK}
        return scopes.get(self.action, Scope.WRITE)

    def get_queryset(self) -> QuerySet[Contract]:
        rows = service_levels.with_health(super().get_queryset()).defer("latest__source", "latest__changes")
        return rows.defer("latest__document") if self.action == "list" else rows

    def get_serializer_class(self) -> type[serializers.ModelSerializer]:
        return ListedContractSerializer if self.action == "list" else ContractSerializer

    @extend_schema(request=NewContractSerializer, responses={201: ContractSerializer})
    def create(self, request: Request) -> Response:
        body = valid(NewContractSerializer, request)
        document = intake.named(read_document(body), **{key: body.pop(key, "") for key in ("id", "name", "version")})
        version = contracts.register(document=document, **body, actor=actor(request))
        context = {"problems": intake.problems(document)}
        return Response(ContractSerializer(version.contract, context=context).data, status=201)

    @extend_schema(request=ContractChangeSerializer)
    def partial_update(self, request: Request, slug: str) -> Response:
        """Hand it to another owner or team, or change where it is managed."""
        contracts.update(self.get_object(), **valid(ContractChangeSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=MajorSerializer)
    @action(["post"], detail=True)
    def retire(self, request: Request, slug: str) -> Response:
        """Stop serving a major whose deprecation is ready."""
        contracts.retire(self.get_object(), **valid(MajorSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=MajorSerializer, responses=VerdictSerializer)
    @action(["post"], detail=True, url_path="check-removal")
    def check_removal(self, request: Request, slug: str) -> Response:
        """The gate's verdict on deleting the contract's file. It changes nothing."""
        return Response(gate.check_removal(self.get_object(), **valid(MajorSerializer, request)).as_json())


router = SimpleRouter()
router.register("contracts", Contracts, "contract")
urlpatterns = router.urls
