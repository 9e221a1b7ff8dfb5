import os

from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.support.browser",
    "tests.support.cast",
    "tests.support.compiled",
    "tests.support.orders",
    "tests.support.postgres",
    "tests.support.mail",
    "tests.support.redis",
    "tests.support.server",
    "tests.support.slack",
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def uses_database(item):
    return item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & set(item.fixturenames)


def pytest_collection_modifyitems(config, items):
    """FOREWARN_TEST_DATABASE=postgres runs the tests that use the database, on a cluster of their own."""
    on_postgres = os.environ.get("FOREWARN_TEST_DATABASE") == "postgres"
    wanted = uses_database if on_postgres else lambda item: not item.get_closest_marker("postgres_only")
    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = [item for item in items if wanted(item)]


def pytest_configure(config):
    config.addinivalue_line("markers", "postgres_only: needs row locks, so it runs in the PostgreSQL pass alone")
    config.addinivalue_line("markers", "slow: starts a program or takes seconds, so `make test-quick` leaves it out")
