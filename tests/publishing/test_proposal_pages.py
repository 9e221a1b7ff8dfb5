import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from governance.engine import editing
from governance.services import documents
from governance.services.contracts import registry as contracts
from governance.services.publishing import proposals
from governance.web.text_diff import compare_texts
from tests.support.forms import resubmit, words
from tests.support.orders import ORDERS, arrive, cover, read, seen_once


def propose(contract, name="account_id"):
    document = documents.of(editing.rename_field(ORDERS, ("orders", "user_id"), name))
    return proposals.create(contract, actor=contract.owner, document=document, submit=True)


@pytest.fixture
def proposal(orders, dashboard, teammate):
    return propose(orders)


@pytest.fixture
def act(client, proposal):
    def as_person(user, action="", **data):
        client.force_login(user)
        address = proposal.get_absolute_url()
        return client.post(f"{address}{action}/", data, follow=True) if action else client.get(address)

    return as_person


def test_the_page_says_who_is_hurt_and_why_it_cannot_be_published(act, owner, orders):
    read(orders, "etl_legacy")
    page = act(owner)
    said = words(page)
    assert "hurts 2 of 2 consumers" in said
    assert "etl_legacy: Breaks · nobody to ask" in said
    assert "Approval starts 60 days of notice" in said
    assert "user_id" in said.partition("CREATE VIEW")[2]
    assert "/rules/#field-renamed" in page.text
    assert "/approve/" not in page.text


def test_approval_shows_the_first_step_and_the_deprecation(act, teammate):
    said = words(act(teammate, "approve", revision=1))
    assert "The replacement shipped in 1.1.0" in said
    assert "orders.user_id is replaced by orders.account_id" in said
    assert "CREATE VIEW" in said


def test_a_rename_is_published_once_its_notice_is_served(clock, act, owner, teammate, orders):
    act(teammate, "approve")
    assert "The notice is served" in words(refused := act(owner, "publish"))
    assert refused.status_code == 400
    arrive()
    clock.advance(days=62)
    cover(orders)
    seen_once(orders, "finance_ro")
    assert "Ready to publish" in words(act(owner))
    assert "became version 2.0.0" in words(act(owner, "publish"))


def test_a_fields_history_reaches_back_past_its_rename(clock, act, client, owner, teammate, orders):
    act(teammate, "approve")
    arrive()
    clock.advance(days=62)
    cover(orders)
    seen_once(orders, "finance_ro")
    act(owner, "publish")
    assert "orders.user_id was removed" in words(client.get("/contracts/orders/fields/orders.account_id/?major=1"))
    assert "No longer part of" in words(client.get("/contracts/orders/fields/orders.user_id/"))


def test_rewording_an_approved_proposal_keeps_its_approval(act, client, teammate, proposal):
    act(teammate, "approve")
    resubmit(client.get(f"{proposal.get_absolute_url()}edit/"), do="draft", title="Accounts")
    proposal.refresh_from_db()
    assert (proposal.title, proposal.state, proposal.parsed.version) == ("Accounts", "approved", "2.0.0")


def test_side_by_side_serves_both_until_the_old_major_is_retired(clock, act, client, owner, teammate, proposal):
    act(owner)
    resubmit(client.get(f"{proposal.get_absolute_url()}edit/"), do="draft", rollout="side_by_side")
    act(teammate, "approve")
    assert "FROM orders_v2" in words(act(owner, "publish"))
    arrive()
    clock.advance(days=62)
    cover(proposal.contract)
    seen_once(proposal.contract, "finance_ro")
    act(owner)
    client.post("/contracts/orders/retire/?major=1")
    assert "v1 was retired" in words(client.get("/contracts/orders/?major=1"))


def test_approving_what_has_since_been_edited_is_refused_and_keeps_the_remark(act, teammate, proposal):
    said = words(act(teammate, "approve", revision=0, text="Looks right"))
    assert "was edited after you opened it" in said
    assert "Looks right" in said
    assert not proposal.deprecations.exists()


def test_an_objection_is_on_the_checklist_until_it_is_answered(act, analyst, owner, dashboard, proposal):
    assert "Give a reason" in words(act(analyst, "vote", consumer=dashboard.slug, kind="object"))
    page = act(analyst, "vote", consumer=dashboard.slug, kind="object", text="<b>Year end</b>")
    assert "Answer the objection from finance-dashboard" in words(page)
    assert "<b>Year" not in page.text
    said = words(act(owner, "answer", comment=proposal.comments.get().pk, text="We wait for it."))
    assert "Answer the objection" not in said
    assert "objected, answered" in said


@pytest.mark.parametrize(("action", "state"), [("reject", "Rejected"), ("withdraw", "Withdrawn")])
def test_a_closed_proposal_says_so(act, teammate, action, state):
    assert f"{state}This breaking change was never made" in words(act(teammate, action, text="Not now"))


def test_a_contract_in_git_yields_both_files_to_commit(act, client, owner, orders, proposal):
    contracts.update(orders, actor=owner, managed_in="git")
    assert "The first file" in words(act(owner))
    first, final = (documents.of(client.get(f"/proposals/{proposal.pk}/files/{n}/").text) for n in ("first", "final"))
    assert (first.parsed.version, final.parsed.version) == ("1.1.0", "2.0.0")
    assert first.parsed.find(("orders", "user_id"))


@pytest.mark.parametrize("action", "submit approve reject withdraw announce publish comment vote edit".split())  # noqa: SIM905
def test_an_outsider_can_do_nothing(act, outsider, dashboard, action):
    assert act(outsider, action, text="x", consumer=dashboard.slug, kind="object").status_code == 403


def test_the_list_makes_the_same_queries_however_long(client, owner, orders):
    client.force_login(owner)
    counts = []
    for more in (2, 20):
        for number in range(more):
            propose(orders, f"name_{number}")
        with CaptureQueriesContext(connection) as queries:
            assert "name_1" in words(client.get("/proposals/"))
        counts.append(len(queries))
    assert counts[0] == counts[1]


@given(st.lists(st.sampled_from("abc"), max_size=30), st.lists(st.sampled_from("abc"), max_size=30))
def test_a_text_diff_turns_the_old_text_into_the_new(old, new):
    lines = compare_texts("\n".join(old), "\n".join(new))
    removed = {line.old for line in lines if line.kind == "removed"}
    rebuilt = [text for number, text in enumerate(old, 1) if number not in removed]
    for line in (line for line in lines if line.kind == "added"):
        rebuilt.insert(line.new - 1, line.text)
    assert rebuilt == new
