"""Connecting a database, and what its syncs have met."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from governance import connectors
from governance.models import Connection, Source
from governance.services.connections import registry, troubles
from governance.services.permissions import require_admin
from governance.services.usage import sources
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, paged, posted

PROBLEMS = "connections/_problems.html"


class AddressField(forms.CharField):
    """It holds a secret, so no page repeats it."""

    def __init__(self, **options: Any) -> None:
        attrs = {"autocomplete": "off", "spellcheck": "false", "class": "mono"}
        widget = forms.PasswordInput(attrs | {"placeholder": "postgresql://user:password@host:5432/database"})
        widget.input_type = "text"  # Whoever pastes it must be able to check it.
        super().__init__(max_length=registry.LONGEST_ADDRESS, widget=widget, **options)


class NewConnectionForm(forms.Form):
    url = AddressField(label="Address", help_text="It is stored encrypted, and never shown again.")
    name = forms.CharField(
        max_length=100,
        required=False,
        widget=forms.TextInput({"list": "sources"}),
        help_text="The database's own by default. If you already push its logs, give that source's name.",
    )


class SettingsForm(forms.Form):
    url = AddressField(label="New address", required=False, help_text="Leave it empty to keep the present one.")
    every_minutes = forms.IntegerField(
        label="Minutes between syncs", min_value=Connection.LEAST_MINUTES, max_value=Connection.MOST_MINUTES
    )


@require_safe
def index(request: Request) -> HttpResponse:
    shown = paged(request, registry.everything())
    rows = [(each, troubles.error(each), troubles.recent(each)) for each in shown]
    return page(request, "connections/index.html", {"page": shown, "rows": rows})


@sensitive_post_parameters("url")
def new(request: Request) -> HttpResponse:
    require_admin(request.user)
    form = NewConnectionForm(posted(request), initial={"name": request.GET.get("name", "")[:100]})
    if form.is_valid():
        with errors_on(form, atomic=False):
            needed = registry.try_out(form.cleaned_data["url"], actor=request.user)
            connection = registry.add(**form.cleaned_data, requirements=needed, actor=request.user)
            return done(request, f"Connected {connection}.", connection)
    unconnected = Source.objects.filter(connection=None).values_list("name", flat=True)
    context = {"form": form, "examples": connectors.EXAMPLES, "sources": unconnected[:200]}
    return page(request, "connections/new.html", context, fragment=PROBLEMS)


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    connection = get_object_or_404(registry.everything(), pk=pk)
    [overview] = sources.overviews([connection.source])
    context = {
        "connection": connection,
        "requirements": troubles.requirements(connection),
        "unmet": troubles.unmet(connection),
        "troubles": troubles.recent(connection),
        "overview": overview,
        "may_sync": not connection.is_pulled and registry.may_sync(request.user, connection),
    }
    return page(request, "connections/detail.html", context, fragment="connections/_status.html")


@sensitive_post_parameters("url")
def edit(request: Request, pk: int) -> HttpResponse:
    connection = get_object_or_404(registry.everything(), pk=pk)
    require_admin(request.user)
    form = SettingsForm(posted(request), initial={"every_minutes": connection.every_minutes})
    if form.is_valid():
        with errors_on(form, atomic=False):
            if form.cleaned_data["url"]:
                registry.try_out(form.cleaned_data["url"], actor=request.user)
            registry.update(connection, **form.cleaned_data, actor=request.user)
            return done(request, f"Saved {connection}.", connection)
    return page(request, "connections/settings.html", {"form": form, "connection": connection}, fragment=PROBLEMS)


@require_POST
def sync(request: Request, pk: int) -> HttpResponse:
    connection = get_object_or_404(registry.everything(), pk=pk)
    registry.ask_for_sync(connection, actor=request.user)
    return done(request, f"Asked for a sync of {connection}.", connection)


@require_POST
def remove(request: Request, pk: int) -> HttpResponse:
    connection = get_object_or_404(registry.everything(), pk=pk)
    registry.remove(connection, actor=request.user)
    return done(request, "Removed the connection. Its source stays, with its reads.", connection.source)


urlpatterns = [
    path("connections/", index, name="connections"),
    path("connections/new/", new, name="connection-new"),
    path("connections/<int:pk>/", detail, name="connection"),
    path("connections/<int:pk>/settings/", edit, name="connection-settings"),
    path("connections/<int:pk>/sync/", sync, name="connection-sync"),
    path("connections/<int:pk>/remove/", remove, name="connection-remove"),
]
