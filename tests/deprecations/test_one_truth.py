"""Whatever shows a deprecation shows it as it stands: the served contract, its downloads and its timeline."""

from datetime import timedelta

import pytest

from governance.engine import editing, formats
from governance.models import Deprecation, Notice
from governance.services.contracts import registry as contracts
from governance.services.deprecations import lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Invalid
from governance.services.publishing import proposals
from tests.publishing.test_later_changes import approved, check
from tests.publishing.test_proposals import USER_ID, plus
from tests.publishing.test_publishing import publish
from tests.support.api import api_client
from tests.support.forms import resubmit, words
from tests.support.orders import ORDERS, arrive, register, told

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def orders(owner):
    return register(owner, plus("account_id"), managed_in="git")


@pytest.fixture
def in_git(orders, clock):
    """The file that marks user_id, as it was published."""
    text = editing.deprecate_field(plus("account_id"), USER_ID, sunset=clock.today + timedelta(70), replaced_by=["id"])
    return publish(orders, text, "1.1.0")[0].document


def served(owner):
    return api_client(owner).get("/api/v1/contracts/orders/").json()["document"]


def user_id(text):
    return formats.load(text).find(USER_ID)


def extend(owner, clock):
    lifecycle.extend(Deprecation.objects.get(), actor=owner, sunset=clock.today + timedelta(100))


def shorten(owner, clock):
    lifecycle.shorten(Deprecation.objects.get(), actor=owner, sunset=clock.today + timedelta(5), reason="Legal.")


def cancel(owner, clock):
    lifecycle.cancel(Deprecation.objects.get(), actor=owner)


def test_the_served_contract_and_every_download_show_an_extended_sunset(client, in_git, owner, clock):
    old, new = (str(clock.today + timedelta(days)) for days in (70, 100))
    assert served(owner) == in_git
    extend(owner, clock)
    client.force_login(owner)
    texts = [served(owner), api_client(owner).get("/api/v1/contracts/orders/versions/1.1.0/export/").json()["document"]]
    texts += [client.get(f"/contracts/orders/versions/1.1.0/as/{each}/").text for each in formats.EXPORTS]
    texts += [client.get("/contracts/orders/versions/1.1.0/").text]
    assert [text for text in texts if old in text] == []
    assert all(new in text for text in texts[:2])
    assert client.get("/contracts/orders/versions/1.1.0/as/odcs/?published").text == in_git


def test_a_cancelled_deprecation_leaves_no_mark(client, in_git, owner, clock):
    cancel(owner, clock)
    assert (user_id(served(owner)).deprecated, user_id(served(owner)).sunset) == (False, None)
    client.force_login(owner)
    assert "Marked deprecated" not in words(client.get("/contracts/orders/"))
    assert "Deprecation cancelled" in words(client.get("/contracts/orders/edit/"))


def test_a_deprecation_started_by_the_button_is_marked_with_its_replacement(orders, owner):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["account_id"])
    field = user_id(served(owner))
    assert (field.deprecated, field.sunset, field.replaced_by) == (True, notice.sunset, ("account_id",))


@pytest.mark.parametrize("act", [extend, shorten, cancel])
def test_the_file_in_git_and_the_served_one_both_still_pass_and_publish_as_nothing_new(
    orders, in_git, owner, clock, act
):
    act(owner, clock)
    before = list(Deprecation.objects.values_list("state", "sunset"))
    for text in (in_git, served(owner)):
        assert (check(text, "1.1.0").passed, check(text, "1.1.0").diff.changes) == (True, ())
        assert not publish(orders, text, "1.1.0")[1]
    assert "user_id" in " ".join(check(in_git, "1.1.0").diff.warnings)
    assert publish(orders, plus("tip", in_git), "1.2.0")[1]
    assert publish(orders, plus("fee", served(owner)), "1.3.0")[1]
    assert list(Deprecation.objects.values_list("state", "sunset")) == before


