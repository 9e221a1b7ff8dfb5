"""A notice that has not arrived stays in sight until it does."""

import pytest

from governance.models import Channel, Delivery, Notice
from governance.notices import vault
from governance.services import sweep
from governance.services.accounts import people, teams
from governance.services.deprecations import assessments, lifecycle
from governance.services.errors import Invalid
from governance.services.messaging import channels, deliveries
from governance.services.messaging.deliveries import deliver
from tests.support.api import api_client
from tests.support.mail import text_of
from tests.support.orders import add_consumer


def flagged(*users):
    return [deliveries.count_in_trouble(user) for user in users]


@pytest.fixture
def failed(smtp, slack, add_channel, tell, analyst):
    add_channel("webhook", slack.url())
    slack.answer("team", 404)
    notice = tell()
    deliver()
    return notice.deliveries.get()


def test_retrying_a_channel_that_is_still_down_keeps_the_alarm(failed, slack, owner, analyst, clock):
    slack.answer("team", 503)
    deliveries.retry(failed, actor=owner)
    deliver()
    assert flagged(owner, analyst) == [1, 1]
    clock.advance(minutes=1)
    deliver()
    assert flagged(owner, analyst) == [0, 0]


def test_retrying_with_nobody_to_tell_keeps_the_alarm(tell, owner):
    notice = tell()
    deliver()
    deliveries.retry(notice.deliveries.get(), actor=owner)
    assert flagged(owner) == [1]


def test_each_team_dismisses_a_failure_for_itself(failed, owner, teammate, analyst):
    deliveries.dismiss(failed, actor=owner)
    assert flagged(owner, teammate, analyst) == [0, 0, 1]
    deliveries.dismiss(failed, actor=analyst)
    assert (flagged(analyst), failed.alarmed_at) == ([0], None)


def test_a_dismissed_failure_that_happens_again_is_flagged_again(failed, slack, owner, analyst):
    deliveries.dismiss(failed, actor=analyst)
    assert flagged(owner, analyst) == [1, 0]
    slack.answer("team", 404)
    deliveries.retry(failed, actor=owner)
    deliver()
    assert flagged(owner, analyst) == [1, 1]


def test_removing_the_last_hope_of_a_notice_raises_an_alarm(smtp, slack, add_channel, tell, analyst, owner, admin):
    add_channel("webhook", slack.url("broken"))
    waiting = add_channel("webhook", slack.url("slow"))
    slack.answer("broken", 404, times=9)
    slack.answer("slow", 503, times=9)
    notice = tell()
    deliver()
    deliveries.dismiss(notice.deliveries.get(state="failed"), actor=admin)
    channels.remove(waiting, actor=analyst)
    deliver()
    assert flagged(owner, analyst) == [1, 1]


def test_removing_a_channel_passes_on_what_it_failed_even_if_dismissed(failed, smtp, analyst, admin):
    deliveries.dismiss(failed, actor=admin)
    channels.remove(failed.channel, actor=analyst)
    deliver()
    assert smtp.to(analyst.email)[-1]["Subject"] == "orders.field_1 goes away"


def test_a_channel_that_replaces_another_gets_what_was_waiting(slack, add_channel, tell, analyst):
    old = add_channel("webhook", slack.url("old"))
    slack.answer("old", 503)
    tell()
    deliver()
    channels.remove(old, actor=analyst)  # with no mail server, it would wait for the members for ever
    add_channel("slack", slack.url("new"))
    deliver()
    assert "orders.field_1 goes away" in slack.to("new")[0].text


def test_a_teams_first_member_gets_what_had_nowhere_to_go(smtp, tell, finance, outsider, admin):
    tell()
    deliver()
    teams.add_member(finance, outsider, actor=admin)
    deliver()
    assert (len(smtp.to(outsider.email)), flagged(admin)) == (1, [0])


@pytest.mark.parametrize("waiting", [False, True])
@pytest.mark.parametrize("as_channel", [False, True])
def test_a_deactivated_person_is_sent_nothing(smtp, tell, add_channel, analyst, admin, clock, waiting, as_channel):
    if as_channel:
        add_channel("email", analyst.email.upper())
    if not waiting:
        people.deactivate(analyst, actor=admin)
    smtp.refuse = dict.fromkeys([analyst.email, analyst.email.upper()], "451 Later")
    notice = tell(people=[analyst.email])
    deliver()
    smtp.refuse.clear()
    people.deactivate(analyst, actor=admin)
    clock.advance(minutes=1)
    deliver()
    assert analyst.email not in [address.lower() for address in smtp.recipients]
    assert notice.deliveries.exclude(alarmed_at=None).get().kind == "nowhere"


@pytest.mark.parametrize("kind", ["slack", "webhook"])
@pytest.mark.parametrize("path", ["triggers/T1/2/abc", "workflows/T1/A1/2/abc"])
def test_a_workflow_builder_address_is_refused(add_channel, kind, path):
    with pytest.raises(Invalid, match="Workflow Builder"):
        add_channel(kind, f"https://hooks.slack.com/{path}")


def make_workflow(channel, slack):
    Channel.objects.filter(pk=channel.pk).update(sealed=vault.seal(vault.Credentials(slack.url("triggers/T1/2/abc"))))


def test_a_stored_workflow_builder_address_tells_nobody(smtp, slack, add_channel, tell, analyst):
    make_workflow(add_channel("slack", slack.url()), slack)
    notice = tell()
    deliver()
    notice.refresh_from_db()
    assert (slack.attempts, notice.sent_at, flagged(analyst)) == ([], None, [1])


def test_what_such_an_address_accepted_earlier_is_sent_again(smtp, slack, add_channel, orders, owner, analyst):
    channel = add_channel("slack", slack.url())
    add_consumer(analyst, "export", orders)
    deprecation = lifecycle.deprecate(orders, field="user_id", actor=owner)
    deliver()
    sweep.run()
    assert not assessments.assess(deprecation).parties[0].untold
    make_workflow(channel, slack)
    sweep.run()
    assert assessments.assess(deprecation).parties[0].untold
    deliver()
    text = "".join(map(text_of, smtp.to(analyst.email)))
    assert "export depends on orders.user_id" in text and "Workflow Builder" in text
    assert not Delivery.objects.filter(channel=channel, state="sent").exists()
    assert Notice.objects.get(kind="announcement").sent_at


def test_a_channel_can_be_named_and_renamed(slack, finance, analyst, client):
    api = api_client(analyst)
    given = {"team": "finance", "kind": "slack", "target": slack.url(), "name": "#finance-data"}
    added = api.post("/api/v1/channels/", given, format="json").json()
    assert added["name"] == "#finance-data"
    assert api.patch(f"/api/v1/channels/{added['id']}/", {"name": "#fin"}, format="json").json()["name"] == "#fin"
    client.force_login(analyst)
    assert "#alerts" in client.post(f"/channels/{added['id']}/rename/", {"name": "#alerts"}, follow=True).text
