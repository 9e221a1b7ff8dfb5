"""One search over everything."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics, serializers

from governance.api.bodies import asked
from governance.services.reports import search
from governance.services.text_search import LONGEST_QUERY

LISTED = 1_000


class SearchQuerySerializer(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=LONGEST_QUERY, help_text="Every word must be found.")
    kind = serializers.ChoiceField(list(search.KINDS), default="", allow_blank=True)


class HitSerializer(serializers.Serializer[search.Hit]):
    kind = serializers.ChoiceField(list(search.KINDS))
    name = serializers.CharField(help_text="A slug, a field's path or a login.")
    contract = serializers.CharField(allow_null=True)
    place = serializers.CharField(help_text="Its team or, for a field, its contract and major.")
    detail = serializers.CharField()
    url = serializers.CharField(help_text="The path of its page.")


@extend_schema_view(get=extend_schema(parameters=[SearchQuerySerializer]))
class Search(generics.ListAPIView[Any]):
    """Contracts, fields, consumers and unregistered logins, the best match first; 1,000 of each kind at most."""

    serializer_class = HitSerializer
    filter_backends = []

    def get_queryset(self) -> Any:
        if getattr(self, "swagger_fake_view", False):
            return []
        given = asked(SearchQuerySerializer, self.request)
        return search.search(given["q"], kind=given["kind"], limit=LISTED)


urlpatterns = [path("search/", Search.as_view(), name="search")]
