import pytest

from governance.models import Notice
from governance.services import sweep
from governance.services.accounts import preferences
from governance.services.deprecations import lifecycle
from governance.services.messaging.deliveries import deliver
from tests.support.mail import text_of


@pytest.fixture
def sunset(clock, owner, orders, dashboard):
    return lifecycle.deprecate(orders, actor=owner, field="user_id")


def digests():
    assert sweep.run() == []
    return Notice.objects.filter(kind="digest").count()


def test_nobody_gets_a_digest_without_asking(sunset):
    assert digests() == 0


def test_a_digest_goes_to_its_person_alone_and_names_their_migrations(smtp, sunset, analyst):
    preferences.update(actor=analyst, digest=True)
    digests()
    deliver()
    [message] = [each for each in smtp.messages if "Your week" in each["Subject"]]
    assert message["To"] == analyst.email
    assert "finance-dashboard (unknown) depends on orders.user_id" in text_of(message)


def test_there_is_one_a_week_from_monday_morning(clock, sunset, analyst):
    preferences.update(actor=analyst, digest=True)
    assert [digests(), digests()] == [1, 1]
    clock.advance(days=6, hours=22)
    assert digests() == 1
    clock.advance(hours=1)
    assert digests() == 2


def test_after_downtime_only_the_present_week_is_sent(clock, sunset, analyst):
    preferences.update(actor=analyst, digest=True)
    digests()
    clock.advance(days=24)
    assert [digests(), digests()] == [2, 2]
    assert "in 36 days" in Notice.objects.filter(kind="digest").first().message["items"][0]


def test_nothing_is_sent_until_there_is_something_to_say(clock, sunset, owner, outsider):
    for each in (owner, outsider):
        preferences.update(actor=each, digest=True)
    assert digests() == 0
    clock.advance(days=35)
    assert digests() == 1
    assert Notice.objects.get(kind="digest").message["items"][0].startswith("Your orders.user_id")
