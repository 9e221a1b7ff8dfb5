"""Deprecations, their usage tables, and consumers' replies."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import Any

import django_filters as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.deprecations.doubts import AcceptanceSerializer, DoubtSerializer
from governance.api.deprecations.usage_table import UsageQuery, UsageRowSerializer, page_of_usage
from governance.api.publishing.proposals import ProposalSerializer
from governance.engine.limits import MAX_PATH_LENGTH
from governance.models import Deprecation, Reply
from governance.services.consumers import replies
from governance.services.deprecations import accepting, assessments, lifecycle
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.stages import went_out
from governance.services.publishing import proposals


class Day(serializers.DateField):
    """A date. Of a whole timestamp, the date as it is written."""

    def to_internal_value(self, value: Any) -> date:
        with suppress(TypeError, ValueError):
            return datetime.fromisoformat(value).date()
        return super().to_internal_value(value)


class AmendmentSerializer(serializers.Serializer):
    replacement = fields.Paths()
    replacement_to_come = serializers.BooleanField(
        required=False, help_text="Whether it may be unpublished. By default it may, unless it looks misspelt."
    )
    guide = fields.prose()


class NewDeprecationSerializer(AmendmentSerializer):
    contract = fields.contract()
    field = serializers.CharField(max_length=MAX_PATH_LENGTH, required=False, allow_null=True, allow_blank=True)
    major = fields.major(help_text="With no field, this whole major is deprecated. With one, the newest by default.")
    sunset = Day(required=False, allow_null=True, help_text="By default, the earliest allowed.")
    reason = fields.prose()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.get("field") and attrs.get("major") is None:
            raise serializers.ValidationError({"field": "Name a field, or a major to deprecate all of it."})
        return {**attrs, "field": attrs.get("field") or ""}


class ReasonSerializer(serializers.Serializer):
    reason = fields.prose(default="")


class MoveSerializer(ReasonSerializer):
    sunset = Day()


class DeprecationSerializer(serializers.ModelSerializer):
    """Pass `assessments` in the context, by the id of each deprecation."""

    contract = serializers.CharField(source="contract.slug")
    major = serializers.IntegerField(source="track.major")
    replacement = fields.texts(source="replacements")
    stage = serializers.SerializerMethodField(help_text="announced, escalated, final or sunset")
    escalated_at = serializers.SerializerMethodField(help_text="When an escalation first went out, if one has.")
    ready = serializers.SerializerMethodField()
    blockers = serializers.SerializerMethodField()
    doubts = serializers.SerializerMethodField(help_text="Doubts and dependents, the open ones first.")
    remaining = serializers.SerializerMethodField(help_text="Consumers and logins that are active or unknown.")

    class Meta:
        model = Deprecation
        fields = ["id", "contract", "major", "kind", "field", "change_message", "replacement", "reason", "guide"]
        fields += ["state", "stage", "ready", "blockers", "doubts", "remaining", "proposal", "sunset", "announced_at"]
        fields += ["escalated_at"]
        fields += ["escalate_at", "final_at", "sunset_at", "overridden_at", "override_reason", "closed_at"]

    def _assessed(self, deprecation: Deprecation) -> Assessment:
        return self.context["assessments"][deprecation.pk]

    def get_stage(self, deprecation: Deprecation) -> str:
        return self._assessed(deprecation).stage.name.lower()

    def get_escalated_at(self, deprecation: Deprecation) -> datetime | None:
        return went_out(self._assessed(deprecation)).escalation

    def get_ready(self, deprecation: Deprecation) -> bool:
        return self._assessed(deprecation).ready

    def get_blockers(self, deprecation: Deprecation) -> list[str]:
        return list(self._assessed(deprecation).blockers)

    @extend_schema_field(DoubtSerializer(many=True))
    def get_doubts(self, deprecation: Deprecation) -> Any:
        return DoubtSerializer(self._assessed(deprecation).doubts, many=True).data

    def get_remaining(self, deprecation: Deprecation) -> list[str]:
        return [party.name for party in self._assessed(deprecation).remaining]


REPLY_ID = OpenApiParameter("reply", int, OpenApiParameter.PATH)


class ReplySerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    consumer = fields.consumer()
    kind = serializers.ChoiceField(
        Reply.Kind.values, help_text="migrated also means ready, where the field stays. withdrawn takes that back."
    )
    text = fields.prose()
    until = serializers.DateField(required=False, allow_null=True, help_text="For more_time.")
    declined_at = serializers.DateTimeField(read_only=True, allow_null=True)
    decline_reason = serializers.CharField(read_only=True)
    created_at = serializers.DateTimeField(read_only=True)


class DeprecationFilter(filters.FilterSet):
    contract = filters.CharFilter("contract__slug")
    team = filters.CharFilter("contract__team__slug")
    state = filters.ChoiceFilter(choices=Deprecation.State.choices)


class Deprecations(viewsets.ReadOnlyModelViewSet):
    queryset = assessments.deprecations()
    serializer_class = DeprecationSerializer
    filterset_class = DeprecationFilter

    def get_serializer(self, *args: Any, **options: Any) -> Any:
        shown = (args[0] if options.get("many") else args) if args else ()
        assessed = {each.deprecation.pk: each for each in assessments.assess_all(shown)} if shown else {}
        context = {**self.get_serializer_context(), "assessments": assessed}
        return super().get_serializer(*args, **{**options, "context": context})

    def _do(self, service: Callable[..., object], body: type[serializers.Serializer]) -> Response:
        service(self.get_object(), **valid(body, self.request), actor=actor(self.request))
        return self.retrieve(self.request)

    @extend_schema(request=NewDeprecationSerializer, responses={201: DeprecationSerializer})
    def create(self, request: Request) -> Response:
        deprecation = lifecycle.deprecate(**valid(NewDeprecationSerializer, request), actor=actor(request))
        return Response(self.get_serializer(deprecation).data, status=201)

    @extend_schema(request=AmendmentSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        return self._do(lifecycle.amend, AmendmentSerializer)

    @extend_schema(request=MoveSerializer)
    @action(["post"], detail=True)
    def extend(self, request: Request, pk: str) -> Response:
        return self._do(lifecycle.extend, MoveSerializer)

    @extend_schema(request=MoveSerializer)
    @action(["post"], detail=True)
    def shorten(self, request: Request, pk: str) -> Response:
        """An override: it needs a reason."""
        return self._do(lifecycle.shorten, MoveSerializer)

    @extend_schema(request=ReasonSerializer)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        return self._do(lifecycle.cancel, ReasonSerializer)

    @extend_schema(request=ReasonSerializer)
    @action(["post"], detail=True)
    def override(self, request: Request, pk: str) -> Response:
        """After the sunset, stop waiting for those that remain. It needs a reason."""
        return self._do(lifecycle.override, ReasonSerializer)

    @extend_schema(request=AcceptanceSerializer)
    @action(["post"], detail=True, url_path="doubts/(?P<doubt>[^/]+)/accept")
    def accept_doubt(self, request: Request, pk: str, doubt: str) -> Response:
        """Accept one doubt as it stands now, or say that the same migration handles a dependent."""
        return self._do(partial(accepting.accept, doubt_id=doubt), AcceptanceSerializer)

    @extend_schema(request=None, responses=ProposalSerializer)
    @action(["post"], detail=True, url_path="propose-removal")
    def propose_removal(self, request: Request, pk: str) -> Response:
        """The proposal that carries this out, opened if there is none."""
        return Response(ProposalSerializer(proposals.propose_removal(self.get_object(), actor=actor(request))).data)

    @extend_schema(parameters=[UsageQuery], responses=UsageRowSerializer(many=True), filters=False)
    @action(detail=True)
    def usage(self, request: Request, pk: str) -> Response:
        return page_of_usage(self, Deprecation.objects.filter(pk=self.get_object().pk))

    @extend_schema(responses=ReplySerializer(many=True), filters=False)
    @action(detail=True)
    def replies(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(self.get_object().replies.select_related("consumer"))
        return self.get_paginated_response(ReplySerializer(page, many=True).data)

    @extend_schema(request=ReplySerializer, responses={201: ReplySerializer})
    @replies.mapping.post
    def reply(self, request: Request, pk: str) -> Response:
        """For a consumer: acknowledge, claim to be done or take that back, or ask for more time."""
        said = replies.reply(self.get_object(), **valid(ReplySerializer, request), actor=actor(request))
        return Response(ReplySerializer(said).data, status=201)

    @extend_schema(request=ReasonSerializer, responses=ReplySerializer, parameters=[REPLY_ID])
    @action(["post"], detail=True, url_path="replies/(?P<reply>[0-9]+)/decline")
    def decline(self, request: Request, pk: str, reply: str) -> Response:
        """Say no to a request for more time. It needs a reason, which the consumer reads."""
        asked = get_object_or_404(self.get_object().replies.all(), pk=reply)
        replies.decline(asked, reason=valid(ReasonSerializer, request).get("reason", ""), actor=actor(request))
        return Response(ReplySerializer(asked).data)


router = SimpleRouter()
router.register("deprecations", Deprecations, "deprecation")
urlpatterns = router.urls
