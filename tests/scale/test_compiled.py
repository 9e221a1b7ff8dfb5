"""A compiled query gives what the same query gives when Django builds it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.db.models import F, Q
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from governance.models import Membership, Team
from governance.models.compiled import compiled, counting

NAMES = ["plain", "100%", "%s", "%(name)s", "o'clock", "1); DROP TABLE x; --", "Zoë"]
START = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def teams(db):
    return [
        Team.objects.create(id=n, slug=f"t{n}", name=name, created_at=START + timedelta(microseconds=n))
        for n, name in enumerate(NAMES, 1)
    ]


def chosen(ids, names, since, reverse):
    found = Team.objects.filter(Q(pk__in=ids) | ~Q(name__in=names)).alias(odd=F("id") % 2).order_by("odd", "id")
    found = found if since is None else found.filter(created_at__gte=since)
    return (found.reverse() if reverse else found).values_list("name", "created_at")


quickly_chosen = compiled(chosen)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    ids=st.lists(st.integers(-1, 9)),
    names=st.sets(st.sampled_from(NAMES)),
    since=st.none() | st.integers(0, 9).map(lambda n: START + timedelta(microseconds=n)),
    reverse=st.booleans(),
)
def test_any_values_give_the_rows_that_django_gives(teams, ids, names, since, reverse):
    assert quickly_chosen(ids, names, since, reverse) == list(chosen(ids, names, since, reverse))


def test_rows_are_never_kept_from_one_call_to_the_next(teams):
    named = compiled(lambda name: Team.objects.filter(name=name))
    [before] = named("plain")
    Team.objects.filter(pk=before.pk).update(slug="renamed")
    assert (before.slug, named("plain")[0].slug) == ("t1", "renamed")


def test_joined_models_come_with_the_same_query(owner, django_assert_num_queries):
    of = compiled(lambda user_id: Membership.objects.filter(user=user_id).select_related("team", "user"))
    with django_assert_num_queries(1):
        [membership] = of(owner.pk)
        assert (membership.user.email, membership.team.pk) == (owner.email, membership.team_id)


def test_no_ids_need_no_query(teams, django_assert_num_queries):
    count = compiled(lambda ids: counting(Team.objects.filter(pk__in=ids)))
    with django_assert_num_queries(0):
        assert sum(count([])) == 0
    assert count([1, 2, 99]) == [2]


def test_threads_do_not_see_each_others_values(transactional_db, teams):
    name_of = compiled(lambda pk: Team.objects.filter(pk=pk).values_list("name", flat=True))

    def ask(team):
        try:
            return {name for _ in range(20) for name in name_of(team.pk)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, teams)) == [{name} for name in NAMES]


@pytest.mark.parametrize("value", [1.5, [1, "2"], [None], Team(pk=1)])
def test_a_value_of_another_kind_is_refused(db, value):
    with pytest.raises(TypeError, match="takes ids, text, dates and moments"):
        compiled(lambda ids: Team.objects.filter(pk__in=ids))(value)


def test_the_suite_catches_a_query_that_reads_the_clock(db, clock):
    stale = compiled(lambda: Team.objects.filter(created_at__lt=timezone.now()))
    with pytest.raises(AssertionError, match="depends on more than its arguments"):
        stale()
        clock.advance(days=1)
        stale()
