import gc
import os

import pytest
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


# A test that uses one of these fixtures starts a browser or a server.
STARTERS = {
    "chromium",
    "live_server",
    "start_server",
    "postgres",
    "counting_postgres",
    "redis_server",
    "new_site",
    "site",
    "demo",
}
# These take their time in walks over every route, generated histories, git repositories and data files.
SLOW_PLACES = (
    "tests/cli/gating/",
    "tests/cli/test_validate",
    "tests/connectors/warehouses/",
    "tests/engine/importers/test_fuzz",
    "tests/engine/quality/test_fidelity",
    "tests/engine/quality/test_files",
    "tests/engine/quality/test_properties",
    "tests/guards/test_every_route",
    "tests/guards/test_odd_input",
    "tests/guards/test_secrets",
    "tests/publishing/test_promises",
    "tests/scale/",
    "tests/server/",
    "tests/contracts/test_pages.py::test_every_public",
)
PROMISES = (
    "tests/publishing/test_promises.py::test_no_field_goes_against_its_policy_and_no_active_consumer_is_left_untold"
)
# These are long, and other tests send the same SQL to PostgreSQL, so its pass leaves them out.
ONLY_ON_SQLITE = (
    "tests/connectors/warehouses/",
    "tests/fixes/test_real_dbt",
    "tests/guards/test_every_route.py::test_a_narrow_token",
    "tests/guards/test_every_route.py::test_nobody_changes",
    "tests/guards/test_secrets",
    "tests/publishing/test_promises_to_teams",
    "tests/scale/test_lists",
    "tests/usage/test_against_postgres",
    *(f"{PROMISES}[{policy}]" for policy in ("date", "unused", "either")),
)


def belongs_in_this_pass(item):
    """FOREWARN_TEST_DATABASE=postgres runs the tests that use the database, on a cluster of their own."""
    if os.environ.get("FOREWARN_TEST_DATABASE") != "postgres":
        return not item.get_closest_marker("postgres_only")
    if "chromium" in item.fixturenames or item.nodeid.startswith(ONLY_ON_SQLITE):
        return False
    return item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & set(item.fixturenames)


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not belongs_in_this_pass(item)])
    items[:] = filter(belongs_in_this_pass, items)
    for item in items:
        if item.nodeid.startswith(SLOW_PLACES) or not STARTERS.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """The garbage collector would walk every imported module and collected test again and again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_configure(config):
    config.addinivalue_line("markers", "postgres_only: needs row locks, so it runs in the PostgreSQL pass alone")
    config.addinivalue_line("markers", "slow: starts a program or takes seconds, so `make test-quick` leaves it out")
