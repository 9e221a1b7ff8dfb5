"""What a proposal does to those who depend on its contract."""

from rest_framework import serializers

from governance.api.lineage import RouteSerializer
from governance.engine.errors import InputError
from governance.services.publishing import impact


class EffectSerializer(serializers.Serializer):
    name = serializers.CharField(source="member.name", help_text="A consumer's slug, or an unregistered login.")
    team = serializers.CharField(source="member.consumer.team.slug", allow_null=True, help_text="Null if unregistered.")
    grade = serializers.CharField(help_text="Of the worst change that reaches it.")
    changes = serializers.SerializerMethodField(help_text="Their keys.")
    vote = serializers.CharField(source="vote.kind", allow_null=True)

    def get_changes(self, effect: impact.Effect) -> list[str]:
        return [change.key for change in effect.changes]


class ImpactRouteSerializer(RouteSerializer):
    field = serializers.CharField(source="origin", help_text="The one that it is derived from.")


class ImpactSerializer(serializers.Serializer):
    reached = EffectSerializer(many=True)
    downstream = ImpactRouteSerializer(many=True, help_text="Who uses what is derived from what it breaks.")
    has_logs = serializers.BooleanField(help_text="Without logs, only subscribers are known.")
    view_sql = serializers.SerializerMethodField(help_text="Null where no view can stand in.")

    def get_view_sql(self, found: impact.Impact) -> str | None:
        try:
            return impact.view_sql(found.proposal, found.diff)
        except InputError:
            return None
