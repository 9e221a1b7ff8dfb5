"""The rule reference, drawn from the rules themselves."""

from collections import defaultdict

from django.http import HttpResponse
from django.urls import path

from governance.engine.changes import RULES
from governance.web.shortcuts import Request, page


def index(request: Request) -> HttpResponse:
    subjects = defaultdict(list)
    for rule in RULES.values():
        subjects[rule.subject].append(rule)
    return page(request, "changes/rules.html", {"subjects": list(subjects.items())})


urlpatterns = [path("rules/", index, name="rules")]
