"""One consumer's part in one deprecation: where every notice links, and where it answers."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone

from governance.models import Consumer, Reply, User
from governance.notices.texts.stakes import FIX_COMMAND
from governance.services.consumers import replies
from governance.services.deprecations import assessments, stakes, usage_rows
from governance.services.deprecations.assessments import Assessment
from governance.services.permissions import require_owner, require_speaker, speaks_for
from governance.services.usage import kept_queries
from governance.web.deprecations import progress
from governance.web.deprecations.actions import USUAL_EXTENSION
from governance.web.deprecations.pages import deprecation_or_404
from governance.web.forms import DateInput, errors_on
from governance.web.shortcuts import Request, done, page, posted
from governance.web.text_fields import ProseField

MOST_QUERIES = 20
THANKS = {
    "migrated": "Recorded: {consumer} is done.",
    "not_needed": "Recorded: {consumer} does not need it. Only a query that names it will undo that.",
    "acknowledge": "Recorded: {consumer} knows. Reminders go on until it has moved.",
    "more_time": "Your request goes to {team}. The sunset stands until they extend it.",
    "withdrawn": "Recorded: {consumer} is not done after all, and counts again.",
}


class ReplyForm(forms.Form):
    kind = forms.ChoiceField(choices=Reply.Kind.choices)
    until = forms.DateField(label="Until", required=False, widget=DateInput)
    text = ProseField(label="Why", rows=2)


class DeclineForm(forms.Form):
    reason = ProseField(required=True, help_text="The consumer reads this, and it goes on the record.")


def migration(request: Request, pk: int, slug: str) -> HttpResponse:
    deprecation = deprecation_or_404(pk)
    consumer = get_object_or_404(Consumer.objects.select_related("team"), slug=slug)
    if request.method == "POST":
        require_speaker(request.user, consumer)
    later = max(deprecation.sunset, timezone.localdate()) + USUAL_EXTENSION
    form = ReplyForm(posted(request), initial={"until": later})
    if form.is_valid():
        with errors_on(form):
            said = replies.reply(deprecation, consumer=consumer, **form.cleaned_data, actor=request.user)
            return done(
                request, THANKS[said.kind].format(consumer=consumer, team=deprecation.contract.team), request.path
            )
    context = _context(assessments.assess(deprecation), consumer, request.user)
    return page(request, "deprecations/migration.html", {**context, "form": form})


def _context(assessment: Assessment, consumer: Consumer, viewer: User) -> dict[str, Any]:
    deprecation = assessment.deprecation
    own = [(deprecation, party) for party in assessment.parties if party.consumer == consumer]
    line = next(iter(progress.lines([assessment], own, viewer)), None)
    routes = assessment.downstream.get(consumer)
    command = line and stakes.command_for(deprecation, line.row.party, line.row.places)
    return {
        "deprecation": deprecation,
        "contract": deprecation.contract,
        "consumer": consumer,
        "noun": progress.noun_of(deprecation),
        "progress": progress.Progress.of(assessment),
        "line": line,
        "downstream": routes and stakes.of_routes(assessment, routes),
        "command": command,
        "fixes": command == FIX_COMMAND,
        "queries": kept_queries.visible_to(viewer, deprecation, consumer)[:MOST_QUERIES],
        "may_answer": speaks_for(viewer, consumer),
        "has_claimed": any(usage_rows.standing_claims(party.replies) for _, party in own),
        "replies": deprecation.replies.filter(consumer=consumer).select_related("consumer", "author").reverse()[:50],
    }


def decline(request: Request, pk: int, reply: int) -> HttpResponse:
    deprecation = deprecation_or_404(pk)
    require_owner(request.user, deprecation.contract)
    asked, form = get_object_or_404(deprecation.replies, pk=reply), DeclineForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            replies.decline(asked, **form.cleaned_data, actor=request.user)
            return done(request, f"Declined the request of {asked.consumer}. The sunset stands.", deprecation)
    return page(request, "deprecations/decline.html", {"deprecation": deprecation, "asked": asked, "form": form})


urlpatterns = [
    path("deprecations/<int:pk>/consumers/<slug:slug>/", migration, name="migration"),
    path("deprecations/<int:pk>/replies/<int:reply>/decline/", decline, name="decline-more-time"),
]
