from hypothesis import given
from hypothesis import strategies as st

from governance.engine.usage.live.sessions import Work, Works, find_owners

WORKS = st.dictionaries(
    st.sampled_from(["select", "update", "quit"]), st.builds(Work, st.integers(1, 2), st.integers(1, 4)), min_size=1
).map(Works)


def totals_of(sessions):
    totals = {}
    for login, works in sessions:
        totals[login] = totals.get(login, Works()) + works
    return totals


@given(st.lists(st.tuples(st.sampled_from("abc"), WORKS), max_size=9))
def test_a_sessions_true_login_is_never_ruled_out_even_where_times_are_equal(sessions):
    found = find_owners({number: works for number, (_, works) in enumerate(sessions)}, totals_of(sessions))
    assert all(login in found.of_sessions[number] for number, (login, _) in enumerate(sessions))


def test_a_rare_login_is_found_among_many_sessions_of_another():
    sessions = [
        ("web" if number % 70 else "cron", Works({"select": Work(1, 7**number % 10**9)})) for number in range(150)
    ]
    found = find_owners({number: works for number, (_, works) in enumerate(sessions)}, totals_of(sessions))
    assert found.of_sessions == {number: [login] for number, (login, _) in enumerate(sessions)}


def test_a_login_that_ran_more_than_the_sessions_show_stays_a_candidate():
    totals = {"a": Works({"select": Work(2, 50)}), "b": Works({"select": Work(3, 70)})}
    assert find_owners({1: Works({"select": Work(1, 11)})}, totals).of_sessions == {1: ["a", "b"]}
