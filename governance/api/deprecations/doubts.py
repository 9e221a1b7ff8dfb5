"""The doubts about a deprecation, and accepting one."""

from rest_framework import serializers

from governance.api import fields


class DoubtSerializer(serializers.Serializer):
    id = serializers.CharField(source="doubt.id", help_text="It changes when the facts do.")
    message = serializers.CharField(source="doubt.message")
    remedy = serializers.CharField(source="doubt.remedy", help_text="How to clear it.")
    accepted = serializers.BooleanField()
    dependent = serializers.BooleanField(source="doubt.is_dependent", help_text="It blocks under every removeWhen.")
    reason = serializers.CharField(source="acceptance.reason", allow_null=True)
    accepted_at = serializers.DateTimeField(source="acceptance.created_at", allow_null=True)


class AcceptanceSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=fields.MAX_TEXT_LENGTH)
