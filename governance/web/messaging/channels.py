"""Adding, testing and removing a team's channels. The team's page lists them through channels/_team.html."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from governance.models import Channel, Delivery, Team
from governance.notices.transports import TRANSPORTS
from governance.services.errors import Invalid
from governance.services.messaging import channels
from governance.services.permissions import require_member
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, posted


class NameForm(forms.Form):
    name = forms.CharField(
        max_length=100, required=False, help_text="What your team calls it, such as #data-alerts. Everyone can see it."
    )


class ChannelForm(NameForm):
    field_order = ("kind", "target", "name")
    kind = forms.ChoiceField(choices=Channel.Kind.choices)
    target = forms.CharField(
        label="Address, URL or key",
        help_text="An email address, the URL of a Slack incoming webhook or of your own, or a PagerDuty integration "
        "key. URLs and keys are stored encrypted and never shown again.",
        widget=forms.TextInput(attrs={"autocomplete": "off", "spellcheck": "false"}),
    )

    def forget_secret(self) -> None:
        """Like a password, a URL or a key is not written back into the page."""
        transport = TRANSPORTS.get(self.data.get("kind", ""))
        is_address = transport and transport.to_people and "/" not in self.data.get("target", "")
        if self.is_bound and not is_address:
            self.data = {"kind": self.data.get("kind"), "name": self.data.get("name")}


@never_cache
@sensitive_post_parameters("target")
def new(request: Request, slug: str) -> HttpResponse:
    team = get_object_or_404(Team, slug=slug)
    require_member(request.user, team)
    form = ChannelForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            added = channels.add(team, **form.cleaned_data, actor=request.user)
            if added.signing_secret:
                return page(request, "channels/secret.html", {"team": team, "added": added})
            return done(
                request, f"Added the {added.channel.get_kind_display()} channel. Send a test to check it.", team
            )
    form.forget_secret()
    return page(request, "channels/new.html", {"team": team, "form": form})


@require_POST
def test(request: Request, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels.live(), pk=pk)
    delivery = channels.send_test(channel, actor=request.user)
    if delivery.state == Delivery.State.CAPTURED:
        return done(request, "The demo sends nothing outside. This is the test as it would arrive.", delivery)
    if delivery.state == Delivery.State.SENT:
        return done(request, f"The test was sent to {channel.label} and accepted.", channel.team)
    messages.error(request, f"The test was not delivered. {delivery.error}")
    return done(request, "", channel.team)


@require_POST
def rename(request: Request, pk: int) -> HttpResponse:
    channel, form = get_object_or_404(channels.live(), pk=pk), NameForm(request.POST)
    require_member(request.user, channel.team)
    if not form.is_valid():
        raise Invalid("A channel's name can have 100 characters at most.")
    channels.rename(channel, **form.cleaned_data, actor=request.user)
    return done(request, f"The channel is now called {channel.label}", channel.team)


@require_POST
def remove(request: Request, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels.live(), pk=pk)
    channels.remove(channel, actor=request.user)
    return done(request, f"Removed the {channel.get_kind_display()} channel {channel.label}", channel.team)


urlpatterns = [
    path("teams/<slug:slug>/channels/new/", new, name="channel-new"),
    path("channels/<int:pk>/test/", test, name="channel-test"),
    path("channels/<int:pk>/rename/", rename, name="channel-rename"),
    path("channels/<int:pk>/remove/", remove, name="channel-remove"),
]
