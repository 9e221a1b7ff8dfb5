"""The rules by which changes are graded."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api import fields
from governance.engine.changes import RULES


class RuleSerializer(serializers.Serializer):
    id = serializers.CharField()
    grade = serializers.CharField(help_text="Unless a contract's policy regrades it.")
    bump = serializers.CharField()
    hurts = fields.texts()
    purpose = serializers.CharField()
    remedy = serializers.CharField()


class Rules(GenericAPIView):
    filter_backends = ()

    @extend_schema(responses=RuleSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every rule that a change can name."""
        return self.get_paginated_response(RuleSerializer(self.paginate_queryset([*RULES.values()]), many=True).data)


urlpatterns = [path("rules/", Rules.as_view(), name="rules")]
