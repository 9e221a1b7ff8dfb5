"""People, the caller, and the caller's tokens."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.models import Scope, Token, User
from governance.services.accounts import passwords, people, tokens
from governance.services.contracts import registry as contracts

MAX_PASSWORD_LENGTH = 1000


class PersonSerializer(serializers.ModelSerializer):
    teams: serializers.Field = serializers.SlugRelatedField("slug", many=True, read_only=True)

    class Meta:
        model = User
        fields = ["id", "email", "name", "is_admin", "is_active", "teams", "created_at"]


class NameSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200, allow_blank=True)


class PersonChangeSerializer(NameSerializer):
    is_admin = serializers.BooleanField()
    is_active = serializers.BooleanField()


class PasswordChangeSerializer(serializers.Serializer):
    current = serializers.CharField(max_length=MAX_PASSWORD_LENGTH, trim_whitespace=False)
    password = serializers.CharField(max_length=MAX_PASSWORD_LENGTH, trim_whitespace=False)


class PasswordLinkSerializer(serializers.Serializer):
    link = serializers.CharField()


class NewOwnerSerializer(serializers.Serializer):
    owner = fields.person(required=False, help_text="The caller by default.")


class TakenOverSerializer(serializers.Serializer):
    taken = fields.texts()
    left = fields.texts()


class NewTokenSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    scopes = serializers.ListField(child=serializers.ChoiceField(Scope.choices), allow_empty=False)
    expires_at = serializers.DateTimeField(required=False, allow_null=True, help_text="Never after the caller's own.")


class TokenSerializer(serializers.ModelSerializer):
    owner = serializers.EmailField(source="user.email")
    scopes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Token
        fields = ["id", "name", "owner", "hint", "scopes", "created_at", "expires_at", "last_used_at"]


class CreatedTokenSerializer(TokenSerializer):
    token = serializers.SerializerMethodField(help_text="Shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]

    def get_token(self, token: Token) -> str:
        return self.context["secret"]


def _token_used(request: Request) -> Token | None:
    return request.auth if isinstance(request.auth, Token) else None


class Me(APIView):
    @extend_schema(responses=PersonSerializer)
    def get(self, request: Request) -> Response:
        return Response(PersonSerializer(actor(request)).data)

    @extend_schema(request=NameSerializer, responses=PersonSerializer)
    def patch(self, request: Request) -> Response:
        me = actor(request)
        people.rename(me, name=valid(NameSerializer, request).get("name", me.name), actor=me)
        return self.get(request)


class OwnPassword(APIView):
    @extend_schema(request=PasswordChangeSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Change the caller's password. Their sessions end, and their tokens stay."""
        passwords.change(**valid(PasswordChangeSerializer, request), actor=actor(request))
        return Response(status=204)


class People(viewsets.ReadOnlyModelViewSet):
    queryset = User.objects.prefetch_related("teams")
    serializer_class = PersonSerializer
    filterset_fields = ["email", "is_admin", "is_active"]

    @extend_schema(request=PersonChangeSerializer)
    def partial_update(self, request: Request, pk: Any) -> Response:
        """Deactivating someone ends their sessions, tokens and memberships, and tells their contracts' teams."""
        people.update(self.get_object(), **valid(PersonChangeSerializer, request), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=None, responses={201: PasswordLinkSerializer})
    @action(["post"], detail=True, url_path="password-link")
    def password_link(self, request: Request, pk: Any) -> Response:
        """A one-time link at which this person sets a password. Administrators only."""
        return Response({"link": passwords.hand_over_link(self.get_object(), actor=actor(request))}, status=201)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def unlink(self, request: Request, pk: Any) -> Response:
        """Forget this person's sign-on identity, so that the next is matched by address. Administrators only."""
        people.unlink_sign_on(self.get_object(), actor=actor(request))
        return self.retrieve(request)

    @extend_schema(request=NewOwnerSerializer, responses=TakenOverSerializer)
    @action(["post"], detail=True, url_path="take-over")
    def take_over(self, request: Request, pk: Any) -> Response:
        """Name one owner for the contracts that this person left. `left` has those of teams that owner is not in."""
        leaver, me = self.get_object(), actor(request)
        taken = contracts.take_over(leaver, **valid(NewOwnerSerializer, request), actor=me)
        left = contracts.left_by(leaver, me)
        return Response({"taken": [each.slug for each in taken], "left": [each.slug for each in left]})


class Tokens(mixins.ListModelMixin, viewsets.GenericViewSet):
    """The caller's tokens. An administrator sees, and can revoke, everyone's."""

    queryset = Token.objects.filter(revoked_at=None).select_related("user")
    serializer_class = TokenSerializer

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        me = actor(self.request)
        return queryset if me.is_admin else queryset.filter(user=me)

    @extend_schema(request=NewTokenSerializer, responses={201: CreatedTokenSerializer})
    def create(self, request: Request) -> Response:
        body = valid(NewTokenSerializer, request)
        token, secret = tokens.create(**body, actor=actor(request), using=_token_used(request))
        return Response(CreatedTokenSerializer(token, context={"secret": secret}).data, status=201)

    def destroy(self, request: Request, pk: Any) -> Response:
        tokens.revoke(self.get_object(), actor=actor(request))
        return Response(status=204)


router = SimpleRouter()
router.register("people", People, "person")
router.register("tokens", Tokens, "token")
urlpatterns = [
    path("me/", Me.as_view(), name="me"),
    path("me/password/", OwnPassword.as_view(), name="password"),
    *router.urls,
]
