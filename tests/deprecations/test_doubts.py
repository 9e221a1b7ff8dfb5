"""An empty list of readers proves nothing by itself. Each doubt blocks until it is cleared or accepted."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps

from governance.engine import editing
from governance.engine.deprecations.doubts import Doubt
from governance.models import CachedAssessment, Event, Notice
from governance.services.consumers import replies
from governance.services.deprecations import accepting, assessments, doubts, lifecycle
from governance.services.deprecations.escalation import sweep
from governance.services.errors import Forbidden, Invalid, Refused
from tests.support.api import api_client
from tests.support.assessment_cache import assert_cache_is_true, outline
from tests.support.orders import (
    ORDERS,
    accept_doubts,
    ago,
    arrive,
    cover,
    read,
    register,
    seen_once,
    told,
    with_policy,
)

pytestmark = pytest.mark.usefixtures("clock")
WITHOUT_USER = editing.set_version(editing.remove_field(ORDERS, ("orders", "user_id")), "2.0.0")
VIEW = Doubt(id="view-1", message="The view sales.recent names it.", remedy="Drop the view.", is_dependent=True)


def past_its_sunset(contract, clock):
    deprecation = lifecycle.deprecate(contract, actor=contract.owner, field="user_id")
    arrive()
    clock.advance(days=61)
    return deprecation


@pytest.fixture
def notice(orders, clock):
    return past_its_sunset(orders, clock)


def open_doubts(deprecation):
    return assessments.assess(deprecation).open_doubts


def is_ready(deprecation):
    return assessments.assess(deprecation).ready


def statuses(deprecation):
    return [party.status for party in assessments.assess(deprecation).parties]


def check(owner, document=WITHOUT_USER):
    return api_client(owner).post("/api/v1/checks/", {"document": document}).json()


@pytest.fixture
def raise_doubt(monkeypatch):
    """Stands in for a catalog, so that the mechanism is tested with any doubt."""

    def only(*raised):
        monkeypatch.setattr(doubts, "about_sources", lambda chosen, *_: {each.pk: list(raised) for each in chosen})

    return only


def test_complete_logs_and_no_reader_need_no_acceptance(notice, orders, owner):
    cover(orders, days=35)
    assessment, verdict = assessments.assess(notice), check(owner)
    assert (assessment.ready, assessment.doubts) == (True, [])
    assert (verdict["verdict"], verdict["consumers_checked"]) == ("pass", True)


def test_a_doubt_shows_from_the_day_of_the_announcement(client, orders, owner, analyst):
    answer = api_client(owner).post("/api/v1/deprecations/", {"contract": "orders", "field": "user_id"}).json()
    [doubt] = answer["doubts"]
    assert doubt["message"] in answer["blockers"] and "Send query logs" in doubt["remedy"] and not doubt["accepted"]
    for viewer, may_accept in [(owner, True), (analyst, False)]:
        client.force_login(viewer)
        text = client.get(f"/deprecations/{answer['id']}/").text
        assert doubt["remedy"] in text and (f"doubts/{doubt['id']}/accept/" in text) == may_accept


def test_with_no_logs_and_no_subscribers_the_gate_waits_for_one_acceptance_that_lasts(notice, owner, clock):
    [doubt], verdict = open_doubts(notice), check(owner)
    assert (verdict["verdict"], verdict["consumers_checked"]) == ("blocked", False)
    assert doubt.remedy.removesuffix(".") in verdict["reasons"][0]

    route = f"/api/v1/deprecations/{notice.pk}/doubts/{doubt.id}/accept/"
    for _ in range(2):
        answer = api_client(owner).post(route, {"reason": "We keep no logs."}).json()
    assert answer["ready"] and [(it["id"], it["accepted"]) for it in answer["doubts"]] == [(doubt.id, True)]
    [event] = Event.objects.filter(action="deprecation.doubt_accepted")
    assert (event.actor, event.reason, event.deprecation) == (owner, "We keep no logs.", notice)
    clock.advance(days=400)
    verdict = check(owner)
    assert (verdict["verdict"], verdict["consumers_checked"]) == ("pass", False)


def test_with_no_logs_subscribers_must_still_answer(orders, dashboard, owner, analyst, clock):
    seen_once(orders, "finance_ro")
    notice = lifecycle.deprecate(orders, actor=owner, field="user_id")
    accept_doubts()
    clock.advance(days=61)
    assert (statuses(notice), is_ready(notice)) == (["unknown"], False)
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="migrated")
    assert is_ready(notice) and notice.acceptances.count() == 1


def test_accepting_that_there_are_no_logs_does_not_cover_logs_that_fall_short(notice, orders):
    accept_doubts()
    cover(orders, days=3)
    [doubt] = open_doubts(notice)
    assert "before 3 Mar 2027" in doubt.message and not is_ready(notice)


def test_an_acceptance_is_for_one_deprecation(notice, orders, owner):
    accept_doubts()
    assert open_doubts(lifecycle.deprecate(orders, actor=owner, field="note"))


def test_only_the_owner_accepts_with_a_reason_and_only_what_is_there(notice, orders, owner, analyst):
    [doubt] = open_doubts(notice)
    with pytest.raises(Forbidden):
        accepting.accept(notice, actor=analyst, doubt_id=doubt.id, reason="Fine by me.")
    with pytest.raises(Invalid):
        accepting.accept(notice, actor=owner, doubt_id=doubt.id, reason=" ")
    cover(orders, days=3)
    with pytest.raises(Refused, match="facts have changed"):
        accepting.accept(notice, actor=owner, doubt_id=doubt.id, reason="It was on my screen.")


def test_an_accepted_gap_counts_as_covered_and_a_later_one_is_new(orders, dashboard, clock):
    notice = past_its_sunset(orders, clock)
    seen_once(orders, "finance_ro")
    cover(orders, until=ago(days=4))
    cover(orders, days=3)
    [gap] = open_doubts(notice)
    assert "from 2 Mar 2027 09:00 to 3 Mar 2027 09:00" in gap.message and statuses(notice) == ["unknown"]
    clock.advance(days=1)
    cover(orders, days=1)
    assert [each.id for each in open_doubts(notice)] == [gap.id]
    sweep()
    accept_doubts()
    assert_cache_is_true()
    assert (statuses(notice), is_ready(notice)) == (["quiet"], True)

    clock.advance(days=2)
    cover(orders, days=1)
    later, accepted = assessments.assess(notice).doubts
    assert (later.accepted, accepted.accepted, accepted.doubt.id) == (False, True, gap.id)
    assert later.doubt.id != gap.id and (statuses(notice), is_ready(notice)) == (["unknown"], False)


def test_an_accepted_gap_of_one_source_is_not_anothers(notice, orders):
    cover(orders, days=10)
    accept_doubts()
    assert is_ready(notice)
    cover(orders, days=10, source="replica")
    assert [doubt.source for doubt in open_doubts(notice)] == ["replica"]


def test_logs_that_stopped_are_accepted_only_up_to_then(notice, orders, clock):
    cover(orders, until=ago(days=4))
    accept_doubts()
    sweep()
    assert is_ready(notice)
    clock.advance(days=3)
    assert_cache_is_true()
    assert "after 6 Mar 2027" in open_doubts(notice)[0].message


def test_an_accepted_gap_cannot_be_all_of_a_quiet_window(orders, dashboard, clock):
    notice = past_its_sunset(orders, clock)
    read(orders, "finance_ro", at=ago(days=10))
    cover(orders, until=ago(days=10))
    accept_doubts()
    assert (open_doubts(notice), statuses(notice)) == ([], ["unknown"])


@pytest.mark.parametrize("rule", ["date", "unused", "either", "both"])
def test_a_doubt_blocks_unused_and_a_dependent_blocks_every_rule(owner, clock, raise_doubt, rule):
    notice = past_its_sunset(register(owner, with_policy(removeWhen=rule)), clock)
    assert is_ready(notice) == (rule in ("date", "either"))
    raise_doubt(VIEW)
    assert assessments.assess(notice).blockers == (VIEW.message,)
    accept_doubts()
    assert is_ready(notice)


def test_a_removal_by_date_passes_and_says_that_consumers_were_not_checked(owner, clock):
    past_its_sunset(register(owner, with_policy(removeWhen="date")), clock)
    verdict = check(owner, with_policy(WITHOUT_USER, removeWhen="date"))
    assert (verdict["verdict"], verdict["consumers_checked"]) == ("pass", False)
    assert "No query logs cover it" in verdict["warnings"][0]


def test_the_consumers_of_a_contract_that_is_not_registered_were_not_checked(owner):
    assert not check(owner)["consumers_checked"]


def test_a_dependent_outlasts_an_answer_and_an_override(orders, dashboard, owner, analyst, clock, raise_doubt):
    notice = past_its_sunset(orders, clock)
    raise_doubt(VIEW)
    lifecycle.override(notice, actor=owner, reason="Nobody answers.")
    replies.reply(notice, actor=analyst, consumer=dashboard, kind="not_needed")
    assert assessments.assess(notice).blockers == (VIEW.message,)
    with pytest.raises(Refused, match="in the database"):
        lifecycle.override(notice, actor=owner, reason="Again.")
    accept_doubts()
    sweep()
    assert (told("ready"), told("no_longer_ready")) == ([None], [])


def test_an_override_lifts_a_doubt(notice, owner):
    lifecycle.override(notice, actor=owner, reason="It must go today.")
    assert is_ready(notice)


def test_a_doubt_about_several_names_stays_accepted_until_a_new_one_joins(notice, raise_doubt):
    def about(*names):
        raise_doubt(Doubt(id="unknown", message="Unknown things were read.", remedy="Send a dump.", covers=names))
        return is_ready(notice)

    about("a", "b")
    accept_doubts()
    assert (about("a"), about("a", "c")) == (True, False)


def test_the_owner_hears_of_doubts_at_the_escalation_and_at_the_sunset(orders, owner, clock):
    [doubt] = open_doubts(lifecycle.deprecate(orders, actor=owner, field="user_id"))
    for kind in ("remaining", "sunset"):
        clock.advance(days=31)
        sweep()
        message = Notice.objects.get(kind=kind).message
        assert message["items"] == [doubt.explained] and "nothing to do" not in message["action"]


def test_an_owner_who_was_told_ready_hears_once_why_it_no_longer_is(notice, orders):
    cover(orders)
    sweep()
    cover(orders, days=2, source="replica")
    sweep()
    sweep()
    assert told("ready") == told("no_longer_ready") == [None]
    assert '"replica"' in Notice.objects.get(kind="no_longer_ready").message["items"][0]


def test_extending_a_ready_deprecation_raises_no_alarm(notice, orders, owner, clock):
    cover(orders)
    sweep()
    lifecycle.extend(notice, actor=owner, sunset=clock.today + timedelta(days=30))
    sweep()
    assert told("no_longer_ready") == []


def test_what_an_earlier_release_cached_is_not_used(notice):
    sweep()
    CachedAssessment.objects.update(overdue=False)
    import_module("governance.migrations.0005_cached_assessments").lapse(apps, None)
    assert outline()[0].overdue


def test_a_doubt_is_accepted_in_the_browser(client, notice, owner):
    client.force_login(owner)
    address = f"/deprecations/{notice.pk}/doubts/{open_doubts(notice)[0].id}/accept/"
    assert "No query logs cover it" in client.get(address).text
    assert client.post(address, {"reason": ""}).status_code == 400
    text = client.post(address, {"reason": "We keep <no> logs."}, follow=True).text
    assert "Nothing blocks it" in text and "Owner accepted this" in text and "We keep &lt;no&gt; logs." in text
