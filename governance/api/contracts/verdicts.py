"""The shapes of a diff and of the gate's verdict, for the OpenAPI document. The engine writes them."""

from rest_framework import serializers

from governance.api import fields
from governance.engine.changes.result import Bump, Grade, Side


class ChangeSerializer(serializers.Serializer):
    rule = serializers.CharField()
    path = serializers.CharField()
    grade = serializers.ChoiceField([each.value for each in Grade])
    bump = serializers.ChoiceField([each.value for each in Bump])
    hurts = serializers.ListField(child=serializers.ChoiceField([each.value for each in Side]))
    message = serializers.CharField()
    remedy = serializers.CharField()
    key = serializers.CharField(help_text="Names this change, for `raised`.")
    line = serializers.IntegerField(allow_null=True)
    consumers = fields.texts(required=False)


class DiffSerializer(serializers.Serializer):
    grade = serializers.ChoiceField([each.value for each in Grade])
    bump = serializers.ChoiceField([each.value for each in Bump])
    changes = ChangeSerializer(many=True)
    warnings = fields.texts()


class VerdictSerializer(DiffSerializer):
    verdict = serializers.ChoiceField(["pass", "blocked"])
    reasons = fields.texts()
    consumers_checked = serializers.BooleanField()
