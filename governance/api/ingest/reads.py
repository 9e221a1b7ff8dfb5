"""One read in the body of `POST usage/`."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from rest_framework import serializers

from governance.api import fields
from governance.engine.limits import MAX_PATH_LENGTH, MAX_SLUG_LENGTH
from governance.engine.usage import via
from governance.engine.usage.batch import Read
from governance.engine.usage.names import Names
from governance.engine.usage.times import MAX_TEXT, total_of
from governance.models import DailyRead

MAX_COUNT = 10**12
EVIDENCE = tuple(DailyRead.Evidence.values)


class ReadSerializer(serializers.Serializer):
    contract = serializers.CharField(max_length=MAX_SLUG_LENGTH)
    field = serializers.CharField(max_length=MAX_PATH_LENGTH, help_text="A path, or * for every field.")
    reader = serializers.CharField(help_text="A login, or a consumer's slug. Names are cut at 255 characters.")
    at = serializers.DateTimeField(help_text="When the last of these reads happened.")
    count = serializers.IntegerField(min_value=0, max_value=MAX_COUNT, required=False, help_text="1 by default.")
    evidence = serializers.ChoiceField(EVIDENCE, required=False, help_text="named by default.")
    first_at = serializers.DateTimeField(required=False)
    application = serializers.CharField(required=False, allow_blank=True)
    tags = serializers.ListField(child=serializers.CharField(), required=False, help_text="The first 20 are kept.")
    major = fields.major(help_text="Without it, the read counts for every served major that has the field.")
    times = serializers.CharField(
        max_length=MAX_TEXT, required=False, help_text="Written by `forewarn usage push`, to count overlaps once."
    )
    via = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text='The views that they came through, with "" if some were direct. The first 20 are kept.',
    )

    @cached_property
    def _named(self) -> Callable[..., Names | None]:
        return cache(_names)  # a batch has far fewer readers than reads

    def run_validation(self, data: Any = serializers.empty) -> Any:
        try:
            return _usual(data, self._named) or super().run_validation(data)
        except (AttributeError, KeyError, TypeError, ValueError):
            return super().run_validation(data)

    def validate(self, attrs: dict[str, Any]) -> Read:
        names = Names(attrs.pop("reader"), attrs.pop("application", ""), tuple(attrs.pop("tags", ())))
        if not _adds_up(attrs.get("times", ""), attrs.get("count", 1)):
            raise serializers.ValidationError({"times": "These do not add up to the count. Leave them out."})
        ways = via.written(attrs.pop("via", ()))
        return Read(reader=names, via=ways, **attrs)


def _usual(data: Any, named: Callable[..., Names | None]) -> Read | None:
    """A plainly correct read, ten times as fast as by the fields. They judge the rest, and word every error."""
    get = data.get
    contract, field, times = data["contract"].strip(), data["field"].strip(), get("times", "").strip()
    count, evidence, major, tags = get("count", 1), get("evidence", "named"), get("major"), get("tags", [])
    names = named(data["reader"], get("application", ""), *tags) if type(tags) is list else None
    texts = 0 < len(contract) <= MAX_SLUG_LENGTH and 0 < len(field) <= MAX_PATH_LENGTH and evidence in EVIDENCE
    numbers = _is_whole(count, MAX_COUNT) and (major is None or _is_whole(major, 2**31 - 1))
    if not (names and texts and numbers and _adds_up(times, count)):
        return None
    first_at = _moment(data["first_at"]) if "first_at" in data else None
    read = Read(contract, field, names, _moment(data["at"]), count, evidence, first_at, major, times)
    if "via" not in data:
        return read
    return read._replace(via=via.written(map(str.strip, data["via"]))) if type(data["via"]) is list else None


def _names(login: str, application: str, *tags: str) -> Names | None:
    names = Names(login.strip(), application.strip(), tuple(map(str.strip, tags)))
    return names if names.login and all(names.tags) else None


def _is_whole(value: Any, most: int) -> bool:
    return type(value) is int and 0 <= value <= most


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    if not (moment.tzinfo and 1 < moment.year < 9999):
        raise ValueError(text)
    return moment


def _adds_up(times: str, count: int) -> bool:
    try:
        return not times or (len(times) <= MAX_TEXT and total_of(times) == count)
    except ValueError:
        return False
