from datetime import timedelta

from governance.models import Delivery, Notice
from governance.notices.kinds import Kind
from governance.services.messaging import channels, deliveries
from governance.services.messaging.deliveries import deliver
from tests.support.cast import person
from tests.support.mail import text_of

KEY = "a" * 32


def test_a_notice_reaches_every_channel_and_the_people_that_it_names(smtp, slack, add_channel, tell, analyst):
    add_channel("email", "data@example.com")
    add_channel("slack", slack.url())
    tell(people=["contact@example.com"])
    assert deliver() == 3
    assert smtp.recipients == ["contact@example.com", "data@example.com"]
    assert len(slack.posts) == 1


def test_a_named_person_who_is_also_a_channel_gets_one_email(smtp, add_channel, tell):
    add_channel("email", "Data@example.com")
    tell(people=["data@EXAMPLE.com"])
    deliver()
    assert len(smtp.messages) == 1


def test_a_team_with_no_channel_is_reached_through_its_active_members(smtp, tell, analyst, finance):
    person("leaver", finance, is_active=False)
    tell(people=[analyst.email])
    deliver()
    assert smtp.recipients == [analyst.email]


def test_pagerduty_alone_does_not_swallow_an_announcement(smtp, slack, add_channel, tell, analyst):
    add_channel("pagerduty", KEY)
    tell()
    deliver()
    assert (smtp.recipients, slack.attempts) == ([analyst.email], [])


def test_a_notice_with_nowhere_to_go_is_told_to_the_owner(smtp, tell, owner):
    notice = tell()
    deliver()
    assert [(delivery.kind, delivery.state) for delivery in notice.deliveries.all()] == [("nowhere", "failed")]
    assert "no channel and no members" in text_of(*smtp.to(owner.email))


def test_a_notice_with_nowhere_to_go_leaves_once_its_team_has_a_channel(smtp, tell, add_channel, owner):
    tell()
    deliver()
    add_channel("email", "data@example.com")
    deliver()
    assert len(smtp.to("data@example.com")) == 1
    assert not deliveries.in_trouble(owner).exists()


def test_removing_a_channel_sends_its_waiting_notices_another_way(smtp, slack, add_channel, tell, analyst):
    channel = add_channel("slack", slack.url())
    slack.answer("team", 500)
    tell(people=["contact@example.com"])
    deliver()
    channels.remove(channel, actor=analyst)
    deliver()
    assert smtp.recipients == [analyst.email, "contact@example.com"]


def test_many_notices_to_one_destination_are_one_message(smtp, add_channel, tell):
    add_channel("email", "data@example.com")
    for _ in range(30):
        tell()
    deliver()
    [message] = smtp.messages
    assert message["Subject"].endswith("(and 29 more)")
    assert all(f"reads orders.field_{number}," in text_of(message) for number in range(1, 31))
    assert not Notice.objects.filter(sent_at=None).exists()


def test_a_burst_is_left_to_settle_and_then_goes_as_one(smtp, add_channel, tell, clock):
    add_channel("email", "data@example.com")
    for _ in range(3):
        tell()
        clock.advance(seconds=1)
        assert deliver(settle=timedelta(seconds=2)) == 0
    clock.advance(seconds=2)
    assert deliver(settle=timedelta(seconds=2)) == 1


def test_a_burst_that_never_ends_is_not_held_for_ever(smtp, add_channel, tell, clock):
    add_channel("email", "data@example.com")
    for _ in range(25):
        tell()
        clock.advance(seconds=1)
        deliver(settle=timedelta(seconds=2))
    assert len(smtp.messages) == 1


def test_with_no_mail_server_mail_waits_and_then_goes_as_one(mail_server, settings, add_channel, tell):
    add_channel("email", "data@example.com")
    for _ in range(2):
        tell()
        assert deliver() == 0
    assert not Notice.objects.exclude(sent_at=None).exists()
    settings.EMAIL_URL = mail_server.url
    deliver()
    assert len(mail_server.messages) == 1
    assert not Notice.objects.filter(sent_at=None).exists()


def test_the_demo_captures_everything_and_sends_nothing(smtp, slack, settings, add_channel, tell, analyst):
    settings.FOREWARN_DEMO = True
    settings.FOREWARN_SLACK_BOT_TOKEN = "xoxb-test"
    hooks = [add_channel(kind, slack.url(kind)) for kind in ("slack", "webhook")]
    notice = tell(Kind.ESCALATION, people=[analyst.email])
    deliver()
    channels.send_test(hooks[0], actor=analyst)
    notice.refresh_from_db()
    assert notice.sent_at
    assert set(Delivery.objects.values_list("state", flat=True)) == {"captured"}
    assert (smtp.messages, slack.attempts) == ([], [])
