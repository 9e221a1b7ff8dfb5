"""A button pressed on a page that no longer shows the truth."""

import pytest

from governance.engine import editing
from governance.models import Deprecation, Notice
from governance.services import documents
from governance.services.publishing import proposals, reviews
from tests.publishing.test_proposals import NOTE, plus, propose, renamed
from tests.support.api import api_client
from tests.support.forms import inputs, resubmit, words
from tests.support.orders import ORDERS, told

pytestmark = pytest.mark.usefixtures("clock")


def press(page, action, **more):
    return page.client.post(f"{page.wsgi_request.path}{action}/", inputs(page) | more)


@pytest.mark.parametrize("action", ["reject", "withdraw"])
def test_a_stale_tab_cannot_close_what_a_teammate_has_approved(client, orders, owner, teammate, action):
    proposal = propose(orders, renamed())
    client.force_login(owner)
    page = client.get(proposal.get_absolute_url())
    reviews.approve(proposal, actor=teammate)
    assert "That was not done" in words(press(page, action, text="No."))
    assert Deprecation.objects.get().is_open
    press(client.get(proposal.get_absolute_url()), "withdraw")
    assert Deprecation.objects.get().state == "cancelled"


def test_the_api_does_not_reject_an_approved_proposal(orders, owner, teammate):
    proposal = propose(orders, renamed())
    reviews.approve(proposal, actor=teammate)
    answer = api_client(owner).post(f"/api/v1/proposals/{proposal.pk}/reject/", {"reason": "No."}, format="json")
    assert (answer.status_code, "withdraw it" in answer.json()["detail"]) == (409, True)


def test_a_stale_tab_does_not_publish_changes_that_it_never_showed(client, orders, owner, teammate):
    proposal = propose(orders, plus("tip"))
    client.force_login(owner)
    page = client.get(proposal.get_absolute_url())
    proposals.update(proposal, actor=teammate, document=documents.read(plus("fee")))
    assert "edited after you opened it" in words(press(page, "publish"))


def test_a_stale_tab_does_not_acknowledge_changes_that_it_never_showed(client, orders, dashboard, owner, analyst):
    proposal = propose(orders, renamed())
    client.force_login(analyst)
    page = client.get(proposal.get_absolute_url())
    proposals.update(
        proposal, actor=owner, document=documents.read(editing.remove_field(ORDERS, ("orders", "user_id")))
    )
    assert "edited after you opened it" in words(press(page, "vote", kind="acknowledge"))


def test_an_editor_left_open_warns_before_it_undoes_an_approval(client, orders, owner, teammate):
    proposal = propose(orders, editing.remove_field(ORDERS, NOTE))
    client.force_login(owner)
    page = resubmit(client.get(f"/proposals/{proposal.pk}/edit/"), do="remove:orders.total")
    reviews.approve(proposal, actor=teammate)
    assert "is now approved" in words(resubmit(page, do="draft"))


def test_a_consumer_asked_about_an_earlier_form_hears_of_the_withdrawal(orders, dashboard, owner):
    proposal = propose(orders, renamed())
    proposals.update(proposal, actor=owner, document=documents.read(editing.remove_field(ORDERS, NOTE)))
    proposals.withdraw(proposal, actor=owner)
    assert told("proposal_news") == [dashboard.slug]


def test_a_guide_corrected_on_an_approved_proposal_reaches_its_consumers(orders, dashboard, owner):
    proposal = propose(orders, renamed(), guide="Use acount_id.")
    reviews.approve(proposal, actor=owner)
    proposals.update(proposal, actor=owner, guide="Use account_id.")
    assert (proposal.state, Deprecation.objects.get().guide) == ("approved", "Use account_id.")
    assert Notice.objects.filter(consumer=dashboard).latest("id").message["detail"] == "Use account_id."


def test_a_guide_that_comes_with_another_plan_waits_for_its_approval(orders, dashboard, owner):
    proposal = propose(orders, renamed(), guide="Soon.")
    reviews.approve(proposal, actor=owner)
    proposals.update(proposal, actor=owner, guide="Later.", notice_days=90)
    assert Deprecation.objects.get().guide == "Soon."
    reviews.approve(proposal, actor=owner)
    assert Deprecation.objects.get().guide == "Later."
