"""Each fault leaves its interval uncovered and says why. The next interval, with the fault mended, is covered."""

import shutil
from datetime import timedelta

import pytest
import time_machine

from tests.connectors.helpers import Syncs, assert_covered, assert_not_covered, kinds, reads, unmet
from tests.connectors.postgres.conftest import shop_in
from tests.support.postgres import COUNTING, Postgres, Watched
from tests.support.programs import wait_until

pytestmark = pytest.mark.slow

AMOUNT = "SELECT amount FROM sales.orders"
ONE_READ = {("bi", "orders.amount"): 1}


@pytest.fixture(scope="module")
def cluster():
    small = {"pg_stat_statements.max": 300, "max_connections": 10, "max_locks_per_transaction": 10}
    with Postgres(**COUNTING, wal_level="logical", **small) as server:
        yield server


@pytest.fixture
def watched(cluster):
    found = Watched(cluster)
    found.run("SELECT pg_stat_statements_reset()")
    yield found
    found.drop()


def mend(watched, url=None):
    for requirement in unmet(url or watched.url):
        watched.run(*requirement.statement.splitlines())


def assert_recovers(watched, sync):
    watched.run(AMOUNT, user="bi")
    fetched = sync()
    assert_covered(fetched)
    assert reads(fetched) == ONE_READ


def test_a_full_reset_is_a_gap_and_the_reads_after_it_still_count(watched, sync):
    watched.run(AMOUNT, user="bi")
    sync()
    watched.run("SELECT pg_stat_statements_reset()")
    watched.run(AMOUNT, user="bi")
    fetched = sync()
    assert_not_covered(fetched, "reset")
    assert reads(fetched) == ONE_READ
    assert_recovers(watched, sync)


@pytest.mark.parametrize("runs_after", [0, 1], ids=["a row vanished", "its calls fell"])
def test_a_partial_reset_is_a_gap_even_if_its_own_statement_was_not_counted(watched, sync, runs_after):
    watched.run(
        "CREATE FUNCTION tidy() RETURNS void LANGUAGE sql AS $$SELECT pg_stat_statements_reset('bi'::regrole)$$"
    )
    watched.run(AMOUNT, AMOUNT, user="bi")
    assert_covered(sync())
    watched.run("SELECT tidy()")
    watched.run(*[AMOUNT] * runs_after, user="bi")
    fetched = sync()
    assert_not_covered(fetched, "reset")
    assert sum(reads(fetched).values()) == runs_after
    assert_recovers(watched, sync)


def test_a_partial_reset_from_another_database_of_a_row_that_no_sync_saw_is_a_gap(watched, sync):
    watched.run(AMOUNT, user="bi")
    Watched(watched.server).run("SELECT pg_stat_statements_reset('bi'::regrole)")
    assert_not_covered(sync(), "reset")
    assert_recovers(watched, sync)


def test_dropping_another_database_is_no_gap_unless_it_reset_the_counts(watched, sync):
    one, other = Watched(watched.server), Watched(watched.server)
    sync()
    watched.run(f"DROP DATABASE {one.name}")
    assert_recovers(watched, sync)
    watched.run(AMOUNT, user="finance")
    other.run("SELECT pg_stat_statements_reset('finance'::regrole)")
    watched.run(f"DROP DATABASE {other.name}")
    assert_not_covered(sync(), "reset")


def test_evictions_are_gaps_and_one_trouble_until_a_day_passes_without_one(watched, sync):
    watched.run(*(f"SELECT 1{', 1' * number}" for number in range(320)))
    evicted = sync()
    assert_not_covered(evicted, "eviction")
    assert "ALTER SYSTEM SET pg_stat_statements.max = 10000;" in evicted.troubles[0].remedy
    watched.run("SELECT pg_stat_statements_reset()")
    sync()
    later = sync()
    assert (bool(later.result.covered), later.troubles) == (True, evicted.troubles)
    with time_machine.travel(later.result.span.end + timedelta(days=1)):
        assert_recovers(watched, sync)


