"""The tables that sources hold, and making contracts for them."""

from collections.abc import Mapping
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import asked, valid
from governance.engine.usage.discovery.tables import Login
from governance.models import Consumer, Contract, Source, Team
from governance.services.discovery import contracting, listing
from governance.services.discovery.listing import Row, Show
from governance.services.discovery.suggestions import Suggestions
from governance.services.errors import Invalid
from governance.services.permissions import require_member
from governance.services.usage import sources

_LARGEST_ID = 2**63 - 1


class DiscoveryFilters(serializers.Serializer):
    q = serializers.CharField(default="", allow_blank=True, help_text="Words in a table's name or in its logins.")
    kind = serializers.CharField(default="", allow_blank=True, max_length=30)
    show = serializers.ChoiceField(
        [each.value for each in Show], default=Show.ALL.value, help_text="`shared` is: shared, with no contract."
    )

    def get_fields(self) -> dict[str, Any]:  # a serializer has its own attribute with this name
        return {"source": serializers.CharField(required=False, max_length=100), **super().get_fields()}


class TableActivitySerializer(serializers.Serializer):
    login = serializers.CharField()
    access = serializers.CharField(help_text="`read` or `write`.")
    count = serializers.IntegerField(help_text="Of statements.")
    last_at = serializers.DateTimeField()
    through = fields.texts(help_text="The views and functions by which it read, if it never named the table.")


class DiscoveredSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    table = serializers.CharField()
    kind = serializers.CharField()
    readers = fields.texts()
    writers = fields.texts()
    contract = serializers.CharField(allow_null=True)
    shared = serializers.BooleanField(help_text="One login reads it, and another reads or writes it.")
    reads = serializers.IntegerField()
    last_read_at = serializers.DateTimeField(allow_null=True)
    activity = TableActivitySerializer(many=True)
    suggested_team = serializers.CharField(allow_null=True, help_text="Its writer's, for a table with no contract.")
    caveat = serializers.CharField(allow_blank=True, help_text="Why its connection may have missed readers.")

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), "source": serializers.CharField()}


def _described(row: Row, suggestions: Suggestions, caveats: Mapping[Source, str]) -> dict[str, Any]:
    team = None if row.contract else suggestions.owner_of(row)
    return {
        "id": row.table.pk,
        "source": row.table.source.name,
        "table": row.table.label,
        "kind": row.table.kind,
        "readers": [reader.login for reader in row.readers],
        "writers": [writer.login for writer in row.writers],
        "contract": row.contract,
        "shared": row.table.is_shared,
        "reads": row.table.reads,
        "last_read_at": row.last_read_at,
        "activity": [*_activity("read", row.readers), *_activity("write", row.writers)],
        "suggested_team": team and team.slug,
        "caveat": caveats.get(row.table.source, ""),
    }


def _activity(access: str, logins: list[Login]) -> list[dict[str, Any]]:
    return [each._asdict() | {"access": access, "count": each.statements} for each in logins]


class Discovered(GenericAPIView):
    filter_backends = ()

    @extend_schema(parameters=[DiscoveryFilters], responses=DiscoveredSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every table, view, topic and subject of every source, the most shared first."""
        given, source = asked(DiscoveryFilters, request), None
        if "source" in given and not (source := sources.find(given["source"])):
            raise Invalid(f"There is no source {given['source']!r}.", field="source")
        ids = self.paginate_queryset(
            listing.find(words=given["q"], source=source, kind=given["kind"], show=given["show"])
        )
        suggestions, caveats = Suggestions(), listing.caveats()
        rows = [_described(row, suggestions, caveats) for row in listing.rows(ids or ())]
        return self.get_paginated_response(DiscoveredSerializer(rows, many=True).data)


class ReaderToSubscribeSerializer(serializers.Serializer):
    login = serializers.CharField(max_length=255)
    team = fields.team(required=False, help_text="With none, a new consumer waits for its team to claim it.")
    contact = serializers.CharField(max_length=254, required=False, allow_blank=True)
    cadence = serializers.ChoiceField(Consumer.Cadence.choices, required=False, help_text="Monthly by default.")


class NewContractsSerializer(serializers.Serializer):
    tables = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=_LARGEST_ID),
        max_length=contracting.MOST_TABLES,
        help_text="Ids from `GET discovered/`.",
    )
    team = fields.team(required=False, help_text="By default, each table's `suggested_team`.")
    managed_in = serializers.ChoiceField(Contract.Managed.choices, default=Contract.Managed.BROWSER)
    consumers = ReaderToSubscribeSerializer(many=True, required=False, help_text="The readers to subscribe.")


class MadeContractSerializer(serializers.Serializer):
    table = serializers.CharField(source="row.table.label")
    slug = serializers.CharField(source="contract.slug")
    team = serializers.CharField(source="contract.team.slug")
    consumers = fields.texts(source="consumer_slugs")


class MadeContractsSerializer(serializers.Serializer):
    contracts = MadeContractSerializer(many=True)


class NewContracts(APIView):
    @extend_schema(request=NewContractsSerializer, responses={201: MadeContractsSerializer})
    def post(self, request: Request) -> Response:
        """Make a contract for each table, from its live schema. Either all are made or none."""
        given, user = valid(NewContractsSerializer, request), actor(request)
        rows = contracting.chosen(given["tables"])
        owners = _owners(rows, given.get("team"))
        for team in set(owners.values()):
            require_member(user, team)
        made = contracting.make(
            rows,
            contracting.read_schemas(rows),
            actor=user,
            owners=owners,
            new_consumers=[contracting.NewConsumer(**each) for each in given.get("consumers", ())],
            managed_in=given["managed_in"],
        )
        return Response(MadeContractsSerializer({"contracts": made}).data, status=201)


def _owners(rows: list[Row], given: Team | None) -> dict[int, Team]:
    suggestions, owners = Suggestions(), {}
    for row in rows:
        team = given or suggestions.owner_of(row)
        if team is None:
            raise Invalid(f"No team is known to write {row.table.label}. Name the team that owns it.", field="team")
        owners[row.table.pk] = team
    return owners


urlpatterns = [
    path("discovered/", Discovered.as_view(), name="discovered"),
    path("discovered/contracts/", NewContracts.as_view(), name="discovered-contracts"),
]
