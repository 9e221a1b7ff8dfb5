"""A person's own name, password and API tokens."""

from datetime import timedelta

from django import forms
from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from governance.models import Scope, Token
from governance.services.accounts import passwords, people, tokens
from governance.web.forms import PasswordField, errors_on
from governance.web.shortcuts import Request, done, page, posted


class NameForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="Shown beside your reviews and in the history.")


class PasswordForm(forms.Form):
    current = PasswordField(label="Present password")
    password = PasswordField(new=True, label="New password")


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "CI of the orders repository"}))
    scopes = forms.MultipleChoiceField(
        label="It can", choices=Scope.choices, initial=[Scope.READ, Scope.CHECK], widget=forms.CheckboxSelectMultiple
    )
    days = forms.TypedChoiceField(
        label="It expires",
        choices=[(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), (0, "Never")],
        coerce=int,
        initial=365,
    )


def profile(request: Request) -> HttpResponse:
    form = NameForm(posted(request), initial={"name": request.user.name})
    if form.is_valid():
        people.rename(request.user, **form.cleaned_data, actor=request.user)
        return done(request, "Your name is saved.", "account")
    return page(request, "accounts/profile.html", {"form": form, "teams": request.user.teams.filter(archived_at=None)})


def password(request: Request) -> HttpResponse:
    form = PasswordForm(posted(request))
    if form.is_valid():
        with errors_on(form, atomic=False):
            passwords.change(**form.cleaned_data, actor=request.user)
            update_session_auth_hash(request, request.user)
            return done(request, "Your password is changed, and your other sessions are signed out.", "account")
    return page(request, "accounts/password.html", {"form": form})


@never_cache
def token_list(request: Request) -> HttpResponse:
    form, secret = TokenForm(posted(request)), ""
    if form.is_valid():
        days = form.cleaned_data.pop("days")
        expires_at = timezone.now() + timedelta(days=days) if days else None
        _, secret = tokens.create(**form.cleaned_data, expires_at=expires_at, actor=request.user)
        form = TokenForm()
    live = request.user.tokens.filter(revoked_at=None)
    context = {"form": form, "secret": secret, "tokens": live, "server": settings.FOREWARN_URL}
    return page(request, "accounts/tokens.html", context)


@require_POST
def revoke_token(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    tokens.revoke(token, actor=request.user)
    return done(request, f"The token {token} no longer works.", "tokens")


urlpatterns = [
    path("account/", profile, name="account"),
    path("account/password/", password, name="change-password"),
    path("account/tokens/", token_list, name="tokens"),
    path("account/tokens/<int:pk>/revoke/", revoke_token, name="revoke-token"),
]
