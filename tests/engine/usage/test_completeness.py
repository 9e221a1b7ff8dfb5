"""A log must show that it is complete. Each way of falling short has a control that does not."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.engine.usage.helpers import generic, scan_one

START = datetime(2027, 1, 5, tzinfo=UTC)
SQL = "SELECT amount FROM sales.orders"
READ = f"statement: {SQL}"
RESTART = "database system is ready to accept connections"
CHECKPOINT = "checkpoint starting: time"


def log(*records):
    """Each record is its hour, its message, and perhaps a login other than finance."""
    lines = []
    for hour, message, *login in records:
        who = f"{login[0] if login else 'finance'}@shop " if message.startswith(("stat", "dur", "AUD")) else ""
        lines.append(f"{START + timedelta(hours=hour):%Y-%m-%d %H:%M:%S} UTC [7] {who}LOG:  {message}\n")
    return "".join(lines)


def hours(spans):
    return [tuple((moment - START) / timedelta(hours=1) for moment in span) for span in spans]


def took(milliseconds):
    return f"duration: {milliseconds} ms  {READ}"


def changed(name, value):
    return f'parameter "{name}" changed to "{value}"'


@pytest.mark.parametrize("order", [1, -1])
def test_over_three_days_with_no_record_are_quiet_and_not_covered(order):
    times = [f"{START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}" for hour in (0, 1, 74, 75)][::order]
    exported = scan_one("".join(generic(SQL, time=time) for time in times))
    logged = scan_one(log(*[(0, READ), (1, READ), (74, READ), (75, READ)][::order]))
    for result in (exported, logged):
        assert (hours(result.covered), hours(result.quiet), result.holes) == ([(0, 1), (74, 75)], [(1, 74)], ())


def test_a_long_weekend_is_covered():
    assert hours(scan_one(log((0, READ), (1, READ), (2, READ), (73, READ))).covered) == [(0, 73)]


@pytest.mark.parametrize("after", [CHECKPOINT, "statement: UPDATE t SET a = 1", took(900)])
def test_a_restart_after_which_reads_are_not_logged_ends_the_coverage(after):
    result = scan_one(log((0, READ), (1, RESTART), (9, after)))
    assert (hours(result.covered), hours(result.holes), result.ends_incomplete) == ([(0, 1)], [(1, 9)], True)


def test_the_time_between_two_restarts_with_nothing_logged_is_a_hole():
    result = scan_one(log((0, READ), (1, RESTART), (5, RESTART), (6, READ)))
    assert (hours(result.holes), result.ends_incomplete) == ([(1, 5)], False)


def test_a_restart_after_which_logging_goes_on_leaves_no_gap():
    result = scan_one(log((0, "starting PostgreSQL 15"), (0.001, RESTART), (1, READ), (2, RESTART), (5, READ)))
    assert (hours(result.covered), result.warnings) == ([(0, 5)], ())


def test_a_restart_just_before_the_end_leaves_no_hole_that_the_next_log_cannot_close():
    result = scan_one(log((0, READ), (1, RESTART), (1.01, CHECKPOINT)))
    assert (hours(result.covered), result.holes, result.ends_incomplete) == ([(0, 1)], (), True)


def test_one_role_that_is_still_logged_does_not_hide_that_logging_was_turned_off():
    result = scan_one(log((0, READ), (1, changed("log_statement", "none")), (2, READ, "dba")))
    assert hours(result.holes) == [(1, 2)]


@pytest.mark.parametrize(
    ("read", "setting"),
    [
        (READ, changed("log_min_duration_statement", "500")),
        (READ, changed("log_statement_sample_rate", "0.1")),
        (READ, changed("log_connections", "off")),
        (took(0.1), changed("log_statement", "ddl")),
    ],
)
def test_a_setting_on_which_the_log_does_not_rest_leaves_no_gap(read, setting):
    assert hours(scan_one(log((0, read), (1, setting), (2, read))).covered) == [(0, 2)]


@pytest.mark.parametrize(
    "setting",
    [
        changed("log_min_duration_statement", "250ms"),
        changed("log_min_duration_sample", "0"),
        changed("log_transaction_sample_rate", "0.01"),
        "duration: 0.1 ms  statement: ALTER ROLE etl SET log_min_duration_statement = -1",
    ],
)
def test_a_threshold_or_a_sample_that_the_log_announces_ends_the_coverage(setting):
    assert hours(scan_one(log((0, took(0.1)), (1, setting), (2, took(0.1)))).covered) == [(0, 1)]


@pytest.mark.parametrize(("classes", "hides"), [("ddl", True), ("all", False)])
def test_a_session_that_turns_pgaudit_down_is_unclear(classes, hides):
    record = f"AUDIT: SESSION,1,1,MISC,SET,,,SET pgaudit.log = '{classes}',<not logged>"
    assert bool(scan_one(log((0, record))).unclear) is hides


@pytest.mark.parametrize("setting", ['SET log_statement = "all"', "SET pgaudit.log = 'none'", "SHOW log_statement"])
def test_a_setting_that_hides_nothing_leaves_its_session_clear(setting):
    assert not scan_one(log((0, READ), (1, f"statement: {setting}"), (2, READ))).unclear


@pytest.mark.parametrize(
    "record",
    [
        "statement: SET log_statement = 'none'",
        "statement: /* quiet */ SET LOG_STATEMENT TO none",
        "statement: SELECT set_config('log_statement', 'none', false)",
    ],
)
def test_a_session_that_turns_its_own_logging_off_is_unclear_and_nobody_else_is(record):
    result = scan_one(log((0, READ), (1, record, "dba"), (2, READ)))
    assert (hours(result.covered), [reader.login for reader in result.unclear]) == ([(0, 2)], ["dba"])


def test_a_slow_report_among_fast_statements_is_no_threshold():
    assert scan_one(log((0, took(0.2)), (1, took(9000), "bi"), (2, took(700), "bi"))).proves_silence


def test_one_fast_login_among_many_slow_ones_is_a_threshold():
    slow = [(1, took(600), login) for login in ("bi", "risk", "etl")]
    assert "threshold" in scan_one(log((0, took(0.2)), *slow)).doubts[0]


def test_a_login_whose_durations_are_logged_without_its_statements_is_named():
    durations = [(hour, "duration: 0.2 ms", "bi") for hour in (1, 2, 3)]
    assert "'bi'" in scan_one(log((0, READ), *durations)).doubts[0]
    assert scan_one(log((0, READ, "bi"), *durations)).proves_silence


def test_a_login_whose_every_statement_fails_is_not_taken_for_an_unlogged_one():
    steps = log(*((1, f"duration: 0.1 ms  {step} <unnamed>: {SQL}", "bi") for step in ("parse", "bind")))
    who = "2027-01-05 01:00:00 UTC [7] bi@shop"
    failure = f"{who} ERROR:  division by zero\n{who} STATEMENT:  {SQL}\n"
    assert scan_one(log((0, took(0.1))) + (steps + failure) * 3).proves_silence


def test_an_export_of_writes_and_commits_proves_no_silence_until_it_holds_a_read():
    writes = ["BEGIN", "UPDATE sales.orders SET amount = 1", "COMMIT"]
    assert "only writes" in scan_one(generic(*writes)).doubts[0]
    assert scan_one(generic(*writes, "SELECT 1")).proves_silence


def test_snapshots_of_running_queries_show_use_but_no_silence():
    result = scan_one(f"datname,usename,query_start,state,query\nshop,finance,{START},active,{SQL}\n")
    assert (result.format, len(result.rows), result.proves_silence) == ("pg-stat-activity", 1, False)


def test_the_output_of_another_program_makes_no_hole_and_overwritten_bytes_do():
    before, after = log((0, READ)), log((0.01, READ))
    assert scan_one(f"{before}cp: cannot stat 'pg_wal/01'\n{after}").holes == ()
    assert hours(scan_one(f"{before}\0\0\0\0\n{after}").holes) == [(0, 0.01)]
