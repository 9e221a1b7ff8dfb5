"""The rule reference, drawn from the rules themselves."""

from collections import defaultdict

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from governance.engine.changes import RULES
from governance.web.shortcuts import Request, page


@require_safe
def index(request: Request) -> HttpResponse:
    subjects = defaultdict(list)
    for rule in RULES.values():
        subjects[rule.subject].append(rule)
    return page(request, "changes/rules.html", {"subjects": list(subjects.items())})


urlpatterns = [path("rules/", index, name="rules")]