def test_a_mark_copied_from_the_served_contract_does_not_outlive_its_proposal(orders, owner):
    contracts.update(orders, actor=owner, managed_in="browser")
    proposal = approved(orders, editing.remove_field(plus("account_id"), USER_ID))
    publish(orders, plus("tip", served(owner)), "1.1.0")
    proposals.withdraw(proposal, actor=owner)
    assert not user_id(served(owner)).deprecated


def test_an_amended_guide_is_the_proposals_too_and_goes_with_an_escalation_that_waits(orders, dashboard, owner, clock):
    proposal = approved(orders, editing.remove_field(plus("account_id"), USER_ID), guide="Wrong.")
    clock.advance(days=31)
    sweep()
    lifecycle.amend(Deprecation.objects.get(), actor=owner, guide="Right.")
    proposal.refresh_from_db()
    assert (proposal.guide, Notice.objects.get(kind="escalation").message["detail"]) == ("Right.", "Right.")


def test_cancelling_a_field_does_not_say_that_it_stays_while_its_table_goes(orders, dashboard, owner):
    field, _ = (lifecycle.deprecate(orders, actor=owner, field=each) for each in ("orders.user_id", "orders"))
    lifecycle.cancel(field, actor=owner)
    assert "Another still stands: orders will be removed" in Notice.objects.get(kind="cancelled").message["lead"]


def test_the_timeline_says_escalated_only_once_something_went_out(client, orders, dashboard, owner, clock):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    clock.advance(days=31)
    sweep()
    client.force_login(owner)
    assert "50%: escalation: none sent" in client.get(notice.get_absolute_url()).text
    assert "50%: escalated" not in client.get("/deprecations/").text
    clock.advance(days=2)
    arrive()
    client.force_login(owner)
    assert f"50%: escalated: {clock.today.day} {clock.today:%b}" in client.get(notice.get_absolute_url()).text
    assert api_client(owner).get(f"/api/v1/deprecations/{notice.pk}/").json()["escalated_at"]


@pytest.mark.parametrize("slip", ["acount_id", "accuont_id", "orders.accountid", "ordres.account_id", "ntoe"])
def test_a_misspelt_replacement_is_refused_before_it_is_announced(orders, owner, slip):
    body = {"contract": "orders", "field": "user_id", "replacement": slip}
    answer = api_client(owner).post("/api/v1/deprecations/", body, format="json")
    assert (answer.status_code, "Did you mean orders." in answer.json()["detail"]) == (400, True)
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    with pytest.raises(Invalid, match="Did you mean"):
        lifecycle.amend(notice, actor=owner, replacement=[slip])


def test_a_misspelt_replacement_in_the_document_is_blocked(orders):
    def marked(name):
        return editing.deprecate_field(plus("account_id"), USER_ID, sunset=None, replaced_by=[name])

    assert "Did you mean orders.account_id?" in check(marked("acount_id"), "1.1.0").reasons[0].message
    assert all(check(marked(name), "1.1.0").passed for name in ("account_id", "buyer", "account_id2", "user_ids"))


def test_the_form_takes_an_unpublished_replacement_only_on_purpose(client, owner):
    register(owner, ORDERS)
    client.force_login(owner)
    page = resubmit(client.get("/deprecations/new/?contract=orders&field=user_id"), replacement="buyer")
    assert "has no field orders.buyer" in words(page)
    started = resubmit(page, replacement_to_come="on")
    assert "orders.buyer is not published yet" in words(client.get(started.url))


def test_an_amendment_from_a_stale_page_changes_only_what_was_edited(client, orders, dashboard, owner):
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id", replacement=["id"], guide="One.\nTwo.")
    client.force_login(owner)
    page = client.get(f"{notice.get_absolute_url()}amend/")
    resubmit(page)
    assert len(told("announcement")) == 1
    lifecycle.amend(notice, actor=owner, replacement=["account_id"])
    resubmit(page, guide="Three.")
    notice.refresh_from_db()
    assert (notice.replacements, notice.guide, len(told("announcement"))) == (["orders.account_id"], "Three.", 3)
