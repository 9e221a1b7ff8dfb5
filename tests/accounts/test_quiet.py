import pytest

from governance.models import Channel, Delivery, Preferences
from governance.notices import routing
from governance.notices.kinds import OPTIONAL, Kind
from governance.notices.message import Message
from governance.notices.outbox import notify
from governance.services.accounts import preferences
from governance.services.messaging import channels, inbox
from tests.support.api import api_client
from tests.support.cast import person


@pytest.fixture
def channel(analyst, finance):
    return channels.add(finance, kind="email", target="data@example.com", actor=analyst).channel


def recipients(kind, team, people=()):
    notice = notify(kind, kind, Message(subject="s", lead="l"), team=team, people=people)
    routing.route()
    return sorted(each.recipient for each in notice.deliveries.all())


def test_quieted_news_skips_that_person_and_still_reaches_their_inbox(analyst, finance):
    colleague = person("colleague", finance)
    preferences.update(actor=analyst, quiet=["published"])
    assert recipients(Kind.PUBLISHED, finance) == [colleague.email]
    assert inbox.unread_count(analyst) == 1
    assert recipients(Kind.PROPOSAL_NEWS, finance) == [analyst.email, colleague.email]


def test_a_quiet_channel_neither_passes_news_to_the_members_nor_raises_an_alarm(client, analyst, finance, channel):
    preferences.quiet_channel(channel, actor=analyst, quiet=["published"])
    assert recipients(Kind.PUBLISHED, finance) == []
    assert not Delivery.objects.exists()
    client.force_login(analyst)
    assert "turned off" in client.get(inbox.notices(analyst).get().get_absolute_url()).text


def test_no_stored_preference_can_quiet_a_required_notice(analyst, finance, channel):
    Preferences.objects.create(user=analyst, quiet=list(Kind))
    Channel.objects.update(quiet=list(Kind))
    quieted = {kind for kind in Kind if len(recipients(kind, finance, [analyst.email])) < 2}
    assert quieted == {"published", "proposal_news", "answered"}


def test_the_api_changes_only_what_is_given_and_refuses_an_escalation(analyst):
    api, url = api_client(analyst), "/api/v1/me/preferences/"
    api.patch(url, {"digest": True})
    api.patch(url, {"quiet": ["published"]})
    assert "cannot be turned off" in api.patch(url, {"quiet": ["escalation"]}).json()["quiet"][0]
    assert api.get(url).json() == {"quiet": ["published"], "digest": True, "calendar_created_at": None}


def test_only_its_team_can_quiet_a_channel(analyst, outsider, channel):
    url, body = f"/api/v1/channels/{channel.pk}/preferences/", {"quiet": ["published"]}
    assert api_client(outsider).patch(url, body).status_code == 403
    assert api_client(analyst).patch(url, body).json() == body


def test_the_pages_quiet_what_is_unticked(client, analyst, channel):
    client.force_login(analyst)
    client.post("/account/notifications/", {"news": ["proposal_news", "answered"], "digest": "on"})
    client.post(f"/channels/{channel.pk}/preferences/")
    assert Preferences.objects.values_list("quiet", "digest").get() == (["published"], True)
    assert Channel.objects.get().quiet == list(OPTIONAL)
