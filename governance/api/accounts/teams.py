"""Teams, their members and invitations."""

from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api.access import actor
from governance.api.bodies import valid
from governance.models import Invitation, Team, User
from governance.services.accounts import invitations, teams
from governance.services.errors import NOT_A_SLUG


class TeamMemberSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "email", "name"]


class TeamSerializer(serializers.ModelSerializer):
    members = TeamMemberSerializer(many=True, read_only=True)

    class Meta:
        model = Team
        fields = ["slug", "name", "sso_group", "members", "created_at", "archived_at"]


class NewTeamSerializer(serializers.Serializer):
    slug = serializers.SlugField(max_length=100, error_messages={"invalid": NOT_A_SLUG})
    name = serializers.CharField(max_length=200, required=False)
    join = serializers.BooleanField(default=False, help_text="For an administrator. Anyone else always joins.")


class TeamChangeSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    sso_group = serializers.CharField(max_length=255, allow_blank=True, help_text="Administrators only.")


class NewMemberSerializer(serializers.Serializer):
    email = serializers.EmailField(max_length=254)


class NewInvitationSerializer(NewMemberSerializer):
    team = serializers.SlugRelatedField("slug", queryset=teams.live(), required=False, allow_null=True)


class InvitationSerializer(serializers.ModelSerializer):
    team = serializers.CharField(source="team.slug", allow_null=True)
    invited_by = serializers.EmailField(source="invited_by.email", allow_null=True)

    class Meta:
        model = Invitation
        fields = ["id", "email", "team", "invited_by", "created_at", "expires_at"]


class InvitedSerializer(serializers.Serializer):
    invitation = InvitationSerializer()
    link = serializers.CharField(help_text="Shown only this once.")
    emailed = serializers.BooleanField()
    mail_problem = serializers.CharField(allow_blank=True)


class TeamFilter(filters.FilterSet):
    archived = filters.BooleanFilter("archived_at", lookup_expr="isnull", exclude=True)
    member = filters.CharFilter("members__email", lookup_expr="iexact")


class Teams(viewsets.ReadOnlyModelViewSet):
    queryset = Team.objects.prefetch_related("members")
    serializer_class = TeamSerializer
    filterset_class = TeamFilter
    lookup_field = "slug"

    @extend_schema(request=NewTeamSerializer, responses={201: TeamSerializer})
    def create(self, request: Request) -> Response:
        team = teams.create(**valid(NewTeamSerializer, request), actor=actor(request))
        return Response(TeamSerializer(team).data, status=201)

    @extend_schema(request=TeamChangeSerializer)
    def partial_update(self, request: Request, slug: str) -> Response:
        teams.update(self.get_object(), **valid(TeamChangeSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def archive(self, request: Request, slug: str) -> Response:
        teams.archive(self.get_object(), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def restore(self, request: Request, slug: str) -> Response:
        teams.restore(self.get_object(), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=NewMemberSerializer, responses={200: TeamSerializer, 201: InvitedSerializer})
    @action(["post"], detail=True)
    def members(self, request: Request, slug: str) -> Response:
        """Someone who has an account joins at once (200). Anyone else is invited (201)."""
        body = valid(NewMemberSerializer, request)
        invited = invitations.add_or_invite(self.get_object(), **body, actor=actor(request))
        return Response(InvitedSerializer(invited).data, status=201) if invited else self.retrieve(request)

    @action(["delete"], detail=True, url_path=r"members/(?P<person>[0-9]{1,18})")
    def member(self, request: Request, slug: str, person: str) -> Response:
        team = self.get_object()
        teams.remove_member(team, get_object_or_404(User, pk=person), actor=actor(request))
        return Response(status=204)


class Invitations(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Invitations that are still open."""

    serializer_class = InvitationSerializer

    def get_queryset(self) -> QuerySet[Invitation]:
        return invitations.pending()

    @extend_schema(request=NewInvitationSerializer, responses={201: InvitedSerializer})
    def create(self, request: Request) -> Response:
        """Members invite to their team. Only an administrator invites to none."""
        invited = invitations.invite(**valid(NewInvitationSerializer, request), actor=actor(request))
        return Response(InvitedSerializer(invited).data, status=201)

    def destroy(self, request: Request, pk: Any) -> Response:
        invitations.withdraw(self.get_object(), actor=actor(request))
        return Response(status=204)


router = SimpleRouter()
router.register("teams", Teams, "team")
router.register("invitations", Invitations, "invitation")
urlpatterns = router.urls
