"""Proposals, their reviews and their discussion."""

from collections.abc import Callable
from typing import Any

import django_filters as filters
from django.conf import settings
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.contracts.routes import DocumentSerializer, read_document
from governance.api.contracts.verdicts import VerdictSerializer
from governance.api.contracts.versions import NUMBER, version_numbered
from governance.api.publishing.impact import ImpactSerializer
from governance.models import Comment, Contract, Proposal, Scope
from governance.services.publishing import drafting, impact, proposals, reviews, rivals, rollout


class ProposalChangeSerializer(DocumentSerializer):
    base = serializers.RegexField(f"^{NUMBER}$", required=False, help_text="The version that it was made from.")
    title = serializers.CharField(max_length=200, required=False)
    rationale = fields.prose()
    guide = fields.prose(help_text="The migration guide.")
    rollout = serializers.ChoiceField(Proposal.Rollout.values, required=False)
    notice_days = serializers.IntegerField(min_value=0, required=False, allow_null=True)
    raised = fields.texts(required=False, help_text="Keys of changes to treat as breaking.")
    replacements = serializers.DictField(child=fields.Paths(), required=False, help_text="Old path to new paths.")


class NewProposalSerializer(ProposalChangeSerializer):
    contract = fields.contract()
    draft = serializers.BooleanField(default=False, help_text="Keep it back from review.")
    reference = serializers.CharField(max_length=300, required=False, help_text="A pull request: one proposal each.")


class StepSerializer(serializers.Serializer):
    done = serializers.BooleanField()
    detail = serializers.CharField()

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attribute called `label`
        return {"label": serializers.CharField(), **super().get_fields()}


class CommentSerializer(serializers.ModelSerializer):
    author = serializers.EmailField(source="author.email")
    consumer = serializers.CharField(source="consumer.slug", allow_null=True)

    class Meta:
        model = Comment
        fields = ["id", "kind", "author", "consumer", "revision", "text", "answer", "answered_at", "created_at"]


class ListedProposalSerializer(serializers.ModelSerializer):
    contract = serializers.CharField(source="contract.slug")
    base = serializers.CharField(source="base.number")
    author = serializers.EmailField(source="author.email")
    url = serializers.SerializerMethodField()

    class Meta:
        model = Proposal
        fields = ["id", "url", "contract", "base", "title", "state", "grade", "rollout", "revision", "reference"]
        fields += ["author", "self_approved", "created_at", "updated_at"]

    def get_url(self, proposal: Proposal) -> str:
        return settings.FOREWARN_URL + proposal.get_absolute_url()


class ProposalSerializer(ListedProposalSerializer):
    version = serializers.CharField(source="parsed.version")
    approved_by = serializers.EmailField(source="approved_by.email", allow_null=True)
    replacements = serializers.DictField(child=fields.texts())
    raised = fields.texts()
    conflicts = serializers.SerializerMethodField(help_text="With a newer version, or with an approved proposal.")
    comments = CommentSerializer(many=True)
    first_step = serializers.SerializerMethodField(help_text="The minor version that ships the replacements.")
    gate = serializers.SerializerMethodField(help_text="Null once it is closed, or while it has conflicts.")
    checklist = serializers.SerializerMethodField()

    class Meta(ListedProposalSerializer.Meta):
        fields = [*ListedProposalSerializer.Meta.fields, "version", "document", "rationale", "guide", "notice_days"]
        fields += ["approved_by", "replacements", "raised", "conflicts", "first_step", "gate", "checklist"]
        fields += ["comments", "deprecations"]

    def get_conflicts(self, proposal: Proposal) -> list[str]:
        clashes = rivals.clashes(proposal) if proposal.is_open else []
        return [*proposal.conflicts, *(clash.message for clash in clashes)]

    def get_first_step(self, proposal: Proposal) -> str | None:
        return drafting.first_step(proposal) if proposal.is_open else None

    @extend_schema_field(VerdictSerializer(allow_null=True))
    def get_gate(self, proposal: Proposal) -> dict[str, Any] | None:
        if not proposal.is_open or self.get_conflicts(proposal):
            return None
        return rollout.verdict_on(proposal).as_json()

    @extend_schema_field(StepSerializer(many=True))
    def get_checklist(self, proposal: Proposal) -> Any:
        return StepSerializer(rollout.checklist(proposal) if proposal.is_open else [], many=True).data


class RemarkSerializer(serializers.Serializer):
    text = serializers.CharField(max_length=fields.MAX_TEXT_LENGTH)


class SeenSerializer(serializers.Serializer):
    revision = serializers.IntegerField(required=False, help_text="Refuse if the proposal has moved on from this.")


class ApprovalSerializer(SeenSerializer):
    text = fields.prose()


class ClosingSerializer(SeenSerializer):
    reason = fields.prose(default="")


class WithdrawalSerializer(ClosingSerializer):
    state = serializers.ChoiceField(Proposal.State.values, required=False, help_text="Refuse if it is now in another.")


