"""A notice that is no longer true is never sent, and whoever missed it gets a true one."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from governance.models import Delivery, Notice
from governance.notices.kinds import Kind
from governance.services import documents, sweep
from governance.services.consumers import registry, replies
from governance.services.deprecations import assessments, lifecycle
from governance.services.errors import Refused
from governance.services.messaging import deliveries
from governance.services.messaging.deliveries import deliver
from governance.services.publishing import proposals, reviews
from tests.support.api import api_client
from tests.support.mail import text_of
from tests.support.orders import ORDERS, add_consumer, ago, cover, told


@pytest.fixture
def announce(clock, smtp, orders, dashboard, owner, analyst):
    """Deprecate user_id while Finance's mail gets this answer. Afterwards its mail works again."""

    def start(answer, **details):
        smtp.refuse[analyst.email] = answer
        deprecation = lifecycle.deprecate(orders, field="user_id", actor=owner, **details)
        deliver()
        smtp.refuse.clear()
        return deprecation

    return start


@pytest.fixture
def received(smtp, analyst, clock):
    """Let everything go that can, and list Finance's subjects."""

    def subjects():
        for _ in range(2):
            clock.advance(minutes=20)
            sweep.run()
            deliver()
        return [each["Subject"] for each in smtp.to(analyst.email) if "be delivered" not in each["Subject"]]

    return subjects


def first_delivery():
    return Delivery.objects.filter(notices__kind=Kind.ANNOUNCEMENT).order_by("id").first()


def test_retry_refuses_the_announcement_of_a_cancelled_deprecation(announce, owner, received):
    lifecycle.cancel(announce("550 No"), actor=owner)
    deliver()
    answer = api_client(owner).post(f"/api/v1/deliveries/{first_delivery().pk}/retry/")
    assert (answer.status_code, "was cancelled" in answer.json()["detail"]) == (409, True)
    assert not deliveries.in_trouble(owner).exists()
    assert received() == ["Deprecation cancelled: orders.user_id"]


def test_backoff_does_not_send_it_either(announce, owner, received):
    lifecycle.cancel(announce("451 Later"), actor=owner)
    assert received() == ["Deprecation cancelled: orders.user_id"]


def test_a_notice_that_is_still_true_is_retried(announce, owner, received):
    announce("550 No")
    deliveries.retry(first_delivery(), actor=owner)
    assert received() == ["Deprecated: orders.user_id, sunset on 5 Mar 2027"]


@pytest.mark.parametrize("answer", ["451 Later", "550 No"])
def test_an_announcement_with_the_old_sunset_is_written_afresh(announce, owner, received, answer):
    deprecation = announce(answer)
    lifecycle.extend(deprecation, sunset=deprecation.sunset + timedelta(days=10), actor=owner)
    deliver()
    assert received() == [
        "Sunset extended: orders.user_id, now 15 Mar 2027",
        "Deprecated: orders.user_id, sunset on 15 Mar 2027",
    ]
    assert not assessments.assess(deprecation).parties[0].untold


def test_only_the_corrected_replacement_is_sent(announce, owner, received, smtp, analyst):
    lifecycle.amend(announce("451 Later", replacement=["note"]), replacement=["total"], actor=owner)
    assert len(received()) == 1
    assert "Move to orders.total" in text_of(smtp.to(analyst.email)[0])


def test_after_an_outage_only_the_latest_stage_is_sent(announce, clock, received):
    announce("451 Later")
    clock.advance(days=31)
    sweep.run()
    assert received() == ["Action needed: finance-dashboard may still read orders.user_id"]


def test_a_late_notice_gives_the_true_days_left(announce, clock, received, smtp, analyst):
    announce("451 Later")
    clock.advance(days=10)
    received()
    text = text_of(smtp.to(analyst.email)[0])
    assert "5 Mar 2027, in 50 days" in text and "60 days" not in text and "Written: 4 Jan 2027" in text


def test_a_cancellation_is_dropped_once_the_field_is_deprecated_again(announce, orders, owner, received):
    lifecycle.cancel(announce("451 Later"), actor=owner)
    lifecycle.deprecate(orders, field="user_id", actor=owner)
    assert received() == ["Deprecated: orders.user_id, sunset on 5 Mar 2027"]


def test_the_rest_of_a_bundle_is_still_sent(clock, smtp, orders, analyst, owner, received):
    add_consumer(analyst, "export", orders)
    smtp.refuse[analyst.email] = "550 No"
    cancelled, _ = (lifecycle.deprecate(orders, field=field, actor=owner) for field in ("user_id", "note"))
    deliver()
    smtp.refuse.clear()
    lifecycle.cancel(cancelled, actor=owner)
    deliver()
    deliveries.retry(first_delivery(), actor=analyst)
    assert received()[-1] == "Deprecated: orders.note, sunset on 5 Mar 2027"
    assert Notice.objects.get(kind=Kind.ANNOUNCEMENT, deprecation=cancelled).deliveries.get().state == "skipped"


