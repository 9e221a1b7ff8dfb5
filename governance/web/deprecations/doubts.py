"""Accepting one doubt about a deprecation."""

from django import forms
from django.http import HttpResponse
from django.urls import path

from governance.services.deprecations import accepting
from governance.web.deprecations.pages import deprecation_or_404
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, posted
from governance.web.text_fields import ProseField


class AcceptForm(forms.Form):
    reason = ProseField(required=True, help_text="It goes on the record, under your name.")


def accept(request: Request, pk: int, doubt: str) -> HttpResponse:
    deprecation = deprecation_or_404(pk)
    row = accepting.find(deprecation, doubt)
    accepting.require_right(request.user, deprecation, row)
    form = AcceptForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            accepting.accept(deprecation, doubt_id=doubt, **form.cleaned_data, actor=request.user)
            return done(request, "Recorded. That no longer holds this deprecation up.", deprecation)
    for_source = bool(row and accepting.accepts_for_source(request.user, row.doubt))
    context = {"deprecation": deprecation, "row": row, "for_source": for_source, "form": form}
    return page(request, "deprecations/accept.html", context)


urlpatterns = [path("deprecations/<int:pk>/doubts/<str:doubt>/accept/", accept, name="accept-doubt")]
