"""A team's channels."""

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api.access import actor
from governance.api.bodies import valid
from governance.api.messaging.deliveries import DeliverySerializer
from governance.models import Channel, Team
from governance.services.messaging import channels


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    team = serializers.SlugRelatedField("slug", queryset=Team.objects.filter(archived_at=None))
    target = serializers.CharField(
        max_length=channels.LONGEST_TARGET,
        help_text="An email address, a webhook's URL or a PagerDuty integration key. Only a URL's host is ever shown.",
    )

    class Meta:
        model = Channel
        fields = ["id", "team", "kind", "name", "target", "failing_since", "created_at"]
        read_only_fields = ["failing_since", "created_at"]


class AddedChannelSerializer(ChannelSerializer):
    signing_secret = serializers.CharField(required=False, help_text="A webhook's, in this answer only.")

    class Meta(ChannelSerializer.Meta):
        fields = [*ChannelSerializer.Meta.fields, "signing_secret"]


class ChannelNameSerializer(serializers.Serializer[dict[str, str]]):
    name = serializers.CharField(max_length=100, allow_blank=True)


class ChannelFilter(django_filters.FilterSet):
    team = django_filters.CharFilter("team__slug")
    kind = django_filters.ChoiceFilter(choices=Channel.Kind.choices)


class Channels(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet[Channel]):
    queryset = channels.live()
    serializer_class = ChannelSerializer
    filterset_class = ChannelFilter
    lookup_value_regex = "[0-9]+"

    @extend_schema(responses={201: AddedChannelSerializer})
    def create(self, request: Request) -> Response:
        """Add a channel to a team."""
        given = ChannelSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        added = channels.add(**given.validated_data, actor=actor(request))
        once = {"signing_secret": added.signing_secret} if added.signing_secret else {}
        return Response({**ChannelSerializer(added.channel).data, **once}, status=201)

    @extend_schema(request=ChannelNameSerializer, responses=ChannelSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Rename a channel."""
        channel = self.get_object()
        name = valid(ChannelNameSerializer, request).get("name", channel.name)
        channels.rename(channel, name=name, actor=actor(request))
        return Response(ChannelSerializer(channel).data)

    def destroy(self, request: Request, pk: str) -> Response:
        """Remove a channel. What it had not delivered goes to the team's other destinations."""
        channels.remove(self.get_object(), actor=actor(request))
        return Response(status=204)

    @extend_schema(request=None, responses=DeliverySerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: str) -> Response:
        """Send a test now. The delivery's `state` and `error` give the outcome."""
        return Response(DeliverySerializer(channels.send_test(self.get_object(), actor=actor(request))).data)


router = SimpleRouter()
router.register("channels", Channels, basename="channel")
urlpatterns = router.urls
