"""Notification preferences, a person's and a channel's, and the calendar feed."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from governance.notices.kinds import OPTIONAL
from governance.services.accounts import preferences
from governance.services.messaging import channels
from governance.services.permissions import require_member
from governance.services.reports import calendars
from governance.web.shortcuts import Request, done, page, posted


class NewsForm(forms.Form):
    """People tick what they want. What is stored is the rest, so that a new kind of notice starts out sent."""

    news = forms.MultipleChoiceField(
        label="Optional notices to send",
        choices=list(OPTIONAL.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="What you untick still reaches the inbox.",
    )

    def __init__(self, data: Any, *, quiet: list[str], **initial: Any) -> None:
        super().__init__(data, initial={"news": [kind for kind in OPTIONAL if kind not in quiet], **initial})

    @property
    def quiet(self) -> list[str]:
        return [kind for kind in OPTIONAL if kind not in self.cleaned_data["news"]]


class OwnForm(NewsForm):
    digest = forms.BooleanField(
        label="Email me a weekly digest",
        required=False,
        help_text="Your migrations, sunsets, reviews and unread notices, on Mondays. An empty week sends nothing.",
    )


def notifications(request: Request) -> HttpResponse:
    mine = preferences.of(request.user)
    form = OwnForm(posted(request), quiet=mine.quiet, digest=mine.digest)
    if form.is_valid():
        preferences.update(quiet=form.quiet, digest=form.cleaned_data["digest"], actor=request.user)
        return done(request, "Your preferences are saved.", "notifications")
    return page(request, "preferences/own.html", {"form": form, "teams": request.user.teams.filter(archived_at=None)})


def channel_news(request: Request, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels.live(), pk=pk)
    require_member(request.user, channel.team)
    form = NewsForm(posted(request), quiet=channel.quiet)
    if form.is_valid():
        preferences.quiet_channel(channel, quiet=form.quiet, actor=request.user)
        return done(request, f"Saved what goes to the {channel}.", channel.team)
    return page(request, "preferences/channel.html", {"form": form, "channel": channel})


@never_cache
def calendar(request: Request) -> HttpResponse:
    address = calendars.create(actor=request.user) if request.method == "POST" else ""
    context = {"address": address, "since": preferences.of(request.user).calendar_created_at}
    return page(request, "preferences/calendar.html", context)


@require_POST
def revoke_calendar(request: Request) -> HttpResponse:
    calendars.revoke(actor=request.user)
    return done(request, "The calendar's address no longer works.", "calendar")


@login_not_required
@require_safe
@never_cache
def feed(request: HttpRequest, secret: str) -> HttpResponse:
    if (user := calendars.owner_of(secret)) is None:
        raise Http404
    return HttpResponse(calendars.feed(user), content_type="text/calendar; charset=utf-8")


urlpatterns = [
    path("account/notifications/", notifications, name="notifications"),
    path("account/calendar/", calendar, name="calendar"),
    path("account/calendar/revoke/", revoke_calendar, name="revoke-calendar"),
    path("calendar/<slug:secret>/sunsets.ics", feed, name="calendar-feed"),
    path("channels/<int:pk>/preferences/", channel_news, name="channel-preferences"),
]
