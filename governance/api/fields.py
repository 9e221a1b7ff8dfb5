"""Serializer fields that several routes share."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from governance.engine.limits import MAX_PATH_LENGTH
from governance.models import Consumer, Contract, Team, User

MAX_TEXT_LENGTH = 20_000


class Named(serializers.SlugRelatedField):
    """A row, given by its slug or address, with an error that says what is missing."""

    def to_internal_value(self, data: Any) -> Any:
        rows: Any = self.get_queryset()
        if not isinstance(data, str):
            self.fail("invalid")
        if found := rows.filter(**{str(self.slug_field): data}).first():
            return found
        raise serializers.ValidationError(f"There is no {rows.model._meta.verbose_name} {data[:100]!r}.")


def team(**options: Any) -> Named:
    return Named("slug", queryset=Team.objects.filter(archived_at=None), **options)


def contract(**options: Any) -> Named:
    return Named("slug", queryset=Contract.objects.all(), **options)


def consumer(**options: Any) -> Named:
    return Named("slug", queryset=Consumer.objects.all(), **options)


def person(**options: Any) -> Named:
    return Named("email", queryset=User.objects.all(), **options)


def document(**options: Any) -> serializers.CharField:
    return serializers.CharField(trim_whitespace=False, help_text="The file's text, in any format read.", **options)


def prose(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_TEXT_LENGTH, allow_blank=True, required=False, **options)


def major(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=2**31 - 1, required=False, allow_null=True, **options)


def texts(max_length: int | None = None, **options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=max_length), **options)


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})
class Paths(serializers.ListField):
    """One field path, or a list of them. Null and "" mean none."""

    child = serializers.CharField(max_length=MAX_PATH_LENGTH)

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, allow_null=True, **options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation([] if data in (None, "") else [data] if isinstance(data, str) else data)


class Names(Paths):
    """One name, or a list of them."""

    child = serializers.CharField(max_length=255)
