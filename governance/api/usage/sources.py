"""Sources with their coverage, and the logins that belong to nobody."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import asked, valid
from governance.api.ingest.batches import TakeBackQuery
from governance.api.ingest.spans import SpanSerializer
from governance.models import Batch, Binding, Scope, Source
from governance.services.ingest import merging, servers, taking_back
from governance.services.usage import sources, unregistered


class CoveredSerializer(serializers.Serializer):
    spans = SpanSerializer(many=True)
    gaps = SpanSerializer(many=True)
    until = serializers.DateTimeField(allow_null=True)


class SourceSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="source.pk")
    name = serializers.CharField(source="source.name")
    former_names = fields.texts(source="source.former_names", help_text="Batches sent under these arrive here too.")
    scanned = serializers.BooleanField(source="source.scanned", help_text="Forewarn has read logs for it.")
    platform = serializers.CharField(source="source.platform")
    team = serializers.CharField(source="source.team.slug", allow_null=True)
    trusted = serializers.BooleanField(source="source.trusted")
    keeps_queries = serializers.BooleanField(source="source.keeps_queries")
    last_received_at = serializers.DateTimeField(source="source.last_received_at", allow_null=True)
    coverage = CoveredSerializer(source="covered", help_text="The time that it covers for any of its contracts.")
    bound = serializers.IntegerField(help_text="How many contracts wait for its logs.")
    silent = serializers.BooleanField(source="silent_for", help_text="For one of them, its logs are over 2 days old.")


class SourceChangeSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100, help_text="A former name goes on working.")
    team = fields.team(required=False, allow_null=True, help_text="Its members can send to the source.")
    trusted = serializers.BooleanField(required=False, help_text="It may report on every team's contracts.")
    keeps_queries = serializers.BooleanField(required=False, help_text="Those that read a deprecated field.")


class MergeSerializer(serializers.Serializer):
    into = fields.Named("name", queryset=Source.objects.all(), help_text="The name of the source that stays.")


class ServerSerializer(serializers.Serializer):
    server = serializers.IntegerField(source="number")
    name = serializers.CharField(source="label")
    gone = serializers.BooleanField()
    span = SpanSerializer(help_text="From the start of its earliest coverage to the end of its latest.")
    latest_log = serializers.CharField()


class ServerGoneSerializer(serializers.Serializer):
    server = serializers.IntegerField(source="number")
    reason = serializers.CharField(max_length=fields.MAX_TEXT_LENGTH)


class BindingSerializer(serializers.ModelSerializer[Binding]):
    contract = serializers.CharField(source="contract.slug")
    coverage = serializers.SerializerMethodField()
    silent = serializers.SerializerMethodField()

    class Meta:
        model = Binding
        fields = ["contract", "coverage", "silent", "unbound_at", "unbound_reason"]

    def get_coverage(self, binding: Binding) -> CoveredSerializer:
        return CoveredSerializer(sources.covered_by(binding)).data  # type: ignore[return-value]

    def get_silent(self, binding: Binding) -> bool:
        return not binding.unbound_at and sources.covered_by(binding).is_silent


class BindSerializer(serializers.Serializer):
    contract = fields.contract()


class UnbindSerializer(BindSerializer):
    reason = serializers.CharField(max_length=fields.MAX_TEXT_LENGTH)


class ReceivedBatchSerializer(serializers.ModelSerializer[Batch]):
    batch = serializers.CharField(source="key")
    sent_by = serializers.CharField(source="sent_by.email")

    class Meta:
        model = Batch
        fields = ["batch", "label", "rows", "covers_from", "covers_to", "scanned", "server", "upload"]
        fields += ["sent_by", "received_at"]


class Sources(viewsets.GenericViewSet):
    """Where logs come from, and the time for which they are complete."""

    queryset = sources.everything()
    serializer_class = SourceSerializer
    filterset_fields = ["name"]
    lookup_value_regex = "[0-9]+"

    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        return self.get_paginated_response(SourceSerializer(sources.overviews(page), many=True).data)

    def retrieve(self, request: Request, pk: str = "") -> Response:
        return Response(SourceSerializer(sources.overviews([self.get_object()])[0]).data)

    @extend_schema(request=SourceChangeSerializer, responses={201: SourceSerializer})
    def create(self, request: Request) -> Response:
        """For an administrator, to trust a source before its first batch."""
        source = sources.create(**valid(SourceChangeSerializer, request), actor=actor(request))
        return Response(SourceSerializer(sources.overviews([source])[0]).data, status=201)

    @extend_schema(request=SourceChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        sources.update(self.get_object(), **valid(SourceChangeSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(responses=BindingSerializer(many=True), filters=False)
    @action(detail=True)
    def contracts(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(self.get_object().bindings.select_related("contract"))
        return self.get_paginated_response(BindingSerializer(page, many=True).data)

    @extend_schema(responses=ReceivedBatchSerializer(many=True), filters=False)
    @action(detail=True)
    def batches(self, request: Request, pk: str) -> Response:
        received = self.get_object().batches.select_related("sent_by").defer("vouches", "marks")
        received = received.order_by("-received_at", "-id")
        return self.get_paginated_response(ReceivedBatchSerializer(self.paginate_queryset(received), many=True).data)

    @extend_schema(request=MergeSerializer)
    @action(["post"], detail=True)
    def merge(self, request: Request, pk: str) -> Response:
        """Move its batches and contracts to another source, which is the same database. Gives that source."""
        into = valid(MergeSerializer, request)["into"]
        merging.merge(self.get_object(), into=into, actor=actor(request))
        return Response(SourceSerializer(sources.overviews([into])[0]).data)

    @extend_schema(responses=ServerSerializer(many=True), filters=False)
    @action(detail=True)
    def servers(self, request: Request, pk: str) -> Response:
        """The database servers that its logs come from, if there is more than one."""
        page = self.paginate_queryset(servers.rows(self.get_object()))
        return self.get_paginated_response(ServerSerializer(page, many=True).data)

    @extend_schema(request=ServerGoneSerializer)
    @action(["post"], detail=True, url_path="server-gone")
    def server_gone(self, request: Request, pk: str) -> Response:
        """Stop waiting for one server's logs."""
        servers.retire(self.get_object(), **valid(ServerGoneSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=UnbindSerializer, responses=BindingSerializer)
    @action(["post"], detail=True)
    def unbind(self, request: Request, pk: str) -> Response:
        """For a contract's owner: stop waiting for this source's logs."""
        binding = sources.unbind(self.get_object(), **valid(UnbindSerializer, request), actor=actor(request))
        return Response(BindingSerializer(binding).data)

    @extend_schema(request=BindSerializer, responses=BindingSerializer)
    @action(["post"], detail=True)
    def bind(self, request: Request, pk: str) -> Response:
        """Undo an unbinding."""
        binding = sources.bind_again(self.get_object(), **valid(BindSerializer, request), actor=actor(request))
        return Response(BindingSerializer(binding).data)


class StrangerQuery(serializers.Serializer):
    contract = serializers.CharField(required=False, allow_blank=True)
    q = serializers.CharField(source="words", required=False, allow_blank=True, help_text="Part of any of its names.")


class UnregisteredLoginSerializer(serializers.Serializer):
    login = serializers.CharField()
    contracts = fields.texts()
    applications = fields.texts()
    tags = fields.texts()
    last_read_at = serializers.DateTimeField()

    def to_representation(self, stranger: unregistered.UnregisteredLogin) -> dict[str, Any]:
        names = {"contracts": [seen.slug for seen in stranger.contracts]}
        names |= {"applications": [*stranger.applications], "tags": [*stranger.tags]}
        return super().to_representation(vars(stranger) | {key: sorted(each) for key, each in names.items()})


class Readers(GenericAPIView):
    filter_backends = ()

    @extend_schema(parameters=[StrangerQuery], responses=UnregisteredLoginSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Logins that read a contract and belong to nobody. See `consumers/{slug}/claim/` and `ignored-logins/`."""
        page = self.paginate_queryset(unregistered.strangers(**asked(StrangerQuery, request)))
        return self.get_paginated_response(UnregisteredLoginSerializer(page, many=True).data)


class SourceBatch(APIView):
    required_scope = Scope.USAGE

    @extend_schema(parameters=[TakeBackQuery], responses={204: None})
    def delete(self, request: Request, pk: int, batch: str) -> Response:
        """Take a batch back by its name, with its reads and coverage."""
        found = get_object_or_404(Batch.objects.select_related("source"), source=pk, key=batch)
        taking_back.take_back_batch(found, **asked(TakeBackQuery, request), actor=actor(request))
        return Response(status=204)


router = SimpleRouter()
router.register("sources", Sources, "source")
urlpatterns = [
    path("readers/", Readers.as_view(), name="readers"),
    path("sources/<int:pk>/batches/<path:batch>/", SourceBatch.as_view(), name="source-batch"),
    *router.urls,
]
