"""One way from a field to someone downstream of it."""

from rest_framework import serializers

from governance.api import fields
from governance.services.usage.downstream import Route


class RouteSerializer(serializers.Serializer):
    consumer = serializers.CharField(source="consumer.slug", allow_null=True, help_text="Null if unregistered.")
    reader = serializers.SerializerMethodField(help_text="A login. Null for a subscriber with no read seen.")
    table = serializers.CharField()
    column = serializers.CharField(allow_null=True, help_text="Null where the field decides the table's rows.")
    through = fields.texts(help_text="The tables and views in between, from the field's side.")
    evidence = serializers.CharField(source="use.evidence", help_text="named, star, possible or subscribed")
    last_read_at = serializers.DateTimeField(source="use.last_read_at", allow_null=True)
    places = fields.texts(help_text="The dbt models, dashboards and applications behind its reads.")

    def get_reader(self, route: Route) -> str | None:
        return route.use.login or None
