import base64
import hashlib
import hmac

import pytest

from governance.notices.kinds import Kind
from governance.services.errors import Refused
from governance.services.messaging import channels, deliveries
from governance.services.messaging.deliveries import deliver

KEY = "a" * 32


def test_a_webhook_is_signed_as_standard_webhooks_says(slack, finance, analyst, tell):
    secret = channels.add(finance, kind="webhook", target=slack.url(), actor=analyst).signing_secret
    tell()
    deliver()
    [post] = slack.posts
    signed = f"{post.headers['webhook-id']}.{post.headers['webhook-timestamp']}.".encode() + post.body
    digest = hmac.new(base64.b64decode(secret.split("_")[1]), signed, hashlib.sha256).digest()
    assert post.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert [(notice["kind"], notice["contract"]) for notice in post.json["data"]["notices"]] == [
        ("announcement", "orders")
    ]


def test_a_repeat_keeps_its_id_and_body(slack, add_channel, tell, clock):
    add_channel("webhook", slack.url())
    slack.answer("team", 500)
    tell()
    deliver()
    clock.advance(minutes=10)
    deliver()
    first, second = slack.attempts
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)
    assert int(second.headers["webhook-timestamp"]) == clock.now.timestamp()


def test_a_410_switches_the_channel_off_and_the_notice_goes_another_way(smtp, slack, add_channel, tell, analyst):
    add_channel("webhook", slack.url())
    slack.answer("team", 410)
    notice = tell()
    deliver()
    notice.refresh_from_db()
    assert not channels.live().exists()
    assert notice.sent_at
    assert len(slack.attempts) == 1


def test_pagerduty_resolves_what_it_triggered_and_in_that_order(slack, add_channel, tell, clock):
    add_channel("pagerduty", KEY)
    slack.answer("v2/enqueue", 429)
    tell(Kind.INCIDENT_OPENED, dedup_key="incident-7", subject="x" * 2000)
    deliver()
    clock.advance(minutes=1)
    deliver()
    tell(Kind.INCIDENT_RECOVERED, dedup_key="incident-7")
    deliver()
    events = [post.json for post in slack.posts]
    assert [(event["event_action"], event["dedup_key"], event["routing_key"]) for event in events] == [
        ("trigger", "incident-7", KEY),
        ("resolve", "incident-7", KEY),
    ]
    assert len(events[0]["payload"]["summary"]) == 1024


def test_an_incident_that_ends_at_once_is_still_told_in_order(slack, add_channel, tell):
    add_channel("pagerduty", KEY)
    tell(Kind.INCIDENT_OPENED, dedup_key="incident-7")
    tell(Kind.INCIDENT_RECOVERED, dedup_key="incident-7")
    deliver()
    assert [post.json["event_action"] for post in slack.posts] == ["trigger", "resolve"]


def test_a_failed_trigger_cannot_be_retried_after_its_recovery(slack, add_channel, tell, analyst):
    add_channel("pagerduty", KEY)
    slack.answer("v2/enqueue", 400)
    opened = tell(Kind.INCIDENT_OPENED, dedup_key="incident-7")
    tell(Kind.INCIDENT_RECOVERED, dedup_key="incident-7")
    deliver()
    with pytest.raises(Refused, match="incident has ended"):
        deliveries.retry(opened.deliveries.get(), actor=analyst)


def test_a_pagerduty_test_leaves_no_alert_open(slack, add_channel, analyst):
    channels.send_test(
        add_channel("pagerduty", f"https://events.pagerduty.com/integration/{KEY}/enqueue"), actor=analyst
    )
    assert [post.json["event_action"] for post in slack.posts] == ["trigger", "resolve"]