def test_a_consumer_that_has_migrated_is_not_told_that_it_still_reads(announce, clock, dashboard, analyst, received):
    deprecation = announce("451 Later")
    received()
    clock.advance(days=31)
    sweep.run()
    clock.advance(seconds=1)
    replies.reply(deprecation, consumer=dashboard, kind="migrated", actor=analyst)
    assert received() == ["Deprecated: orders.user_id, sunset on 5 Mar 2027"]


def test_nobody_is_asked_about_a_proposal_that_was_withdrawn(clock, smtp, orders, dashboard, owner, teammate, received):
    document = documents.read(ORDERS.replace("user_id, logicalType: string", "user_id, logicalType: integer"))
    proposal = proposals.create(orders, document=document, submit=True, actor=owner)
    assert Notice.objects.filter(kind__in=[Kind.VOTE_REQUESTED, Kind.REVIEW_REQUESTED]).count() == 2
    proposals.withdraw(proposal, actor=owner)
    assert [subject.split(":")[0] for subject in received()] == ["Proposal withdrawn"]
    assert not smtp.to(teammate.email)


def test_an_alert_that_failed_is_not_sent_after_its_recovery(smtp, tell, analyst):
    smtp.refuse[analyst.email] = "550 No"
    opened = tell(Kind.INCIDENT_OPENED, dedup_key="incident-1")
    deliver()
    tell(Kind.INCIDENT_RECOVERED, dedup_key="incident-1")
    with pytest.raises(Refused, match="incident has ended"):
        deliveries.retry(opened.deliveries.get(), actor=analyst)


def test_the_inbox_says_that_a_notice_is_out_of_date(announce, owner, analyst, client, clock):
    lifecycle.cancel(announce("451 Later"), actor=owner)
    client.force_login(analyst)
    pages = {each.kind: client.get(each.get_absolute_url()).text for each in Notice.objects.all()}
    assert "is out of date" in pages["announcement"] and "is out of date" not in pages["cancelled"]
    clock.advance(hours=1)
    deliver()
    assert client.get("/inbox/").text.count("Out of date.") == 1


def test_notices_from_before_revisions_were_stored_get_the_right_one(announce, orders, owner, analyst, clock):
    deprecation = announce("451 Later")
    for number in range(2):
        clock.advance(days=1)
        lifecycle.extend(deprecation, sunset=deprecation.sunset + timedelta(days=5), actor=owner)
        clock.advance(days=1)
        add_consumer(analyst, f"late-{number}", orders)
    written = dict(Notice.objects.values_list("pk", "revision"))
    Notice.objects.update(revision=None)
    migration = import_module("governance.migrations.0009_notices_that_stay_true")
    migration.set_revisions(apps, SimpleNamespace(connection=connection))
    assert dict(Notice.objects.values_list("pk", "revision")) == written and {1, 2, 3} <= set(written.values())


@pytest.fixture
def silence(clock, smtp, orders, owner):
    """The owner's mail was refused when it was told that the logs had stopped."""
    cover(orders, until=ago(days=3))
    deprecation = lifecycle.deprecate(orders, field="user_id", actor=owner)
    smtp.refuse[owner.email] = "550 No"
    sweep.run()
    deliver()
    smtp.refuse.clear()
    clock.advance(minutes=1)
    return deprecation, Delivery.objects.get(notices__kind=Kind.SOURCE_SILENT)


def test_a_silence_is_still_told_while_the_logs_lag(silence, orders, owner, smtp):
    cover(orders, until=ago(days=2, hours=12))
    deliveries.retry(silence[1], actor=owner)
    deliver()
    assert "has gone silent" in smtp.to(owner.email)[-1]["Subject"]


def test_a_silence_is_not_told_after_the_logs_resume_but_the_next_one_is(silence, orders, owner, clock):
    cover(orders, until=ago(days=1))
    with pytest.raises(Refused, match="logs have resumed"):
        deliveries.retry(silence[1], actor=owner)
    clock.advance(days=2)
    sweep.run()
    assert len(told(Kind.SOURCE_SILENT)) == 2


def test_a_silence_is_not_told_once_nothing_waits_for_the_logs(silence, owner):
    lifecycle.cancel(silence[0], actor=owner)
    with pytest.raises(Refused, match="No deprecation waits"):
        deliveries.retry(silence[1], actor=owner)


def test_an_archived_consumer_is_not_told_to_migrate(announce, dashboard, analyst, received):
    announce("451 Later")
    registry.archive(dashboard, actor=analyst)
    assert received() == []


def test_a_comment_does_not_take_the_place_of_other_news(clock, smtp, orders, owner, teammate):
    document = documents.read(ORDERS.replace("user_id, logicalType: string", "user_id, logicalType: integer"))
    proposal = proposals.create(orders, document=document, submit=True, actor=owner)
    reviews.comment(proposal, actor=teammate, text="First.")
    reviews.approve(proposal, actor=teammate)
    reviews.comment(proposal, actor=teammate, text="Second.")
    deliver()
    assert Notice.objects.filter(kind=Kind.PROPOSAL_NEWS, sent_at__isnull=False).count() == 3