def test_a_clean_restart_loses_nothing_and_a_crash_is_a_gap(watched, sync):
    watched.run(AMOUNT, user="bi")
    watched.server.stop()
    watched.server.start()
    fetched = sync()
    assert_covered(fetched)
    assert reads(fetched) == ONE_READ

    watched.run(AMOUNT, user="bi")
    watched.server.stop()
    (watched.server.data / "pg_stat" / "pg_stat_statements.stat").unlink()  # A crash saves none.
    watched.server.start()
    fetched = sync()
    assert_not_covered(fetched, "restart")
    assert reads(fetched) == {}
    assert_recovers(watched, sync)


def test_lost_texts_are_a_gap_and_their_readers_are_unclear(watched, sync):
    watched.run(AMOUNT, user="bi")
    sync()
    (watched.server.data / "pg_stat_tmp" / "pgss_query_texts.stat").write_bytes(b"")
    watched.run(AMOUNT, user="bi")
    fetched = sync()
    assert_not_covered(fetched, "lost-text")
    assert "bi" in {each.login for each in fetched.result.unclear}


def test_a_login_that_cannot_see_others_covers_nothing_until_a_whole_interval_after_the_grant(watched):
    watched.add_logins('odd"; name')
    sync = shop_in(watched)
    watched.run("CREATE VIEW made_long_ago AS SELECT id FROM sales.orders")
    sync.url, sync.cursor = watched.server.url(watched.name, "odd%22%3B%20name"), None
    sync()
    watched.run(AMOUNT, user="bi")
    assert_not_covered(sync(), "requirement")
    assert [each.statement for each in unmet(sync.url)] == ['GRANT pg_read_all_stats TO "odd""; name";']
    mend(watched, sync.url)
    fetched = sync()
    assert_not_covered(fetched, "hidden")
    assert reads(fetched) == ONE_READ
    assert_recovers(watched, sync)


@pytest.mark.parametrize(
    "hide",
    [
        "ALTER ROLE bi IN DATABASE {} SET pg_stat_statements.track = 'none'",
        "ALTER ROLE bi SET compute_query_id = off",
        "ALTER DATABASE {} SET pg_stat_statements.track = 'none'",
        "ALTER ROLE watcher IN DATABASE {} SET pg_stat_statements.track = 'top'",
        "ALTER SYSTEM SET pg_stat_statements.track = 'none'",
        "ALTER SYSTEM SET compute_query_id = off",
        "DROP EXTENSION pg_stat_statements",
    ],
)
def test_what_hides_queries_is_named_with_the_statement_that_mends_it(watched, sync, hide):
    watched.run(hide.format(watched.name), "SELECT pg_reload_conf()")
    wait_until(lambda: unmet(watched.url), "the setting")
    assert_not_covered(sync(), "requirement")
    mend(watched)
    wait_until(lambda: not unmet(watched.url), "the setting")
    assert_not_covered(sync(), "hidden")
    assert_recovers(watched, sync)


def test_counting_that_was_turned_off_and_on_between_two_syncs_is_a_gap(watched, sync):
    watched.run("ALTER ROLE bi SET pg_stat_statements.track TO none", "ALTER ROLE bi RESET ALL")
    assert_not_covered(sync(), "hidden")
    assert_recovers(watched, sync)


def test_a_session_that_began_uncounted_stays_a_gap_until_it_ends(watched, sync):
    watched.run("ALTER ROLE bi SET pg_stat_statements.track = 'none'")
    with watched.server.connect(watched.name, "bi") as connection:
        watched.run("ALTER ROLE bi RESET ALL")
        sync()
        connection.execute(AMOUNT)
        assert_not_covered(sync(), "hidden")
    wait_until(lambda: sync().result.covered, "the session to end")
    assert_recovers(watched, sync)


def test_a_session_that_turns_counting_off_makes_only_its_own_login_unclear(watched, sync):
    watched.run("SHOW pg_stat_statements.track", "RESET pg_stat_statements.track")
    assert sync().result.unclear == ()
    watched.run("SET pg_stat_statements.track = 'none'", AMOUNT)
    fetched = sync()
    assert_covered(fetched)
    assert [each.login for each in fetched.result.unclear] == ["postgres"]


