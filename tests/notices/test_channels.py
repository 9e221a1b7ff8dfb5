import logging

import pytest
from django.core import serializers

from governance.models import Channel, Delivery, Event, Notice
from governance.services.errors import Forbidden, Invalid
from governance.services.messaging import channels, deliveries
from governance.services.messaging.deliveries import deliver
from tests.support.slack import Slack

SECRET = "T000/B000/s3cr3tPath"


@pytest.mark.parametrize(
    ("kind", "target"),
    [("email", "a@example.com, b@example.com"), ("email", ""), ("pagerduty", "short"), ("slack", "#no-bot")],
)
def test_a_target_that_cannot_work_is_refused(add_channel, kind, target):
    with pytest.raises(Invalid) as raised:
        add_channel(kind, target)
    assert raised.value.field == "target"


def test_the_same_channel_is_not_added_twice(slack, add_channel):
    add_channel("slack", slack.url("one"))
    add_channel("slack", slack.url("two"))
    with pytest.raises(Invalid, match="already has"):
        add_channel("slack", slack.url("one"))


def test_an_outsider_cannot_add_test_or_remove_a_channel(add_channel, finance, outsider):
    channel = add_channel("email", "data@example.com")
    for act in (channels.send_test, channels.remove):
        with pytest.raises(Forbidden):
            act(channel, actor=outsider)
    with pytest.raises(Forbidden):
        channels.add(finance, kind="email", target="me@example.com", actor=outsider)


def test_secrets_are_in_no_row_and_no_log(settings, finance, analyst, tell, caplog, clock):
    caplog.set_level(logging.DEBUG)
    with Slack() as receiver:
        settings.FOREWARN_WEBHOOK_HOSTS = [receiver.host]
        added = channels.add(finance, kind="webhook", target=receiver.url(SECRET), actor=analyst)
        receiver.answer(SECRET, 500, f"Cannot POST /{SECRET}")
        tell()
        deliver()
        receiver.answer(SECRET, 404, f"Cannot POST /{SECRET}")
        channels.send_test(added.channel, actor=analyst)
    rows = [row for model in (Channel, Delivery, Event, Notice) for row in model.objects.all()]
    everything = serializers.serialize("json", rows) + caplog.text
    assert "answered 500" in everything
    assert "s3cr3t" not in everything
    assert added.signing_secret not in everything


def test_a_changed_secret_key_fails_loudly_until_the_old_one_is_listed(slack, add_channel, analyst, settings):
    channel, old = add_channel("slack", slack.url()), settings.SECRET_KEY
    settings.SECRET_KEY = "another key"
    assert "secret key has changed" in channels.send_test(channel, actor=analyst).error
    settings.SECRET_KEY_FALLBACKS = [old]
    assert channels.send_test(channel, actor=analyst).state == "sent"


def test_a_test_with_no_mail_server_fails_and_is_never_sent_later(mail_server, settings, add_channel, analyst):
    delivery = channels.send_test(add_channel("email", "data@example.com"), actor=analyst)
    assert (delivery.state, "No mail server" in delivery.error) == ("failed", True)
    settings.EMAIL_URL = mail_server.url
    assert deliver() == 0
    assert not deliveries.in_trouble(analyst).exists()


def test_a_test_that_arrives_clears_the_failing_mark(slack, add_channel, tell, analyst):
    channel = add_channel("slack", slack.url())
    slack.answer("team", 403)
    tell()
    deliver()
    assert channels.live().get().failing_since
    channels.send_test(channel, actor=analyst)
    assert channels.live().get().failing_since is None
