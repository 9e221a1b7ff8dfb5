"""The buttons on a proposal's page. A refusal comes back on that page, with what was typed."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from governance.models import Consumer, Proposal, User
from governance.services.errors import Invalid
from governance.services.publishing import proposals, reviews, rollout
from governance.web.forms import errors_on
from governance.web.publishing.proposals import detail, proposal_or_404
from governance.web.shortcuts import Request, done


class ActionForm(forms.Form):
    text = forms.CharField(required=False, max_length=20_000)
    revision = forms.IntegerField(required=False)
    state = forms.CharField(required=False)
    kind = forms.CharField(required=False)
    consumer = forms.CharField(required=False)
    comment = forms.IntegerField(required=False, min_value=0, max_value=2**62)


def submit(proposal: Proposal, actor: User, **_: Any) -> str:
    proposals.submit(proposal, actor=actor)
    return "Sent for review."


def approve(proposal: Proposal, actor: User, text: str, revision: int | None, **_: Any) -> str:
    reviews.approve(proposal, actor=actor, text=text, revision=revision)
    if proposal.published_as:
        return f"Approved, and published {proposal.contract} {proposal.published_as}."
    return "Approved."


def reject(proposal: Proposal, actor: User, text: str, revision: int | None, **_: Any) -> str:
    reviews.reject(proposal, actor=actor, reason=text, revision=revision)
    return "Rejected."


def withdraw(proposal: Proposal, actor: User, text: str, revision: int | None, state: str, **_: Any) -> str:
    proposals.withdraw(proposal, actor=actor, reason=text, revision=revision, state=state)
    return "Withdrawn."


def announce(proposal: Proposal, actor: User, **_: Any) -> str:
    before = proposal.deprecations.count()
    reviews.announce(proposal, actor=actor)
    if proposal.deprecations.count() == before:
        raise Invalid("Nothing could be announced. Under dual-writing, the replacement must be published first.")
    return "Announced."


def publish(proposal: Proposal, actor: User, revision: int | None, **_: Any) -> str:
    return f"Published {proposal.contract} {rollout.publish(proposal, actor=actor, revision=revision)}."


def comment(proposal: Proposal, actor: User, text: str, **_: Any) -> str:
    reviews.comment(proposal, actor=actor, text=text)
    return "Your comment was added."


def vote(proposal: Proposal, actor: User, consumer: str, kind: str, text: str, revision: int | None, **_: Any) -> str:
    if (voter := Consumer.objects.filter(slug=consumer).first()) is None:
        raise Invalid("Say which consumer you answer for.")
    said = reviews.vote(proposal, actor=actor, consumer=voter, kind=kind, text=text, revision=revision)
    return f"{voter} {said.get_kind_display()}."


def answer(proposal: Proposal, actor: User, comment: int | None, text: str, **_: Any) -> str:
    if (objection := proposal.comments.filter(pk=comment or 0).first()) is None:
        raise Invalid("That remark is not on this proposal.")
    reviews.answer(objection, actor=actor, text=text)
    return f"Answered {objection.consumer}."


def _route(action: Callable[..., str]) -> URLPattern:
    @require_POST
    def view(request: Request, pk: int) -> HttpResponse:
        proposal, form = proposal_or_404(pk), ActionForm(request.POST)
        if form.is_valid():
            with errors_on(form):
                return done(request, action(proposal, request.user, **form.cleaned_data), proposal)
        return detail(request, pk, form=form, tried=action.__name__)

    return path(f"proposals/<int:pk>/{action.__name__}/", view, name=f"proposal-{action.__name__}")


urlpatterns = [_route(each) for each in (submit, approve, reject, withdraw, announce, publish, comment, vote, answer)]
