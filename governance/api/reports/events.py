"""The audit trail."""

from django.urls import path
from rest_framework import generics, serializers

from governance.models import Event
from governance.services.reports import activity


class EventSerializer(serializers.ModelSerializer):
    actor = serializers.EmailField(source="actor.email", allow_null=True, help_text="Null where Forewarn itself acted.")
    team = serializers.CharField(source="team.slug", allow_null=True)
    contract = serializers.CharField(source="contract.slug", allow_null=True)
    consumer = serializers.CharField(source="consumer.slug", allow_null=True)

    class Meta:
        model = Event
        fields = "__all__"


class Events(generics.ListAPIView):
    """Who did what and why, newest first."""

    queryset = activity.events().select_related("actor")
    serializer_class = EventSerializer
    filterset_class = activity.EventFilter


urlpatterns = [path("events/", Events.as_view(), name="events")]
