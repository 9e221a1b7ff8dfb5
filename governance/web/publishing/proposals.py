"""The list of proposals, and a proposal's page."""

from typing import Any

from django import forms
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_safe

from governance.engine.changes.result import Grade
from governance.engine.errors import InputError
from governance.engine.paths import format_path
from governance.models import Comment, Proposal, User
from governance.services.errors import Invalid
from governance.services.permissions import acts_for, speaks_for
from governance.services.publishing import drafting, impact, reviews, rollout
from governance.services.publishing.impact import Effect, Impact
from governance.services.text_search import Query
from governance.web.contracts import consumer_map
from governance.web.contracts.versions import attachment
from governance.web.shortcuts import Request, page, paged
from governance.web.text_diff import compare_texts

State = Proposal.State
STATES = {
    "": ("Open", Proposal.OPEN),
    "published": ("Published", (State.PUBLISHED,)),
    "closed": ("Closed", (State.REJECTED, State.WITHDRAWN)),
    "all": ("All", tuple(State)),
}
STAGES = (State.DRAFT, State.IN_REVIEW, State.APPROVED, State.PUBLISHED)
EFFECTS = {Grade.BREAKING: ("bad", "Breaks"), Grade.RISKY: ("warn", "At risk"), Grade.NONE: ("neutral", "Not affected")}


@require_safe
def index(request: Request) -> HttpResponse:
    state, words, slug = (request.GET.get(name, "").strip()[:200] for name in ("state", "q", "contract"))
    found = Proposal.objects.filter(state__in=STATES.get(state, STATES[""])[1])
    found = found.filter(Query(words).every_word("title", "contract__slug"))
    found = found.filter(contract__slug=slug) if slug else found
    found = found.filter(contract__team__in=request.user.team_ids) if request.GET.get("mine") else found
    found = found.annotate(remarks=Count("comments")).select_related("contract__team", "author").defer("document")
    states = [(value, label) for value, (label, _) in STATES.items()]
    context = {"page": paged(request, found.order_by("-id")), "states": states, "state": state}
    return page(request, "proposals/index.html", context)


def proposal_or_404(pk: int) -> Proposal:
    return get_object_or_404(Proposal.objects.select_related("contract__team", "base__track", "author"), pk=pk)


def detail(request: Request, pk: int, *, form: forms.Form | None = None, tried: str = "") -> HttpResponse:
    """`form` and `tried` are those of an action that was refused, so that its words are not lost."""
    proposal = proposal_or_404(pk)
    found = impact.of(proposal)
    context = {
        "proposal": proposal,
        "contract": proposal.contract,
        "impact": found,
        "changes": _changes(found),
        "stages": _stages(proposal),
        "lines": compare_texts(proposal.base.document, proposal.document),
        "comments": proposal.comments.select_related("author", "consumer", "answered_by"),
        "deprecations": proposal.deprecations.select_related("contract", "track"),
        "shipped_first": impact.shipped_first(proposal),
        "is_owner": acts_for(request.user, proposal.contract.team_id),
        "may_comment": reviews.may_comment(request.user, proposal),
        "view_sql": _view_sql(found),
        "form": form,
        "tried": tried,
    }
    return page(
        request, "proposals/detail.html", context | (_while_open(found, request.user) if proposal.is_open else {})
    )


def _changes(found: Impact) -> list[dict[str, Any]]:
    """Today's consumers say nothing of whom a closed proposal hurt, but its version recorded them."""
    if found.proposal.is_open:
        return found.changes()
    version = found.proposal.published_as
    then = {change["key"]: change.get("consumers") for change in (version.changes if version else ())}
    return [change | {"consumers": then.get(change["key"])} for change in found.changes()]


def _stages(proposal: Proposal) -> list[tuple[str, bool, bool]]:
    """Each stage's label, whether it is past, and whether it is the present one."""
    if proposal.state not in STAGES or not rollout.needs_review(proposal):
        return []
    now = STAGES.index(State(proposal.state))
    return [(stage.label, at < now, at == now) for at, stage in enumerate(STAGES)]


def _view_sql(found: Impact) -> str | None:
    try:
        return impact.view_sql(found.proposal, found.diff)
    except InputError:
        return None


def _while_open(found: Impact, user: User) -> dict[str, Any]:
    proposal, verdict = found.proposal, found.verdict
    steps = rollout.checklist(proposal, verdict)
    awaits_approval = proposal.state != State.APPROVED and rollout.needs_review(proposal)
    mine = [each for each in found.reached if each.member.consumer and speaks_for(user, each.member.consumer)]
    return {
        "checklist": _before_approval(steps, found) if awaits_approval else steps,
        "may_publish": all(step.done for step in steps),
        "target": drafting.target(proposal),
        "may_approve": proposal.state == State.IN_REVIEW and reviews.may_approve(user, proposal),
        "reviewers": reviews.reviewers(proposal),
        "unannounced": proposal.state == State.APPROVED and verdict and verdict.unannounced,
        "first_step": [format_path(each) for each in drafting.unpublished_replacements(proposal)],
        "picture": consumer_map.draw(map(_node, found.effects)),
        "my_effects": mine if proposal.state != State.DRAFT else [],
    }


def _before_approval(steps: list[rollout.Step], found: Impact) -> list[rollout.Step]:
    """The gate says "deprecate it first", but here approval does that."""
    others = [step for step in steps if not (step.reason and step.reason.code == "unannounced")]
    notice = rollout.Step("The notice is served", False, f"Approval starts {found.notice_days} days of notice.")
    return steps if len(others) == len(steps) else [*others, notice]


def _node(effect: Effect) -> consumer_map.Box:
    tone, words = EFFECTS[effect.grade]
    if effect.vote:
        said = effect.vote.get_kind_display() + (", answered" if effect.vote.answer else "")
        tone = "info" if effect.vote.kind == Comment.Kind.ACKNOWLEDGE else tone  # not green: it has yet to move
    else:
        said = "" if not effect.changes else "no vote yet" if effect.member.consumer else "nobody to ask"
    return consumer_map.node(effect.member, tone, words, said)


@require_safe
def file(request: Request, pk: int, which: str) -> HttpResponse:
    proposal = proposal_or_404(pk)
    if which not in ("first", "final"):
        raise Http404
    if proposal.conflicts:
        raise Invalid("This file would undo a newer version. Redo the proposal first.")
    if not (text := drafting.first_step(proposal) if which == "first" else proposal.document):
        raise Http404
    return attachment(f"{proposal.contract}.odcs.yaml", text)


urlpatterns = [
    path("proposals/", index, name="proposals"),
    path("proposals/<int:pk>/", require_safe(detail), name="proposal"),
    path("proposals/<int:pk>/files/<which>/", file, name="proposal-file"),
]
