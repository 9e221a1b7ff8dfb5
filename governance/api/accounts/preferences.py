"""The caller's notification preferences and calendar feed, and what a channel is spared."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance.api.access import actor
from governance.api.bodies import valid
from governance.notices.kinds import OPTIONAL
from governance.services.accounts import preferences
from governance.services.messaging import channels
from governance.services.reports import calendars


class QuietSerializer(serializers.Serializer[Any]):
    quiet = serializers.ListField(
        child=serializers.CharField(),
        help_text=f"The notices that are not sent. Any of: {', '.join(OPTIONAL)}.",
    )


class PreferencesSerializer(QuietSerializer):
    digest = serializers.BooleanField(help_text="Whether the weekly digest is sent.")
    calendar_created_at = serializers.DateTimeField(read_only=True, allow_null=True, help_text="Null with no feed.")


class CalendarSerializer(serializers.Serializer[Any]):
    url = serializers.URLField(help_text="A secret, in this answer only.")


class OwnPreferences(APIView):
    @extend_schema(responses=PreferencesSerializer)
    def get(self, request: Request) -> Response:
        """The caller's preferences."""
        return Response(PreferencesSerializer(preferences.of(actor(request))).data)

    @extend_schema(request=PreferencesSerializer, responses=PreferencesSerializer)
    def patch(self, request: Request) -> Response:
        """Turn off optional notices, or ask for the digest. They still reach the inbox."""
        saved = preferences.update(**valid(PreferencesSerializer, request), actor=actor(request))
        return Response(PreferencesSerializer(saved).data)


class OwnCalendar(APIView):
    @extend_schema(request=None, responses={201: CalendarSerializer})
    def post(self, request: Request) -> Response:
        """Create the address of the caller's calendar feed. Any earlier one stops working."""
        return Response({"url": calendars.create(actor=actor(request))}, status=201)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Revoke the caller's calendar feed."""
        calendars.revoke(actor=actor(request))
        return Response(status=204)


class ChannelPreferences(APIView):
    @extend_schema(responses=QuietSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The optional notices that a channel is not sent."""
        return Response(QuietSerializer(get_object_or_404(channels.live(), pk=pk)).data)

    @extend_schema(request=QuietSerializer, responses=QuietSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Turn off optional notices on a channel."""
        channel = get_object_or_404(channels.live(), pk=pk)
        quiet = valid(QuietSerializer, request).get("quiet", channel.quiet)
        preferences.quiet_channel(channel, quiet=quiet, actor=actor(request))
        return Response(QuietSerializer(channel).data)


urlpatterns = [
    path("me/preferences/", OwnPreferences.as_view(), name="preferences"),
    path("me/calendar/", OwnCalendar.as_view(), name="calendar"),
    path("channels/<int:pk>/preferences/", ChannelPreferences.as_view(), name="channel-preferences"),
]
