"""What every route shares, and the routes about teams and people."""

import gzip
import json
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from drf_spectacular.validation import validate_schema
from rest_framework.response import Response
from rest_framework.test import APIClient, APIRequestFactory
from rest_framework.views import APIView

from governance.models import Event, Scope, Team, Token
from governance.services.accounts import invitations, people, tokens
from tests.support.api import api_client

pytestmark = pytest.mark.django_db


def post_bytes(user, body, **headers):
    return api_client(user).post("/api/v1/teams/", body, content_type="application/json", headers=headers)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer fw_unknown", "Bearer é é", "Basic YTpi"])
def test_a_call_without_a_good_token_gets_a_401(header):
    answer = APIClient().get("/api/v1/me/", headers={"Authorization": header})
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer") and answer.json()["detail"]


def test_an_expired_token_says_when_it_expired(owner, clock):
    _, secret = tokens.create(name="CI", expires_at=clock.now + timedelta(days=1), actor=owner)
    client = APIClient(headers={"Authorization": f"Bearer {secret}"})
    assert client.get("/api/v1/me/").json()["teams"] == ["checkout"]
    clock.advance(days=1)
    assert "expired on 2027-01-05" in client.get("/api/v1/me/").json()["detail"]


def test_a_token_stops_when_it_is_revoked(owner):
    client = api_client(owner)
    assert client.delete(f"/api/v1/tokens/{Token.objects.get().pk}/").status_code == 204
    assert client.get("/api/v1/me/").status_code == 401


def test_a_token_stops_when_its_owner_is_deactivated(owner, admin):
    client = api_client(owner)
    people.deactivate(owner, actor=admin)
    assert client.get("/api/v1/me/").status_code == 401


@pytest.mark.parametrize(
    ("held", "allowed"),
    [
        ("read", {"read"}),
        ("check", {"read", "check"}),
        ("publish", {"read", "check", "publish", "schemas"}),
        ("schemas", {"read", "schemas"}),
        ("usage", {"read", "usage"}),
        ("runs", {"read", "runs"}),
        ("write", set(Scope.values)),
    ],
)
def test_a_scope_allows_only_its_own_work(owner, held, allowed):
    _, secret = tokens.create(name="CI", scopes=[held], actor=owner)

    def passes(needed):
        view = type("Route", (APIView,), {"required_scope": needed, "post": lambda *_: Response()})
        request = APIRequestFactory().post("/", headers={"Authorization": f"Bearer {secret}"})
        return view.as_view()(request).status_code == 200

    assert set(filter(passes, Scope.values)) == allowed


def test_a_narrow_token_cannot_make_a_wider_one(admin):
    answer = api_client(admin, ["publish"]).post("/api/v1/tokens/", {"name": "More", "scopes": ["write"]})
    assert answer.status_code == 403 and '"write" scope' in answer.json()["detail"]


def test_a_token_cannot_make_one_that_outlives_it(owner, clock):
    _, secret = tokens.create(name="Short", expires_at=clock.now + timedelta(days=1), actor=owner)
    client = APIClient(headers={"Authorization": f"Bearer {secret}"})
    made = client.post("/api/v1/tokens/", {"name": "Long", "scopes": ["read"]}).json()
    assert tokens.find(made["token"]).expires_at == clock.now + timedelta(days=1)


def test_each_token_has_its_own_rate_limit_which_lifts_after_the_minute(owner, settings, clock):
    assert settings.FOREWARN_API_RATE >= 2000
    settings.FOREWARN_API_RATE = 2
    client = api_client(owner)
    answers = [client.get("/api/v1/me/") for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429] and answers[2]["Retry-After"] == "60"
    assert api_client(owner).get("/api/v1/me/").status_code == 200
    clock.advance(minutes=1)
    assert client.get("/api/v1/me/").status_code == 200