def test_uncounted_utility_statements_are_a_doubt_for_as_long_as_their_reads_would_count(watched, sync):
    watched.run(f"ALTER DATABASE {watched.name} SET pg_stat_statements.track_utility = off")
    fetched = sync()
    assert fetched.result.covered
    assert [(each.kind, each.is_doubt) for each in fetched.troubles] == [("utility", True)]
    watched.run(f"ALTER DATABASE {watched.name} RESET ALL")
    assert kinds(sync()) == ["utility"]
    with time_machine.travel(fetched.result.span.end + timedelta(days=36)):
        assert_recovers(watched, sync)


def test_replicas_that_share_its_storage_are_a_doubt(watched, sync):
    """A function stands in for Aurora's."""
    watched.run(
        """CREATE FUNCTION pg_catalog.aurora_replica_status() RETURNS TABLE (server_id text, session_id text)
           LANGUAGE sql AS $$VALUES ('writer', 'MASTER_SESSION_ID'), ('reader', '4f0c')$$"""
    )
    assert [(each.kind, each.names) for each in sync().troubles] == [("standby", ("reader",))]


def test_more_views_than_the_server_has_locks_for_are_read(watched, sync):
    watched.run(*map("CREATE VIEW v{} AS SELECT 1".format, range(1_500)), "SELECT pg_stat_statements_reset()")
    assert len(sync().result.dump.objects) == 1_501


def test_an_extension_that_is_old_or_in_a_closed_schema_is_mended_step_by_step(watched, sync):
    watched.run(
        "DROP EXTENSION pg_stat_statements",
        'CREATE SCHEMA "100% odd"',
        """CREATE EXTENSION pg_stat_statements SCHEMA "100% odd" VERSION '1.8'""",
    )
    for statement in ('GRANT USAGE ON SCHEMA "100% odd" TO watcher;', "ALTER EXTENSION pg_stat_statements UPDATE;"):
        assert_not_covered(sync(), "requirement")
        assert [each.statement for each in unmet(watched.url)] == [statement]
        mend(watched)
    sync()
    assert_recovers(watched, sync)


def test_a_sync_that_cannot_read_the_counts_does_not_make_the_next_count_them_again(watched, sync):
    watched.run(AMOUNT, user="bi")
    sync()
    watched.run("DROP EXTENSION pg_stat_statements")
    sync()
    mend(watched)
    assert reads(sync()) == {}


def test_a_server_without_the_library_gives_its_catalog_and_the_setting(postgres):
    watched = Watched(postgres)
    [requirement] = unmet(watched.url)
    assert requirement.statement == "ALTER SYSTEM SET shared_preload_libraries = 'pg_stat_statements';"
    fetched = Syncs(watched.url, shop_in(watched).catalog)()
    assert (kinds(fetched), [each.name for each in fetched.relations]) == (["requirement"], ["orders"])


def test_a_logical_slot_is_a_replication_client_even_while_nobody_is_connected(watched, sync):
    watched.run("SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')")
    [client] = sync().result.replication_clients
    assert client[:3] == ("slot debezium", "", watched.name)
    watched.run("SELECT pg_drop_replication_slot('debezium')")
    assert sync().result.replication_clients == ()


def test_a_standby_is_a_doubt_and_a_failover_to_it_is_a_gap(watched, sync):
    primary, standby = watched.server, Postgres()
    try:
        shutil.chown(standby.folder, primary.folder.owner())
        standby._run("pg_basebackup", "-D", standby.data, "-d", primary.url(), "-R", "--checkpoint=fast", "--no-sync")
        with (standby.data / "postgresql.conf").open("a") as conf:
            conf.write(f"port = {standby.port}\ncluster_name = 'reports'\n")
        standby.start()
        [trouble] = wait_until(lambda: sync().troubles, "the standby to connect")
        assert (trouble.kind, trouble.is_doubt, trouble.names) == ("standby", True, ("reports at 127.0.0.1",))
        on_primary, on_standby = sync(), Syncs(standby.url(watched.name, "watcher"), sync.catalog)()
        assert (on_standby.cluster, on_standby.is_standby, kinds(on_standby)) == (on_primary.cluster, True, ["primary"])
        standby._run("pg_ctl", "promote", "-w", "-D", standby.data)
        sync.url = standby.url(watched.name, "watcher")
        fetched = sync()
        assert (fetched.result.covered, kinds(fetched)) == ((), ["restart", "standby"])
    finally:
        standby.__exit__()
