import pytest
from django.db import OperationalError, connection

from governance.models import Delivery, Notice
from governance.notices import leases, routing, sender
from governance.notices.failures import Permanent
from governance.notices.kinds import Kind
from governance.services.errors import Forbidden, Refused
from governance.services.messaging import deliveries
from governance.services.messaging.deliveries import deliver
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


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        ("550 No such user", "failed"),
        ("550 5.1.1 No such user", "failed"),
        ("451 Try later", "pending"),
        ("550 5.4.5 Daily user sending limit exceeded", "pending"),
    ],
)
def test_only_a_lasting_refusal_from_the_mail_server_is_final(smtp, tell, analyst, answer, state):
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


def test_a_destination_that_one_sender_waits_for_leaves_the_others_to_the_next(smtp, slack, add_channel, tell):
    add_channel("slack", slack.url("hangs"))
    add_channel("email", "data@example.com")
    tell()
    routing.route()
    assert leases.claim().kind == "slack"
    assert (deliver(), smtp.recipients, slack.attempts) == (1, ["data@example.com"], [])


def test_a_sender_holds_one_message_however_slow_its_destination(smtp, add_channel, tell, settings, monkeypatch):
    settings.FOREWARN_DELIVERY_LEASE, smtp.delay = 0.04, 0.2
    for name in "abc":
        add_channel("email", f"{name}@example.com")
    held, claimed = [], Delivery.objects.filter(state="pending", attempts__gt=0)
    monkeypatch.setattr(leases, "renew", lambda it: held.append(claimed.count()))
    tell()
    assert (deliver(), set(held)) == (3, {1})


def test_a_kind_that_was_slow_goes_after_the_others(smtp, slack, add_channel, tell, monkeypatch):
    monkeypatch.setattr(sender, "PATIENCE", 0)
    add_channel("email", "a@example.com")
    add_channel("email", "b@example.com")
    add_channel("slack", slack.url())
    tell()
    deliver()
    assert [each.kind for each in Delivery.objects.order_by("finished_at")] == ["email", "slack", "email"]


def test_an_answer_that_never_ends_counts_as_a_failure(slack, add_channel, tell, settings, monkeypatch):
    settings.FOREWARN_DELIVERY_LEASE = 0.2
    monkeypatch.setattr(sender, "LONGEST_SEND", 0)
    add_channel("webhook", slack.url("hangs"))
    slack.stall("hangs")
    notice = tell()
    deliver()
    assert "did not finish its answer" in notice.deliveries.get().error


def test_a_message_that_arrived_while_the_database_was_away_is_still_marked(
    transactional_db, smtp, tell, analyst, monkeypatch
):
    outage, accept = [OperationalError("The database system is starting up.")], leases.accept

    def accept_once_back(delivery):
        if outage:
            raise outage.pop()
        accept(delivery)

    monkeypatch.setattr(leases, "accept", accept_once_back)
    notice = tell()
    deliver()
    assert (notice.deliveries.get().state, len(smtp.messages)) == ("sent", 1)


def test_a_notice_that_cannot_be_read_fails_alone_and_in_sight(smtp, tell, analyst, checkout, owner):
    broken = tell()
    Notice.objects.filter(pk=broken.pk).update(message={"unknown": 1})
    tell(team=checkout)
    deliver()
    assert smtp.recipients == [owner.email]
    assert "could not send it (TypeError)" in broken.deliveries.get().error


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
