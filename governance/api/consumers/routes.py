"""Consumers, and the logins that belong to nobody and are ignored."""

from functools import cached_property
from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.models import Consumer, Identity, IgnoredLogin, leavers
from governance.services.consumers import dependencies
from governance.services.consumers import registry as consumers
from governance.services.errors import NOT_A_SLUG
from governance.services.text_search import Query


class Contact(serializers.CharField):
    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation(data) or ""


class Cadence(serializers.ChoiceField):
    def run_validation(self, data: Any = serializers.empty) -> Any:
        """Null is the same as leaving it out, and case is forgiven."""
        given = serializers.empty if data is None else data.lower() if isinstance(data, str) else data
        return super().run_validation(given)


class ConsumerChangeSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=300, required=False, allow_blank=True, help_text="Shown for the slug.")
    team = fields.team()
    contact = Contact(
        max_length=254, required=False, allow_blank=True, allow_null=True, help_text="An address, or a name."
    )
    cadence = Cadence(Consumer.Cadence.values, required=False, help_text="daily by default.")
    kind = serializers.ChoiceField(Consumer.Kind.values, required=False)
    description = fields.prose()
    logins = fields.Names()
    applications = fields.Names()
    tags = fields.Names(help_text="Query tags, such as dbt:model.finance.*")


class NewConsumerSerializer(ConsumerChangeSerializer):
    slug = serializers.SlugField(max_length=100, error_messages={"invalid": NOT_A_SLUG})


class IdentitySerializer(serializers.Serializer):
    kind = serializers.CharField()
    value = serializers.CharField()
    login = serializers.CharField(help_text="Under which it was claimed: * for any, and empty for the consumer's own.")


class ConsumerSerializer(serializers.ModelSerializer):
    team = serializers.CharField(source="team.slug")
    contact = serializers.CharField()
    contact_has_left = serializers.SerializerMethodField(help_text="The account with that address was deactivated.")
    logins = serializers.SerializerMethodField()
    applications = serializers.SerializerMethodField()
    tags = serializers.SerializerMethodField()
    identities = IdentitySerializer(many=True)

    class Meta:
        model = Consumer
        fields = ["slug", "team", "contact", "cadence", "kind", "description", "logins", "applications", "tags"]
        fields += ["identities", "name", "contact_has_left", "unclaimed", "created_at", "archived_at"]

    @cached_property
    def _deactivated(self) -> set[str]:
        return leavers.deactivated_addresses()

    def get_contact_has_left(self, consumer: Consumer) -> bool:
        return consumer.contact.lower() in self._deactivated

    def get_logins(self, consumer: Consumer) -> list[str]:
        return consumer.known_as(Identity.Kind.LOGIN)

    def get_applications(self, consumer: Consumer) -> list[str]:
        return consumer.known_as(Identity.Kind.APPLICATION)

    def get_tags(self, consumer: Consumer) -> list[str]:
        return consumer.known_as(Identity.Kind.TAG)


class ClaimSerializer(serializers.Serializer):
    value = serializers.CharField(max_length=255)
    kind = serializers.ChoiceField(Identity.Kind.values, required=False, help_text="login by default.")
    login = serializers.CharField(
        max_length=255,
        required=False,
        allow_blank=True,
        help_text="Under which a tag or an application is claimed: * for any, by default the one it was seen under.",
    )


class ArchivingSerializer(serializers.Serializer):
    reason = fields.prose()


class ComparedFieldSerializer(serializers.Serializer):
    field = serializers.CharField(help_text="Empty for the whole contract.")
    match = serializers.ChoiceField([each.value for each in dependencies.Match])
    last_read_at = serializers.DateTimeField(allow_null=True)
    evidence = serializers.CharField(allow_null=True)
    places = fields.texts(help_text="The dbt models, dashboards and applications behind its reads.")


class DependencySerializer(serializers.Serializer):
    contract = serializers.CharField(source="track.contract.slug")
    major = serializers.IntegerField(source="track.major")
    subscription = serializers.IntegerField(source="subscription.pk", allow_null=True)
    undeclared = serializers.ListField(child=serializers.CharField(), help_text="Read, and not subscribed to.")
    comparison = ComparedFieldSerializer(source="lines", many=True)


class ConsumerFilter(filters.FilterSet):
    team = filters.CharFilter("team__slug")
    q = filters.CharFilter(method="search", label="Words in its name, description, contact or logins")
    archived = filters.BooleanFilter("archived_at", lookup_expr="isnull", exclude=True)

    def search(self, rows: QuerySet[Consumer], name: str, text: str) -> QuerySet[Consumer]:
        return rows.filter(Query(text).consumers())


class Consumers(viewsets.ReadOnlyModelViewSet):
    queryset = Consumer.objects.select_related("team").prefetch_related("identities")
    serializer_class = ConsumerSerializer
    filterset_class = ConsumerFilter
    lookup_field = "slug"

    @extend_schema(request=NewConsumerSerializer, responses={201: ConsumerSerializer})
    def create(self, request: Request) -> Response:
        """Register a consumer, or claim one that a contract only named."""
        consumer = consumers.create(**valid(NewConsumerSerializer, request), actor=actor(request))
        return Response(ConsumerSerializer(consumer).data, status=201)

    @extend_schema(request=ConsumerChangeSerializer)
    def partial_update(self, request: Request, slug: str) -> Response:
        consumers.update(self.get_object(), **valid(ConsumerChangeSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(responses=DependencySerializer(many=True), filters=False)
    @action(detail=True, url_path="dependencies")
    def depends_on(self, request: Request, slug: str) -> Response:
        """What it declared, against what it was seen reading."""
        page = self.paginate_queryset(dependencies.of(self.get_object()))
        return self.get_paginated_response(DependencySerializer(page, many=True).data)

    @extend_schema(request=ClaimSerializer)
    @action(["post"], detail=True)
    def claim(self, request: Request, slug: str) -> Response:
        """Say that a login, an application name or a query tag is this consumer's."""
        consumers.claim(self.get_object(), **valid(ClaimSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=ArchivingSerializer)
    @action(["post"], detail=True)
    def archive(self, request: Request, slug: str) -> Response:
        consumers.archive(self.get_object(), **valid(ArchivingSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def restore(self, request: Request, slug: str) -> Response:
        consumers.restore(self.get_object(), actor=actor(request))
        return self.retrieve(request)


class IgnoredLoginSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    contract = fields.contract()
    login = serializers.CharField(max_length=255)
    reason = serializers.CharField(max_length=fields.MAX_TEXT_LENGTH)


class IgnoredLoginFilter(filters.FilterSet):
    contract = filters.CharFilter("contract__slug")


class IgnoredLogins(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Unregistered logins whose reads a contract's owner does not wait for."""

    queryset = IgnoredLogin.objects.select_related("contract")
    serializer_class = IgnoredLoginSerializer
    filterset_class = IgnoredLoginFilter

    def create(self, request: Request) -> Response:
        ignored = consumers.ignore_login(**valid(IgnoredLoginSerializer, request), actor=actor(request))
        return Response(IgnoredLoginSerializer(ignored).data, status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        ignored = self.get_object()
        consumers.unignore_login(ignored.contract, login=ignored.login, actor=actor(request))
        return Response(status=204)


router = SimpleRouter()
router.register("consumers", Consumers, "consumer")
router.register("ignored-logins", IgnoredLogins, "ignored-login")
urlpatterns = router.urls
