import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.models import Event, Membership, Team, Token
from governance.services import audit
from governance.services.accounts import invitations, teams, tokens
from tests.support.cast import person


def test_an_outsider_changes_nothing_about_a_team_or_its_people(client, outsider, owner, checkout):
    invitation = invitations.invite(email="new@example.com", team=checkout, actor=owner).invitation
    token, _ = tokens.create(name="CI", actor=owner)
    before = Event.objects.count()
    client.force_login(outsider)
    paths = [f"/teams/checkout/{end}/" for end in ("settings", "archive", "restore", "members")]
    paths += [f"/teams/checkout/members/{owner.pk}/remove/", f"/invitations/{invitation.pk}/withdraw/"]
    paths += [f"/account/tokens/{token.pk}/revoke/", "/admin/people/"]
    ends = ("promote", "demote", "deactivate", "reactivate", "unlink", "password-link")
    paths += [f"/admin/people/{user.pk}/{end}/" for end in ends for user in (owner, outsider)]
    answers = {path: client.post(path, {"name": "Mine", "email": outsider.email}).status_code for path in paths}
    assert answers == dict.fromkeys(paths, 403)
    assert Event.objects.count() == before


def test_someone_with_an_account_joins_at_once(client, owner, analyst, checkout):
    client.force_login(owner)
    client.post("/teams/checkout/members/", {"email": analyst.email.upper()})
    assert analyst in checkout.members.all()


def test_a_taken_slug_is_an_error_on_its_field_and_the_name_is_kept(client, owner):
    client.force_login(owner)
    answer = client.post("/teams/new/", {"name": "Another name", "slug": "checkout"})
    assert list(answer.context["form"].errors) == ["slug"]
    assert 'value="Another name"' in answer.text


def test_a_token_is_shown_once_and_never_stored(client, owner):
    client.force_login(owner)
    answer = client.post("/account/tokens/", {"name": "CI", "scopes": ["check"], "days": 30})
    secret = re.search(r"fw_[0-9a-f]{48}", answer.text)[0]
    assert "no-store" in answer["Cache-Control"]
    assert tokens.find(secret).scopes == ["check"]
    stored = f"{list(Token.objects.values())}{list(Event.objects.values())}{dict(client.session)}"
    assert secret not in stored + client.get("/account/tokens/").text


def test_an_administrator_deactivates_and_reactivates_someone(client, admin, owner):
    client.force_login(admin)
    assert "Reactivate" in client.post(f"/admin/people/{owner.pk}/deactivate/", follow=True).text
    client.post(f"/admin/people/{owner.pk}/reactivate/")
    assert "/password/fwl_" in client.post(f"/admin/people/{owner.pk}/password-link/").text


@pytest.mark.parametrize(
    ("query", "found"),
    [("team=finance", 1), ("q=BUDGET", 1), ("action=team", 1), ("since=2027-01-05", 1), ("until=2027-01-05", 2)],
)
def test_activity_is_filtered_by_the_address(client, owner, checkout, finance, clock, query, found):
    audit.record(owner, "team.created", "created Checkout", team=checkout)
    clock.advance(days=1)
    audit.record(None, "consumer.created", "added a job", reason="For the budget", team=finance)
    client.force_login(owner)
    assert len(client.get(f"/activity/?{query}").context["page"]) == found


def test_activity_exports_what_the_filters_show(client, owner, checkout, finance):
    audit.record(owner, "team.renamed", "renamed it", reason="=1+1", team=checkout)
    audit.record(owner, "team.renamed", "renamed another", team=finance)
    client.force_login(owner)
    rows = client.get("/activity/?team=checkout&format=csv").text.splitlines()
    assert [row.partition(",")[2] for row in rows[1:]] == ["Owner,False,team.renamed,renamed it,'=1+1,checkout,"]


def test_names_stay_text(client, admin):
    team = teams.create(slug="markup", name="<script>alert(1)</script>", join=True, actor=admin)
    client.force_login(admin)
    for path in ("/teams/", team.get_absolute_url(), "/activity/", "/admin/people/", "/account/"):
        text = client.get(path).text
        assert "&lt;script&gt;alert" in text and "<script>alert" not in text


@pytest.mark.parametrize("path", ["/teams/", "/teams/checkout/", "/admin/people/", "/activity/", "/api/v1/teams/"])
def test_a_list_makes_as_many_queries_for_many_rows_as_for_few(client, admin, checkout, path):
    def queries_after_adding(numbers):
        for number in numbers:
            user = person(f"person{number}", Team.objects.create(slug=f"team-{number}", name=str(number)))
            Membership.objects.create(team=checkout, user=user)
            audit.record(user, "team.member_added", "joined", team=checkout)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        return len(queries)

    client.force_login(admin)
    assert queries_after_adding(range(10)) == queries_after_adding(range(10, 100))
