"""Reporting runs, and reading them back."""

import math
import re
from decimal import Decimal
from typing import Any

import django_filters as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields as shared
from governance.api.access import actor
from governance.api.bodies import valid
from governance.engine.limits import MAX_FIELDS, MAX_NAME_LENGTH, MAX_VERSION_LENGTH
from governance.engine.quality.service_levels.objectives import LONGEST, percentile_name
from governance.models import Run, Scope
from governance.services.quality import runs

MAX_ROWS = 10**15
MAX_FIGURE = 1e300
MAX_VIOLATIONS = 5_000
MAX_PERCENTILES = 20
PERCENTILE = re.compile(r"p?([0-9]{1,3}(?:\.[0-9]{1,4})?)", re.I)


class Figure(serializers.FloatField):
    default_error_messages = {"invalid": "This must be a finite number. Leave out what was not measured."}

    def __init__(self, least: float = -MAX_FIGURE, most: float = MAX_FIGURE, **options: Any) -> None:
        super().__init__(min_value=least, max_value=most, **options)

    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool) or not math.isfinite(number := super().to_internal_value(data)):
            self.fail("invalid")
        return number


def count(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=MAX_ROWS, required=False, **options)


def text(max_length: int, **options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=max_length, required=False, allow_blank=True, **options)


class Strict(serializers.Serializer):
    """A misspelt key would otherwise leave a promise unmeasured, with no word of it."""

    ignored: tuple[str, ...] = ()

    def to_internal_value(self, data: Any) -> Any:
        known = self.fields
        if isinstance(data, dict) and (
            unknown := [key for key in data if key not in known and key not in self.ignored]
        ):
            raise serializers.ValidationError({unknown[0][:100]: [f"Unknown key. Use: {', '.join(known)}."]})
        return super().to_internal_value(data)


class ViolationSerializer(Strict):
    field = text(2000, help_text="Leave it out for a rule about the whole table.")
    rule = serializers.CharField(max_length=2000)
    rows = count()
    message = text(2000)
    quarantined = serializers.BooleanField(required=False, help_text="False for a rule that quarantines no row.")


class MeasurementSerializer(Strict):
    null_rate = Figure(0, 1, required=False, allow_null=True)
    min = Figure(required=False, allow_null=True)
    max = Figure(required=False, allow_null=True)
    mean = Figure(required=False, allow_null=True)
    stddev = Figure(0, required=False, allow_null=True)


class NewRunSerializer(Strict):
    ignored = ("verdict", "warnings")  # so that the output of `validate --json` can be sent as it is

    contract = shared.contract()
    table = text(MAX_NAME_LENGTH, help_text="Needed where the contract has several.")
    major = shared.major(help_text="The newest by default.")
    version = text(MAX_VERSION_LENGTH, help_text="Gives the major, where that is left out.")
    run_id = text(250, help_text="Your scheduler's id. With the same counts again, it is the same run.")
    fingerprint = text(200, help_text="A hash of the data.")
    data_time = serializers.DateTimeField(
        required=False, allow_null=True, help_text="Of the newest row. Now by default."
    )
    newest = serializers.DateTimeField(required=False, allow_null=True, help_text="Used where data_time is left out.")
    rows = count(allow_null=True, help_text="All rows, with the quarantined.")
    valid = count(allow_null=True)
    quarantined = count(allow_null=True)
    expected_rows = count(allow_null=True)
    loaded = count(allow_null=True, help_text="Where rows are a whole table's: the valid ones of its latest load.")
    passed = serializers.BooleanField(required=False, allow_null=True, help_text="By default, if nothing was violated.")
    partial = serializers.BooleanField(  # type: ignore[assignment]
        required=False, help_text="It is a stretch of a stream, and no whole load."
    )
    violations = ViolationSerializer(many=True, max_length=MAX_VIOLATIONS, required=False)  # type: ignore[call-arg]
    not_run = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="Only their number is kept."
    )
    latency = serializers.DictField(child=Figure(0, LONGEST), required=False, help_text='Seconds: {"p99": 41.5}')

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attribute called `fields`
        return {**super().get_fields(), "fields": serializers.DictField(child=MeasurementSerializer(), required=False)}

    def to_internal_value(self, data: Any) -> Any:
        for name, most in (("fields", MAX_FIELDS), ("latency", MAX_PERCENTILES)):
            if isinstance(data, dict) and isinstance(data.get(name), dict) and len(data[name]) > most:
                raise serializers.ValidationError({name: [f"This can have {most:,} entries at most."]})
        return super().to_internal_value(data)

    def validate_latency(self, sent: dict[str, float]) -> dict[str, float]:
        named = {}
        for name, seconds in sent.items():
            if not (found := PERCENTILE.fullmatch(name)) or not 0 < Decimal(found[1]) <= 100:
                raise serializers.ValidationError(f"{name[:50]!r} is not a percentile. Write it like p99.")
            named[percentile_name(Decimal(found[1]))] = seconds
        return named

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        version, major = attrs.pop("version", ""), attrs.pop("major", None)
        if major is None and (found := re.match(r"v?([0-9]{1,9})(\.|$)", version)):
            major = int(found[1])
        contract = attrs.pop("contract")
        attrs["rules_not_run"] = len(attrs.pop("not_run", ()))
        _reconcile(attrs, attrs.pop("valid", None))
        return {"contract": contract, "major": major, "report": runs.Report(**attrs)}


