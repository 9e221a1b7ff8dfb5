"""Naming one new owner for all the contracts of someone who has left."""

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import pluralize
from django.urls import path

from governance.models import Contract, User
from governance.services.contracts import registry as contracts
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, posted


class NewOwnerForm(forms.Form):
    owner = forms.ModelChoiceField(
        User.objects.none(),
        label="New owner",
        empty_label=None,
        help_text="They take the contracts of the teams that they are in. Any others stay on this list.",
    )

    def __init__(self, request: Request, left: list[Contract]) -> None:
        super().__init__(posted(request), initial={"owner": request.user.pk})
        fit = Q(teams__in={contract.team_id for contract in left}) | Q(is_admin=True)
        self.fields["owner"].queryset = User.objects.filter(fit, is_active=True).distinct()  # type: ignore[attr-defined]


def take_over(request: Request, pk: int) -> HttpResponse:
    leaver = get_object_or_404(User, pk=pk)
    left = contracts.left_by(leaver, request.user)
    form = NewOwnerForm(request, left)
    if form.is_valid():
        with errors_on(form):
            owner = form.cleaned_data["owner"]
            count = len(contracts.take_over(leaver, owner=owner, actor=request.user))
            message = f"{owner} now owns {count:,} contract{pluralize(count)} of {leaver}."
            return done(request, message, request.path if count < len(left) else "/")
    return page(request, "contracts/take_over.html", {"leaver": leaver, "left": left, "form": form})


urlpatterns = [path("people/<int:pk>/take-over/", take_over, name="take-over")]
