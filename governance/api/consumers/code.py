"""What `forewarn consumer check` asks of the server, and what it tells it."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.engine.limits import MAX_NAME_LENGTH, MAX_PATH_LENGTH, MAX_SLUG_LENGTH
from governance.engine.usage.evidence import Evidence
from governance.models import Consumer, Scope
from governance.services.consumers import code_subscriptions
from governance.services.consumers.code_uses import FileUse
from governance.services.deprecations import sunsets

MAX_USES = 100_000
MAX_FILE_NAME = 1_000


class SunsetSerializer(serializers.Serializer):
    contract = serializers.CharField()
    major = serializers.IntegerField()
    field = serializers.CharField(help_text="A field or a table. Empty for a whole major version.")
    sunset = serializers.DateField(allow_null=True)
    replacement = fields.texts()
    gone = serializers.BooleanField()
    column = serializers.CharField(help_text="The field's name in the database.")
    new_column = serializers.CharField(help_text="The name that a fix may write in its place, if any.")
    obstacle = serializers.CharField(help_text="Why none may: another type, say, or a replacement that is not filled.")
    is_key = serializers.BooleanField(help_text="It is in the primary key, and its replacement is not.")


class SunsetsSerializer(serializers.Serializer):
    today = serializers.DateField()
    sunsets = SunsetSerializer(many=True)
    removed_tables = serializers.JSONField(help_text="Where they were, in the form of usage/catalog/.")


class FileUseSerializer(serializers.Serializer):
    contract = serializers.CharField(max_length=MAX_SLUG_LENGTH)
    major = fields.major(help_text="Every served one by default.")
    field = serializers.CharField(max_length=MAX_PATH_LENGTH)
    file = serializers.CharField(max_length=MAX_FILE_NAME)
    line = serializers.IntegerField(min_value=1, max_value=10**9)
    evidence = serializers.ChoiceField([each.value for each in Evidence], default=Evidence.NAMED.value)

    def validate(self, attrs: dict[str, Any]) -> FileUse:
        return FileUse(major=attrs.pop("major", None), **attrs)


class CodeSerializer(serializers.Serializer):
    repository = serializers.CharField(max_length=MAX_NAME_LENGTH, allow_blank=True, default="")
    uses = serializers.ListField(child=FileUseSerializer(), max_length=MAX_USES)
    files = serializers.ListField(
        child=serializers.CharField(max_length=MAX_FILE_NAME),
        max_length=MAX_USES,
        required=False,
        help_text="The files that were checked, if not all were. No subscription shrinks then.",
    )


class CodeChangesSerializer(serializers.Serializer):
    changes = fields.texts()


class Sunsets(APIView):
    @extend_schema(responses=SunsetsSerializer)
    def get(self, request: Request) -> Response:
        """Every field, table and major version that is deprecated or was removed."""
        found = sunsets.everything()
        answer = {"today": timezone.localdate(), "sunsets": found.endings, "removed_tables": found.removed_tables}
        return Response(SunsetsSerializer(answer).data)


class Code(APIView):
    required_scope = Scope.USAGE

    @extend_schema(request=CodeSerializer, responses=CodeChangesSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Say where one repository of the consumer uses contracted fields, and subscribe the consumer to those."""
        consumer = get_object_or_404(Consumer, slug=slug)
        changes = code_subscriptions.follow(consumer, actor=actor(request), **valid(CodeSerializer, request))
        return Response({"changes": changes})


urlpatterns = [
    path("sunsets/", Sunsets.as_view(), name="sunsets"),
    path("consumers/<slug:slug>/code/", Code.as_view(), name="consumer-code"),
]