class VoteSerializer(SeenSerializer):
    consumer = fields.consumer()
    kind = serializers.ChoiceField([kind.value for kind in Comment.VOTES])
    text = fields.prose()


class ProposalFilter(filters.FilterSet):
    contract = filters.CharFilter("contract__slug")
    state = filters.ChoiceFilter(choices=Proposal.State.choices)


def _with_document(body: dict[str, Any], contract: Contract) -> dict[str, Any]:
    if "document" in body:
        body["document"] = read_document(body)
    if "base" in body:
        body["base"] = version_numbered(contract.versions.all(), body["base"])
    return {name: value for name, value in body.items() if name not in ("format", "dialect")}


class Proposals(viewsets.ReadOnlyModelViewSet):
    queryset = Proposal.objects.select_related("contract", "base", "author")
    filterset_class = ProposalFilter

    @property
    def required_scope(self) -> str:
        """A pull request's token may open its proposal. Only a person's may review it."""
        return Scope.CHECK if self.action == "create" else Scope.WRITE

    def get_queryset(self) -> QuerySet[Proposal]:
        rows = super().get_queryset()
        if self.action == "list":
            return rows.defer("document", "base__document", "base__source", "base__changes")
        return rows.prefetch_related("comments__author", "comments__consumer")

    def get_serializer_class(self) -> type[serializers.ModelSerializer]:
        return ListedProposalSerializer if self.action == "list" else ProposalSerializer

    def _do(self, service: Callable[..., Any], body: type[serializers.Serializer] | None = None) -> Response:
        service(self.get_object(), **(valid(body, self.request) if body else {}), actor=actor(self.request))
        return self.retrieve(self.request)

    @extend_schema(request=NewProposalSerializer, responses={201: ProposalSerializer})
    def create(self, request: Request) -> Response:
        """Propose a document. With a `reference`, that pull request's open proposal is updated if it has one."""
        body = valid(NewProposalSerializer, request)
        body, submit = _with_document(body, body["contract"]), not body["draft"]
        del body["draft"]
        if "reference" in body:
            proposal = proposals.propose_for(**body, actor=actor(request))
        else:
            proposal = proposals.create(**body, submit=submit, actor=actor(request))
        return Response(ProposalSerializer(proposal).data, status=201)

    @extend_schema(request=ProposalChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        proposal = self.get_object()
        body = _with_document(valid(ProposalChangeSerializer, request), proposal.contract)
        proposals.update(proposal, **body, actor=actor(request))
        return self.retrieve(request)

    @extend_schema(responses=ImpactSerializer)
    @action(detail=True, url_path="impact")
    def effects(self, request: Request, pk: str) -> Response:
        """Whom it reaches and what they have said, and a view that keeps the old shape."""
        return Response(ImpactSerializer(impact.of(self.get_object())).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def submit(self, request: Request, pk: str) -> Response:
        return self._do(proposals.submit)

    @extend_schema(request=ApprovalSerializer)
    @action(["post"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:
        """In place, this ships the replacements and announces each break. Side by side, it publishes the new major."""
        return self._do(reviews.approve, ApprovalSerializer)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def announce(self, request: Request, pk: str) -> Response:
        """Announce its breaks again, after one of its deprecations was cancelled."""
        return self._do(reviews.announce)

    @extend_schema(request=ClosingSerializer)
    @action(["post"], detail=True)
    def reject(self, request: Request, pk: str) -> Response:
        return self._do(reviews.reject, ClosingSerializer)

    @extend_schema(request=WithdrawalSerializer)
    @action(["post"], detail=True)
    def withdraw(self, request: Request, pk: str) -> Response:
        return self._do(proposals.withdraw, WithdrawalSerializer)

    @extend_schema(request=SeenSerializer)
    @action(["post"], detail=True)
    def publish(self, request: Request, pk: str) -> Response:
        """409 with the reasons until the checklist is complete."""
        return self._do(rollout.publish, SeenSerializer)

    @extend_schema(request=VoteSerializer)
    @action(["post"], detail=True)
    def votes(self, request: Request, pk: str) -> Response:
        return self._do(reviews.vote, VoteSerializer)

    @extend_schema(request=RemarkSerializer)
    @action(["post"], detail=True)
    def comments(self, request: Request, pk: str) -> Response:
        return self._do(reviews.comment, RemarkSerializer)

    @extend_schema(request=RemarkSerializer)
    @action(["post"], detail=True, url_path=r"comments/(?P<comment>[0-9]{1,18})/answer")
    def answer(self, request: Request, pk: str, comment: str) -> Response:
        """The owner's written answer to an objection."""
        objection = get_object_or_404(self.get_object().comments, pk=comment)
        reviews.answer(objection, **valid(RemarkSerializer, request), actor=actor(request))
        return self.retrieve(request)


router = SimpleRouter()
router.register("proposals", Proposals, "proposal")
urlpatterns = router.urls
