import pytest
from django.db import connection

from governance.models import Delivery, Notice
from governance.notices import leases, routing, sender
from governance.notices.failures import Permanent
from governance.notices.kinds import Kind
from governance.services import deliveries
from governance.services.deliveries import deliver
from governance.services.errors import Forbidden, Refused
from tests.support.mail import text_of


def test_mail_outlasts_an_outage(smtp, tell, analyst, clock):
    smtp.stop()
    notice = tell()
    deliver()
    notice.refresh_from_db()
    assert notice.sent_at is None
    smtp.start()
    assert deliver() == 0
    clock.advance(seconds=5)
    assert deliver() == 1
    notice.refresh_from_db()
    assert notice.sent_at == clock.now


def test_a_sender_that_dies_after_sending_is_repeated_with_the_same_message_id(smtp, tell, analyst, clock):
    tell()
    routing.route()
    assert sender.start(leases.claim()).result() is None
    tell()
    assert deliver() == 0
    clock.advance(seconds=31)
    deliver()
    first, repeat, second = smtp.messages
    assert first["Message-ID"] == repeat["Message-ID"] != second["Message-ID"]
    assert text_of(first) == text_of(repeat)


def test_a_sender_whose_lease_ran_out_cannot_fail_the_delivery(smtp, tell, analyst, clock):
    tell()
    routing.route()
    stale = leases.claim()
    clock.advance(seconds=31)
    leases.claim()
    leases.reject(stale, Permanent("Too late."))
    assert Delivery.objects.get().state == "pending"


def test_the_claim_is_committed_before_the_message_leaves(transactional_db, smtp, tell, analyst, monkeypatch):
    in_transaction, start = [], sender.start
    monkeypatch.setattr(sender, "start", lambda it: in_transaction.append(connection.in_atomic_block) or start(it))
    tell()
    deliver()
    assert in_transaction == [False]


@pytest.mark.parametrize(("answer", "state"), [("550 No such user", "failed"), ("451 Try later", "pending")])
def test_only_a_5xx_from_the_mail_server_is_final(smtp, tell, analyst, answer, state):
    smtp.refuse[analyst.email] = answer
    notice = tell()
    deliver()
    delivery = notice.deliveries.get()
    assert (delivery.state, answer in delivery.error) == (state, True)


def test_a_permanent_failure_is_told_to_the_team_and_the_owner(
    smtp, slack, add_channel, tell, analyst, owner, outsider
):
    add_channel("slack", slack.url())
    slack.answer("team", 404, "no_service")
    notice = tell()
    deliver()
    notice.refresh_from_db()
    assert notice.sent_at is None
    assert smtp.recipients == [analyst.email, owner.email]
    assert "404 (no_service)" in text_of(smtp.messages[0])
    assert [deliveries.in_trouble(user).count() for user in (analyst, owner, outsider)] == [1, 1, 0]


def test_a_failed_alarm_raises_no_further_alarm(smtp, tell, analyst, owner, clock):
    smtp.refuse = dict.fromkeys([analyst.email, owner.email], "550 No")
    tell()
    for _ in range(3):
        deliver()
        clock.advance(hours=1)
    assert Notice.objects.filter(kind=Kind.DELIVERY_FAILED).count() == 2


def test_a_long_outage_is_told_once_and_giving_up_once_more(smtp, slack, add_channel, tell, owner, clock, monkeypatch):
    monkeypatch.setattr(leases, "GIVE_UP_AFTER", leases.ALARM_AFTER + 3)
    add_channel("webhook", slack.url())
    slack.answer("team", 503, times=100)
    tell()
    for _ in range(leases.GIVE_UP_AFTER + 2):
        deliver()
        clock.advance(hours=1)
    assert [message["Subject"] for message in smtp.to(owner.email)] == [
        "A notice to Finance cannot be delivered yet",
        "A notice to Finance could not be delivered",
    ]


def test_a_hanging_destination_does_not_hold_up_the_others(smtp, slack, add_channel, tell, monkeypatch):
    monkeypatch.setattr(sender, "PATIENCE", 0.05)
    add_channel("slack", slack.url("hangs"))
    add_channel("email", "data@example.com")
    release, accept = slack.stall("hangs"), leases.accept
    order = []
    monkeypatch.setattr(leases, "accept", lambda it: (order.append(it.kind), release.set(), accept(it)))
    tell()
    deliver()
    assert order == ["email", "slack"]


def test_a_dead_destination_is_tried_once_however_much_waits_for_it(slack, add_channel, tell, clock):
    add_channel("webhook", slack.url())
    slack.answer("team", 503)
    for _ in range(3):
        tell()
        deliver()
    assert len(slack.attempts) == 1
    clock.advance(seconds=5)
    deliver()
    assert [len(post.json["data"]["notices"]) for post in slack.posts] == [1, 2]


@pytest.fixture
def failed(smtp, tell, analyst):
    smtp.refuse[analyst.email] = "550 No"
    notice = tell()
    deliver()
    smtp.refuse.clear()
    return notice.deliveries.get()


def test_the_contracts_owner_can_retry_a_failure(failed, smtp, owner, analyst):
    deliveries.retry(failed, actor=owner)
    deliver()
    assert len(smtp.to(analyst.email)) == 1
    assert not deliveries.in_trouble(owner).exists()


def test_a_delivery_that_was_sent_cannot_be_retried(failed, analyst):
    deliveries.retry(failed, actor=analyst)
    deliver()
    with pytest.raises(Refused):
        deliveries.retry(failed, actor=analyst)


@pytest.mark.parametrize("act", [deliveries.retry, deliveries.dismiss])
def test_an_outsider_cannot_handle_a_failure(failed, outsider, act):
    with pytest.raises(Forbidden):
        act(failed, actor=outsider)


def test_dismissing_a_failure_does_not_count_as_telling(failed, analyst):
    deliveries.dismiss(failed, actor=analyst)
    assert not deliveries.in_trouble(analyst).exists()
    assert failed.notices.get().sent_at is None