def _reconcile(counts: dict[str, Any], passing: int | None) -> None:
    if passing is None:
        return
    if counts.get("rows") is None:
        counts["rows"] = passing + (counts.get("quarantined") or 0)
    if passing > counts["rows"] or counts.get("quarantined") not in (None, counts["rows"] - passing):
        raise serializers.ValidationError({"valid": "Valid and quarantined rows must add up to rows."})
    counts["quarantined"] = counts["rows"] - passing


class DriftSerializer(serializers.Serializer):
    kind = serializers.CharField()
    field = serializers.CharField()
    message = serializers.CharField()


class ListedRunSerializer(serializers.ModelSerializer):
    contract = serializers.CharField(source="track.contract.slug")
    major = serializers.IntegerField(source="track.major")
    quarantined = serializers.IntegerField(allow_null=True)
    violations = ViolationSerializer(many=True)
    latency = serializers.DictField(child=serializers.FloatField())
    drift = DriftSerializer(many=True)
    measured = serializers.BooleanField(source="is_measured", help_text="Forewarn took it, through a connection.")

    class Meta:
        model = Run
        fields = ["id", "contract", "major", "table", "run_id", "at", "data_time", "backfill", "passed", "rows"]
        fields += ["rules_not_run", "measured", "loaded", "partial"]
        fields += ["valid", "quarantined", "expected_rows", "violations", "latency", "drift"]


class RunSerializer(ListedRunSerializer):
    def get_fields(self) -> dict[str, Any]:
        measured = serializers.DictField(
            child=serializers.DictField(child=serializers.FloatField()), source="measurements"
        )
        return {**super().get_fields(), "fields": measured}


class RecordedRunSerializer(ListedRunSerializer):
    warnings = serializers.SerializerMethodField()

    class Meta(ListedRunSerializer.Meta):
        fields = [*ListedRunSerializer.Meta.fields, "warnings"]

    def get_warnings(self, run: Run) -> list[str]:
        return self.context["warnings"]


class RunFilter(filters.FilterSet):
    contract = filters.CharFilter("track__contract__slug")
    table = filters.CharFilter()
    passed = filters.BooleanFilter()
    since = filters.IsoDateTimeFilter("at", lookup_expr="gte")


class Runs(viewsets.ReadOnlyModelViewSet):
    queryset = Run.objects.select_related("track__contract").defer("measurements")
    filterset_class = RunFilter
    required_scope = Scope.RUNS

    def get_serializer_class(self) -> type[serializers.ModelSerializer]:
        return ListedRunSerializer if self.action == "list" else RunSerializer

    @extend_schema(request=NewRunSerializer, responses={200: RecordedRunSerializer, 201: RecordedRunSerializer})
    def create(self, request: Request) -> Response:
        """Record a load or a validation: 201, or 200 if it already was. Only `contract` is required."""
        run, created, warnings = runs.record(**valid(NewRunSerializer, request), actor=actor(request))
        return Response(RecordedRunSerializer(run, context={"warnings": warnings}).data, status=201 if created else 200)


router = SimpleRouter()
router.register("runs", Runs, "run")
urlpatterns = router.urls
