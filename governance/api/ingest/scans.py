"""The `scan` in the body of `POST usage/`, which `forewarn usage push` writes."""

from typing import Any

from rest_framework import serializers

from governance.api import fields
from governance.api.ingest.reads import MAX_COUNT
from governance.api.ingest.spans import span_list
from governance.engine.errors import InputError
from governance.engine.limits import MAX_NAME_LENGTH, MAX_PATH_LENGTH, MAX_SLUG_LENGTH
from governance.engine.usage import edges, marks
from governance.engine.usage.batch import (
    MAX_QUERIES,
    MAX_QUERY_LENGTH,
    Covered,
    KeptQuery,
    Scan,
    Sighting,
    SightingKind,
)
from governance.engine.usage.names import Names
from governance.engine.usage.servers import MAX_SERVER_NAME

MAX_LOGS = 10_000
MAX_SIGHTINGS = 50_000


class LineageField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            return edges.read_lineage(data)
        except InputError as error:
            raise serializers.ValidationError(error.message) from error


class ScanCoverageSerializer(serializers.Serializer):
    contracts = fields.texts(MAX_SLUG_LENGTH)
    spans = span_list()
    gaps = span_list(help_text="A log was there, and was incomplete.")
    holes = span_list(help_text="Known to be incomplete. No other log closes these.")

    def validate(self, attrs: dict[str, Any]) -> Covered:
        return Covered(**attrs)


class SightingSerializer(serializers.Serializer):
    kind = serializers.ChoiceField([kind.value for kind in SightingKind])
    reader = serializers.CharField()
    application = serializers.CharField(allow_blank=True, default="")
    tags = fields.texts(default=list)
    database = serializers.CharField(allow_blank=True, default="")
    count = serializers.IntegerField(min_value=0, max_value=MAX_COUNT)
    first_at = serializers.DateTimeField()
    last_at = serializers.DateTimeField()

    def validate(self, attrs: dict[str, Any]) -> Sighting:
        names = Names(attrs.pop("reader"), attrs.pop("application"), tuple(attrs.pop("tags")))
        return Sighting(SightingKind(attrs.pop("kind")), names, attrs.pop("database")[:MAX_NAME_LENGTH], **attrs)


class KeptQuerySerializer(serializers.Serializer):
    contract = serializers.CharField(max_length=MAX_SLUG_LENGTH)
    field = serializers.CharField(max_length=MAX_PATH_LENGTH)
    reader = serializers.CharField()
    application = serializers.CharField(allow_blank=True, default="")
    tags = fields.texts(default=list)
    text = serializers.CharField(max_length=MAX_QUERY_LENGTH)
    at = serializers.DateTimeField()

    def validate(self, attrs: dict[str, Any]) -> KeptQuery:
        names = Names(attrs.pop("reader"), attrs.pop("application"), tuple(attrs.pop("tags")))
        return KeptQuery(reader=names, **attrs)


class ScanSerializer(serializers.Serializer):
    revisions = serializers.DictField(child=serializers.IntegerField(min_value=0), help_text="From usage/catalog/.")
    platform = serializers.CharField(max_length=20, allow_blank=True, required=False)
    server = serializers.CharField(max_length=MAX_SERVER_NAME, allow_blank=True, required=False)
    marks = serializers.ListField(
        child=serializers.CharField(max_length=marks.MAX_TEXT), max_length=MAX_LOGS, required=False
    )
    named = fields.texts(MAX_SLUG_LENGTH, required=False)
    shown = fields.texts(MAX_SLUG_LENGTH, required=False)
    covered = serializers.ListField(child=ScanCoverageSerializer(), max_length=MAX_LOGS, required=False)
    sightings = serializers.ListField(child=SightingSerializer(), max_length=MAX_SIGHTINGS, required=False)
    queries = serializers.ListField(child=KeptQuerySerializer(), max_length=MAX_QUERIES, required=False)

    def validate_marks(self, written: list[str]) -> list[str]:
        try:
            return [str(marks.Marks.parse(text)) for text in written]
        except ValueError:
            raise serializers.ValidationError("These are not as `forewarn usage push` writes them.") from None

    def validate(self, attrs: dict[str, Any]) -> Scan:
        return Scan(**attrs)
