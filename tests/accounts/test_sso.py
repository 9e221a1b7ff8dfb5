"""OpenID Connect: the rules, and then the whole exchange between a real server and a local provider."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from oidc_provider_mock import run_server_in_thread

from governance.models import User
from governance.services.accounts import invitations, people, sso, teams
from governance.services.errors import Forbidden, Invalid
from tests.support.cast import PASSWORD
from tests.support.server import Server

pytestmark = pytest.mark.filterwarnings("ignore:get_jwt_config")  # the local provider's own


def claims(name="newcomer", **changed):
    said = {"sub": f"id-{name}", "email": f"{name}@example.com", "email_verified": True, "name": name.title()}
    return {key: value for key, value in (said | changed).items() if value is not None}


@pytest.fixture(autouse=True)
def _open_to_the_company(settings):
    settings.FOREWARN_OIDC_ALLOWED_DOMAINS = ["example.com"]


@pytest.fixture
def closed(settings, db):
    """As by default."""
    settings.FOREWARN_OIDC_ALLOWED_DOMAINS = []


@pytest.fixture
def mapped(checkout, finance, admin):
    teams.update(checkout, sso_group="eng-checkout", actor=admin)
    teams.update(finance, sso_group="fin", actor=admin)


def slugs(user):
    return [team.slug for team in user.teams.all()]


def test_teams_follow_groups_at_each_sign_in(mapped):
    assert slugs(sso.admit(claims(groups=["eng-checkout", "other"]))) == ["checkout"]
    assert slugs(sso.admit(claims(groups="fin"))) == ["finance"]
    assert slugs(sso.admit(claims())) == []


def test_a_membership_that_a_person_made_outlasts_the_groups(mapped, owner):
    assert sso.admit(claims("owner", groups=[])) == owner
    assert slugs(owner) == ["checkout"]


def test_groups_too_many_to_list_change_nothing(mapped):
    sso.admit(claims(groups=["fin"]))
    assert slugs(sso.admit(claims(_claim_names={"groups": "src1"}))) == ["finance"]


@pytest.mark.parametrize("doubt", [{"email_verified": False}, {"email_verified": "false"}, {"email_verified": None}])
def test_an_unverified_address_opens_no_account(admin, doubt):
    with pytest.raises(Forbidden, match="has not verified"):
        sso.admit(claims("admin", **doubt))


def test_a_provider_that_never_says_verified_can_be_trusted_by_a_setting(admin, settings):
    settings.FOREWARN_OIDC_TRUST_EMAIL = True
    assert sso.admit(claims("admin", email_verified=None)) == admin


def test_a_reused_address_does_not_inherit_the_account_until_it_is_unlinked(admin):
    first = sso.admit(claims())
    with pytest.raises(Forbidden, match="another sign-on identity"):
        sso.admit(claims(sub="someone-else"))
    people.unlink_sign_on(first, actor=admin)
    assert sso.admit(claims(sub="someone-else")) == first


def test_a_changed_address_keeps_the_account(db):
    assert sso.admit(claims()) == sso.admit(claims(email="renamed@example.com"))


def test_a_deactivated_person_cannot_sign_on(owner, admin):
    people.deactivate(owner, actor=admin)
    with pytest.raises(Forbidden, match="deactivated"):
        sso.admit(claims("owner"))


def test_by_default_a_stranger_gets_no_account_and_a_colleague_gets_in(closed, owner):
    with pytest.raises(Forbidden, match="no invitation"):
        sso.admit(claims(groups=["data"]))
    assert list(User.objects.filter(email__startswith="newcomer")) == []
    assert sso.admit(claims("owner")) == owner


@pytest.mark.parametrize("address", ["a@example.com.example.org", "a@sub.example.com", "a@notexample.com"])
def test_an_allowed_domain_is_matched_whole(db, address):
    with pytest.raises(Forbidden, match="no invitation"):
        sso.admit(claims(email=address))
    assert sso.admit(claims(email="a@Example.COM")).is_active


def test_an_allowed_group_admits_people_for_as_long_as_they_are_in_it(closed, owner, settings):
    settings.FOREWARN_OIDC_ALLOWED_GROUPS = ["data"]
    assert sso.admit(claims(groups=["data"])).email == "newcomer@example.com"
    with pytest.raises(Forbidden, match="none of the groups"):
        sso.admit(claims(groups=["sales"]))
    assert sso.admit(claims("owner", groups=["sales"])) == owner


def test_an_invitation_is_taken_up_at_the_first_sign_on(closed, admin, checkout):
    invitations.invite(email="newcomer@example.com", team=checkout, actor=admin)
    assert slugs(sso.admit(claims(email="Newcomer@example.com"))) == ["checkout"]


def test_an_expired_invitation_admits_nobody(clock, closed, admin, checkout):
    invitations.invite(email="newcomer@example.com", team=checkout, actor=admin)
    clock.advance(days=15)
    with pytest.raises(Forbidden, match="no invitation"):
        sso.admit(claims())


def test_with_sign_on_a_member_cannot_claim_a_colleagues_address(owner, checkout, settings):
    settings.FOREWARN_OIDC_ISSUER = "https://id.example.com"
    with pytest.raises(Invalid, match="Ask an administrator to invite"):
        invitations.invite(email="newcomer@example.com", team=checkout, actor=owner)


def test_where_sign_on_is_required_only_administrators_have_passwords(client, owner, admin, settings):
    settings.FOREWARN_OIDC_REQUIRED = True
    assert "turned off" in client.post("/sign-in/", {"email": owner.email, "password": PASSWORD}).text
    assert client.post("/sign-in/", {"email": admin.email, "password": PASSWORD}).status_code == 302


@pytest.fixture(scope="module")
def issuer():
    with run_server_in_thread() as provider:
        yield f"http://localhost:{provider.server_port}"


@pytest.fixture(scope="module")
def site(issuer, tmp_path_factory):
    client = {"FOREWARN_OIDC_CLIENT_ID": "forewarn", "FOREWARN_OIDC_CLIENT_SECRET": "secret", "NO_PROXY": "*"}
    client["FOREWARN_OIDC_ALLOWED_GROUPS"] = "eng-checkout"
    with Server(tmp_path_factory.mktemp("sso"), FOREWARN_OIDC_ISSUER=issuer, **client) as server:
        yield server


@pytest.fixture
def visitor():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def leave_for_the_provider(visitor, site, then="/teams/"):
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)"', visitor.get(f"{site.url}/sign-in/").text)[1]
    return visitor.post(f"{site.url}/sso/oidc/", {"csrfmiddlewaretoken": token, "next": then})


def test_a_newcomer_signs_on_lands_where_they_were_going_and_is_in_their_team(issuer, site, visitor):
    site.post("teams/", slug="checkout", name="Checkout")
    assert site.call("PATCH", "teams/checkout/", {"sso_group": "eng-checkout"}).ok
    assert visitor.put(f"{issuer}/users/id-newcomer", json=claims(sub=None, groups=["eng-checkout"])).ok
    at_provider = leave_for_the_provider(visitor, site).url
    asked = parse_qs(urlsplit(at_provider).query)
    assert (asked["redirect_uri"], asked["code_challenge_method"]) == ([f"{site.url}/sso/oidc/callback/"], ["S256"])
    assert visitor.post(at_provider, {"sub": "id-newcomer"}).url == f"{site.url}/teams/"
    me = visitor.get(f"{site.url}/api/v1/me/").json()
    assert (me["email"], me["teams"], me["is_admin"]) == ("newcomer@example.com", ["checkout"], False)


def test_a_stranger_whom_the_provider_knows_is_not_signed_in(issuer, site, visitor):
    visitor.put(f"{issuer}/users/id-stranger", json=claims("stranger", sub=None))
    assert "no invitation" in visitor.post(leave_for_the_provider(visitor, site).url, {"sub": "id-stranger"}).text
    assert visitor.get(f"{site.url}/api/v1/me/").status_code == 401


def test_someone_turned_away_is_told_why(issuer, site, visitor):
    visitor.put(f"{issuer}/users/id-doubtful", json=claims("doubtful", sub=None, email_verified=False))
    assert "has not verified" in visitor.post(leave_for_the_provider(visitor, site).url, {"sub": "id-doubtful"}).text
    assert visitor.get(f"{site.url}/api/v1/me/").status_code == 401


def test_cancelling_at_the_provider_returns_to_signing_in(site, visitor):
    assert "was cancelled" in visitor.post(leave_for_the_provider(visitor, site).url, {"action": "deny"}).text


def test_an_answer_meant_for_another_browser_signs_nobody_in(issuer, site, visitor):
    visitor.put(f"{issuer}/users/id-other", json=claims("other", sub=None))
    answer = visitor.post(leave_for_the_provider(visitor, site).url, {"sub": "id-other"}, allow_redirects=False)
    visitor.cookies.clear()
    assert "did not finish" in visitor.get(answer.headers["Location"]).text
    assert visitor.get(f"{site.url}/api/v1/me/").status_code == 401


def test_a_provider_that_is_down_gives_a_message_and_not_a_fault(start_server, visitor):
    with run_server_in_thread() as provider:
        issuer = f"http://localhost:{provider.server_port}"
        site = start_server(FOREWARN_OIDC_ISSUER=issuer, FOREWARN_OIDC_CLIENT_ID="forewarn", NO_PROXY="*")
    assert "cannot be reached" in leave_for_the_provider(visitor, site).text
