"""Consumers and owners can take back, narrow and refuse."""

import pytest

from governance.models import Notice, Reply
from governance.services import documents, sweep
from governance.services.consumers import registry as consumers
from governance.services.consumers import replies, subscriptions
from governance.services.deprecations import assessments, lifecycle
from governance.services.errors import Forbidden, Invalid, Refused
from governance.services.messaging.deliveries import deliver
from governance.services.publishing import proposals, reviews
from governance.services.reports import todo
from tests.support.api import api_client
from tests.support.mail import text_of
from tests.support.orders import ORDERS, add_consumer, told


@pytest.fixture
def deprecation(clock, orders, dashboard, owner):
    return lifecycle.deprecate(orders, field="user_id", actor=owner)


@pytest.fixture
def say(deprecation, dashboard, analyst):
    return lambda kind: replies.reply(deprecation, consumer=dashboard, kind=kind, actor=analyst)


def status(deprecation):
    return assessments.assess(deprecation).parties[0].status


def test_a_consumer_that_takes_back_migrated_counts_again(deprecation, say, analyst, client, clock):
    say("migrated")
    clock.advance(days=31)
    address = f"/deprecations/{deprecation.pk}/consumers/finance-dashboard/"
    client.force_login(analyst)
    assert 'value="withdrawn"' in client.get(address).text
    assert 'value="withdrawn"' not in client.post(address, {"kind": "withdrawn"}, follow=True).text
    sweep.run()
    assert (status(deprecation), told("claim_withdrawn"), told("escalation")) == (
        "unknown",
        [None],
        ["finance-dashboard"],
    )
    say("migrated")
    assert status(deprecation) == "migrated"


def test_there_must_be_something_to_take_back(say):
    with pytest.raises(Refused, match="has not said"):
        say("withdrawn")


def test_a_declined_request_leaves_home_and_the_consumer_hears_why(deprecation, say, owner):
    asked = say("more_time")
    assert todo.requests_for_time(owner) == [asked]
    address = f"/api/v1/deprecations/{deprecation.pk}/replies/{asked.pk}/decline/"
    statuses = [api_client(owner).post(address, {"reason": why}).status_code for why in ("", "The audit.", "Again.")]
    assert (statuses, todo.requests_for_time(owner)) == ([400, 200, 409], [])
    notice = Notice.objects.get(kind="declined")
    assert (notice.consumer, notice.message["detail"]) == (asked.consumer, "The audit.")
    again = say("more_time")
    assert todo.requests_for_time(owner) == [again]


def test_only_the_owner_declines_and_only_a_request_for_time(say, owner, analyst):
    with pytest.raises(Forbidden):
        replies.decline(say("more_time"), reason="No.", actor=analyst)
    with pytest.raises(Refused):
        replies.decline(say("acknowledge"), reason="No.", actor=owner)
    assert not Reply.objects.exclude(declined_at=None).exists()


def test_an_archived_consumers_request_leaves_home(say, dashboard, owner, analyst):
    say("more_time")
    consumers.archive(dashboard, actor=analyst)
    assert todo.requests_for_time(owner) == []


def test_an_archived_consumers_request_on_a_proposal_leaves_home_too(orders, dashboard, owner, analyst):
    document = documents.read(ORDERS.replace("user_id", "buyer"))
    proposal = proposals.create(orders, document=document, submit=True, actor=owner)
    asked = reviews.vote(proposal, consumer=dashboard, kind="more_time", actor=analyst)
    assert todo.objections(owner) == [asked]
    consumers.archive(dashboard, actor=analyst)
    assert todo.objections(owner) == []


def test_the_owner_is_not_told_that_a_refused_notice_was_sent(smtp, deprecation, owner, analyst, clock):
    smtp.refuse[analyst.email] = "550 No"
    deliver()
    clock.advance(days=31)
    sweep.run()
    deliver()
    text = text_of(next(each for each in smtp.to(owner.email) if "remains" in each["Subject"]))
    assert "been sent" not in text and "whether each one's notice has arrived" in text


@pytest.mark.parametrize(
    ("fields", "left"),
    [(["user_id", "note"], ["orders.note"]), ([], ["orders.id", "orders.total", "orders.note"])],
)
def test_dropping_a_field_keeps_the_rest(orders, analyst, fields, left):
    subscription = add_consumer(analyst, "export", orders, fields).subscriptions.get()
    answer = api_client(analyst).post(f"/api/v1/subscriptions/{subscription.pk}/drop-field/", {"field": "user_id"})
    assert answer.json()["fields"] == left


def test_dropping_the_last_field_does_not_subscribe_to_everything(dashboard, analyst):
    subscription = dashboard.subscriptions.get()
    with pytest.raises(Invalid, match="does not subscribe"):
        subscriptions.drop_field(subscription, field="note", actor=analyst)
    subscriptions.drop_field(subscription, field="user_id", actor=analyst)
    assert subscription.ended_at
