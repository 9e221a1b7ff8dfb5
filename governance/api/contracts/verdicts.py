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
    hint = serializers.CharField(required=False, help_text="Asks whether a removal was meant as a rename.")
    likely_new_path = serializers.CharField(required=False, allow_null=True, help_text="What `hint` suggests.")
    key = serializers.CharField(help_text="Names this change, for `raised`.")
    line = serializers.IntegerField(allow_null=True)
    consumers = fields.texts(required=False)


class DiffSerializer(serializers.Serializer):
    grade = serializers.ChoiceField([each.value for each in Grade])
    bump = serializers.ChoiceField([each.value for each in Bump])
    changes = ChangeSerializer(many=True)
    warnings = fields.texts()


class ReasonSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()
    change = serializers.CharField(allow_null=True, help_text="The key of the change that it is about.")


class VerdictSerializer(DiffSerializer):
    verdict = serializers.ChoiceField(["pass", "blocked"])
    reasons = fields.texts()
    reason_details = ReasonSerializer(many=True)
    consumers_checked = serializers.BooleanField()
