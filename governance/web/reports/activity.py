"""The audit trail of the whole installation."""

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from governance.models import Team
from governance.services.errors import Invalid
from governance.services.reports import activity
from governance.web.badges import NOUNS
from governance.web.shortcuts import Request, csv_response, page, paged

COLUMNS = ("at", "actor_name", "as_admin", "action", "summary", "reason", "team__slug", "contract__slug")
HEADER = ("at", "actor", "as_admin", "action", "summary", "reason", "team", "contract")
WITHOUT_A_CONTROL = ("contract", "consumer", "proposal", "deprecation", "actor")  # set by links from other pages


@require_safe
def trail(request: Request) -> HttpResponse:
    chosen = activity.EventFilter(request.GET, activity.events())
    for name, errors in chosen.errors.items():
        raise Invalid(f"The filter {name} cannot be used. {errors[0]}")
    if request.GET.get("format") == "csv":
        return csv_response("activity.csv", HEADER, chosen.qs.values_list(*COLUMNS).iterator())
    context = {
        "page": paged(request, chosen.qs),
        "is_filtered": any(chosen.form.cleaned_data.values()),
        "narrowed": [(name, request.GET[name]) for name in WITHOUT_A_CONTROL if request.GET.get(name)],
        "teams": Team.objects.all(),
        "nouns": NOUNS,
    }
    return page(request, "activity/list.html", context)


urlpatterns = [path("activity/", trail, name="activity")]
