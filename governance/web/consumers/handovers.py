"""Answering another team's claim on a consumer's reads."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST

from governance.services.consumers import handovers
from governance.web.shortcuts import Request, done


@require_POST
def answer(request: Request, pk: int, accept: bool) -> HttpResponse:
    handover = get_object_or_404(handovers.everything(), pk=pk)
    handovers.answer(handover, actor=request.user, accept=accept)
    outcome = "no longer count" if accept else "count"
    return done(request, f"Those reads {outcome} for {handover.holder}.", handover.holder)


urlpatterns = [
    path("handovers/<int:pk>/accept/", answer, {"accept": True}, name="accept-handover"),
    path("handovers/<int:pk>/decline/", answer, {"accept": False}, name="decline-handover"),
]
