import pytest

from governance.models import Membership, Notice, User
from governance.notices.kinds import Kind
from governance.services.deprecations import lifecycle
from governance.services.errors import Forbidden
from governance.services.messaging import inbox
from tests.support import orders
from tests.support.api import api_client
from tests.support.cast import person


def was_read(notice):
    return Notice.objects.get(pk=notice.pk).read_at is not None


def test_a_notice_is_in_the_inbox_of_members_and_named_people_only(tell, analyst, outsider, owner):
    tell(people=[owner.email.upper()])
    assert [inbox.unread_count(user) for user in (analyst, owner, outsider)] == [1, 1, 0]


def test_someone_who_joins_later_sees_everything_and_what_is_open_as_unread(owner, analyst, finance):
    contract = orders.register(owner)
    orders.add_consumer(analyst, "finance-dashboard", contract)
    lifecycle.cancel(lifecycle.deprecate(contract, actor=owner, field="note"), actor=owner)
    still_open = lifecycle.deprecate(contract, actor=owner, field="user_id")
    newcomer = person("newcomer", finance)
    assert inbox.notices(newcomer).count() == 3
    assert [(notice.kind, notice.deprecation) for notice in inbox.unread(newcomer)] == [(Kind.ANNOUNCEMENT, still_open)]


def test_a_named_contact_who_gets_an_account_later_finds_their_notices(tell):
    notice = tell(people=["contact@example.com"])
    assert list(inbox.notices(person("contact"))) == [notice]


def test_only_someone_whose_notice_it_is_can_make_it_count_as_read(tell, analyst, admin):
    notice = tell()
    Membership.objects.filter(user=analyst).delete()
    for stranger in (admin, User.objects.get(pk=analyst.pk)):
        with pytest.raises(Forbidden):
            inbox.mark_read(notice, actor=stranger)


def test_clearing_the_marks_tells_nobody(tell, analyst, client):
    notice = tell()
    client.force_login(analyst)
    client.post("/inbox/clear/")
    assert (inbox.unread_count(analyst), was_read(notice)) == (0, False)


def test_a_get_marks_nothing_and_a_post_does(tell, analyst, client):
    notice = tell()
    client.force_login(analyst)
    urls = ("/inbox/", f"/inbox/{notice.pk}/", f"/inbox/{notice.pk}/read/")
    assert [client.get(url).status_code for url in urls] == [200, 200, 405]
    assert not was_read(notice)
    client.post(f"/inbox/{notice.pk}/read/")
    assert (inbox.unread_count(analyst), was_read(notice)) == (0, True)


def test_the_api_lists_and_reads_notices(tell, analyst):
    api, first, second = api_client(analyst), tell(), tell()
    assert api.post(f"/api/v1/inbox/{first.pk}/read/").json()["unread"] is False
    assert [row["id"] for row in api.get("/api/v1/inbox/?unread=true").json()["results"]] == [second.pk]
