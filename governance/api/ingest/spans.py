from typing import Any

from rest_framework import serializers

from governance.engine.deprecations.coverage import Span

MAX_GAPS = 10_000


class SpanSerializer(serializers.Serializer):
    to = serializers.DateTimeField(source="end")

    def get_fields(self) -> dict[str, Any]:  # `from` is a keyword
        return {"from": serializers.DateTimeField(source="start"), **super().get_fields()}

    def validate(self, attrs: dict[str, Any]) -> Any:
        if attrs["start"] > attrs["end"]:
            raise serializers.ValidationError("A span must start before it ends.")
        return Span(**attrs)


def span_list(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=SpanSerializer(), max_length=MAX_GAPS, default=list, **options)
