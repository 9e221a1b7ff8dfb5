"""Every way in: a password, the first-run link, an invitation and a password link."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import login, logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from governance.models import Invitation, User
from governance.notices import account_mail
from governance.services.accounts import invitations, links, passwords, people
from governance.web.errors import problem
from governance.web.forms import PasswordField, errors_on
from governance.web.shortcuts import done, next_url, page, posted


class AddressForm(forms.Form):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username", "autofocus": True}))


class SignInForm(AddressForm):
    password = PasswordField()


class NewPasswordForm(forms.Form):
    password = PasswordField(new=True, label="New password")


class JoinForm(forms.Form):
    name = forms.CharField(label="Your name", max_length=200, widget=forms.TextInput({"autocomplete": "name"}))
    password = PasswordField(new=True)


class SetupForm(JoinForm):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))
    field_order = ("name", "email", "password")


def _client(request: HttpRequest) -> str:
    """Behind the TLS proxy, the address that the proxy itself added. Earlier ones are the caller's own claim."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.SECURE_PROXY_SSL_HEADER else ""
    return forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")


def _enter(request: HttpRequest, user: User, message: str = "", to: Any = "/") -> HttpResponse:
    login(request, user)
    return done(request, message, to)


def _sign_on(request: HttpRequest) -> dict[str, Any]:
    name = settings.FOREWARN_OIDC_NAME if settings.FOREWARN_OIDC_ISSUER else ""
    return {"sso_name": name, "sso_required": settings.FOREWARN_OIDC_REQUIRED, "next": next_url(request)}


def sign_in(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated and request.method == "GET":
        return done(request, "", "/")
    form = SignInForm(posted(request))
    if form.is_valid():
        with errors_on(form, atomic=False):
            return _enter(request, passwords.check(**form.cleaned_data, client=_client(request)))
    context = {"form": form, "is_set_up": people.administrators().exists(), **_sign_on(request)}
    return page(request, "accounts/sign_in.html", context)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return done(request, "You are signed out.", "sign-in")


def forgot_password(request: HttpRequest) -> HttpResponse:
    form = AddressForm(posted(request))
    if account_mail.available() and form.is_valid():
        with errors_on(form, atomic=False):
            passwords.request_reset(form.cleaned_data["email"], client=_client(request))
            message = "If that address has an account, a link is on its way. It works once, for two hours."
            return done(request, message, "sign-in")
    return page(request, "accounts/forgot.html", {"form": form, "can_mail": account_mail.available()})


def first_visit(request: HttpRequest) -> HttpResponse:
    """Where a contact with no account gets one. Every email to such a person links here."""
    form = AddressForm(posted(request), initial={"email": request.GET.get("email", "")[:254]})
    context = {"form": form, "can_mail": account_mail.available(), **_sign_on(request)}
    if account_mail.available() and form.is_valid():
        with errors_on(form, atomic=False):
            invitations.invite_contact(form.cleaned_data["email"], client=_client(request), then=next_url(request))
            return HttpResponseRedirect(f"{request.path}?asked=1")
    return page(request, "accounts/first_visit.html", context)


def reset_password(request: HttpRequest, secret: str) -> HttpResponse:
    link = links.find(links.Purpose.PASSWORD, secret)
    if link is None:
        return problem(request, 410, "It was used already, or has expired. Ask for a new one on the sign-in page.")
    form = NewPasswordForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            return _enter(request, passwords.reset(link, **form.cleaned_data), "Your password is set.")
    return page(request, "accounts/reset.html", {"form": form, "person": link.user})


def setup(request: HttpRequest, secret: str) -> HttpResponse:
    if people.administrators().exists():
        return problem(request, 410, "Forewarn already has an administrator. Sign in, or ask them for an invitation.")
    link = links.find(links.Purpose.SETUP, secret)
    if link is None:
        return problem(request, 410, "Start Forewarn again, and open the newest link that it prints.")
    form = SetupForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            return _enter(request, people.set_up(link, **form.cleaned_data), "Welcome. You are the administrator.")
    return page(request, "accounts/setup.html", {"form": form})


def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = invitations.find(secret)
    if invitation is None:
        return problem(request, 410, "The invitation was used, withdrawn or has expired. Sign in, or ask for another.")
    if people.find(invitation.email):
        return _join_with_account(request, invitation)
    form = JoinForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            user = invitations.accept(invitation, **form.cleaned_data)
            return _enter(request, user, f"Welcome to {invitation.team or 'Forewarn'}.")
    return page(request, "accounts/join.html", {"form": form, "invitation": invitation, **_sign_on(request)})


def _join_with_account(request: HttpRequest, invitation: Invitation) -> HttpResponse:
    if request.method == "POST" and isinstance(request.user, User):
        invitations.accept_as(invitation, actor=request.user)
        return done(request, f"Welcome to {invitation.team or 'Forewarn'}.", invitation.team or "/")
    return page(request, "accounts/join.html", {"invitation": invitation})


urlpatterns = [
    path(route, login_not_required(never_cache(view)), name=name)
    for route, view, name in (
        ("sign-in/", sign_in, "sign-in"),
        ("sign-out/", sign_out, "sign-out"),
        ("first-visit/", first_visit, "first-visit"),
        ("password/", forgot_password, "forgot-password"),
        ("password/<slug:secret>/", reset_password, "reset-password"),
        ("setup/<slug:secret>/", setup, "setup"),
        ("invitation/<slug:secret>/", join, "join"),
    )
]