def test_the_limit_is_kept_in_redis_and_the_api_answers_without_it(owner, settings, clock, redis_server):
    backend = "django.core.cache.backends.redis.RedisCache"
    settings.CACHES = {"default": {"BACKEND": backend, "LOCATION": redis_server.url}}
    settings.FOREWARN_API_RATE = 1
    client = api_client(owner)
    assert [client.get("/api/v1/me/").status_code for _ in range(2)] == [200, 429]
    redis_server.stop()
    assert client.get("/api/v1/me/").status_code == 200


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        (b"\x1f\x8bnot gzip", "not JSON"),
        (b'{"slug": NaN}', "not JSON"),
        (b'{"slug": ' + b"9" * 5000 + b"}", "not JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"slug": "a", "name": "\\u0000"}', "NUL"),
        (b'{"slug": "a", "name": "\\ud800"}', "surrogate"),
        (b"[]", "Expected a dictionary"),
        (b"null", "No data"),
        (b"{}", "slug: This field is required."),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_body_gets_a_400_that_names_the_cause(owner, body, cause):
    answer = post_bytes(owner, body)
    assert answer.status_code == 400 and cause in answer.json()["detail"]


def test_a_gzipped_body_with_an_escaped_emoji_is_read(owner):
    body = gzip.compress(json.dumps({"slug": "risk", "name": "Risk \N{FIRE}"}).encode())
    assert post_bytes(owner, body, **{"Content-Encoding": "gzip"}).json()["name"] == "Risk \N{FIRE}"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_body_past_the_limit_is_refused_however_it_is_packed(owner, settings, pack):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    assert post_bytes(owner, pack(b" " * 2**21 + b"{}")).status_code == 413


def test_an_unknown_route_answers_in_json(owner):
    answer = api_client(owner).get("/api/v1/nothing/")
    assert answer.status_code == 404 and answer.json()["detail"]


def test_a_team_is_created_once(admin):
    client = api_client(admin)
    first, second = (client.post("/api/v1/teams/", {"slug": "risk", "name": "Risk"}) for _ in range(2))
    assert (first.status_code, first.json()["slug"]) == (201, "risk")
    assert second.status_code == 400 and "already" in second.json()["slug"][0]


def test_a_refusal_is_a_409_with_reasons(admin):
    answer = api_client(admin).patch(f"/api/v1/people/{admin.pk}/", {"is_active": False})
    assert answer.status_code == 409 and "only administrator" in answer.json()["reasons"][0]


def test_lists_are_paged_under_results(owner, finance):
    body = api_client(owner).get("/api/v1/teams/?page_size=1").json()
    assert (body["count"], [team["slug"] for team in body["results"]]) == (2, ["checkout"])
    assert "page=2" in body["next"]


def test_archived_teams_can_be_listed_apart(owner, finance):
    client = api_client(owner)
    assert client.post("/api/v1/teams/checkout/archive/").json()["archived_at"]
    listed = [client.get(f"/api/v1/teams/?archived={flag}").json()["results"] for flag in ("true", "false")]
    assert [[team["slug"] for team in teams] for teams in listed] == [["checkout"], ["finance"]]


def test_members_are_added_invited_and_removed(client, owner, analyst):
    api, route = api_client(owner), "/api/v1/teams/checkout/members/"
    assert len(api.post(route, {"email": analyst.email}).json()["members"]) == 2
    invited = api.post(route, {"email": "new@example.com"}).json()
    assert not invited["emailed"] and client.get(urlsplit(invited["link"]).path).status_code == 200
    assert api.delete(f"{route}{analyst.pk}/").status_code == 204
    actions = [event["action"] for event in api.get("/api/v1/events/?team=checkout").json()["results"]]
    assert actions == ["team.member_removed", "person.invited", "team.member_added"]


def test_an_outsider_changes_nothing_about_a_team_or_its_people(outsider, owner, checkout):
    invitation = invitations.invite(email="new@example.com", team=checkout, actor=owner).invitation
    token, _ = tokens.create(name="CI", actor=owner)
    client, before = api_client(outsider), Event.objects.count()
    calls = [
        ("patch", "teams/checkout/", {"name": "Mine"}),
        ("post", "teams/checkout/archive/", {}),
        ("post", "teams/checkout/restore/", {}),
        ("post", "teams/checkout/members/", {"email": outsider.email}),
        ("delete", f"teams/checkout/members/{owner.pk}/", {}),
        ("post", "invitations/", {"email": "a@example.com", "team": "checkout"}),
        ("post", "invitations/", {"email": "a@example.com"}),
        ("delete", f"invitations/{invitation.pk}/", {}),
        ("patch", f"people/{owner.pk}/", {"name": "Mine"}),
        ("patch", f"people/{outsider.pk}/", {"is_admin": True}),
        ("post", f"people/{owner.pk}/password-link/", {}),
        ("post", f"people/{owner.pk}/unlink/", {}),
    ]
    assert {getattr(client, method)(f"/api/v1/{route}", body).status_code for method, route, body in calls} == {403}
    assert client.delete(f"/api/v1/tokens/{token.pk}/").status_code == 404
    assert Event.objects.count() == before and Team.objects.get(pk=checkout.pk).name == "Checkout"


def test_the_openapi_document_is_valid_and_tells_of_refusals(client):
    document = client.get("/api/v1/schema/").json()
    validate_schema(document)
    create = document["paths"]["/api/v1/teams/"]["post"]
    assert {"201", "400", "401", "403", "409", "429"} <= set(create["responses"])
    assert create["security"] == [{"token": []}]
