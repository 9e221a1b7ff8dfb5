import psycopg
import pytest

from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.sql import parsing, rewrites
from governance.engine.usage.sql.analyser import Analyser
from tests.engine.usage.helpers import CASES, reads, shop
from tests.engine.usage.oracle import Generator, Oracle


@pytest.fixture(scope="module")
def oracle(postgres):
    with postgres.connect(postgres.create_database()) as connection:
        yield Oracle(connection)


def assert_accurate(truths, precision):
    assert_found(truths, precision)
    assert_found_through_views({sql: truth for sql, truth in truths.items() if sql.startswith(("SELECT", "WITH", "("))})
    with pytest.MonkeyPatch.context() as patch:  # Any query may have a part that calls for the rewrites.
        patch.setattr(parsing, "unambiguous", lambda sql: rewrites.simplified(rewrites.unambiguous(sql), "postgres"))
        assert_found(truths, precision=0.9)


def assert_found_through_views(truths):
    """Each view is read before any contract exists, as a catalog's may be."""
    missed = {}
    for sql, truth in truths.items():
        place, analyser = Place(search_path=("sales",)), Analyser(shop())
        analyser.learn(Analyser(Catalog([])).read_dump([f"CREATE VIEW bi.v AS {sql}"], place))
        found = {f"{read.contract}.{read.field}" for read in analyser.analyse("SELECT 1 FROM bi.v", place)[0].reads}
        if truth - found:
            missed[sql] = truth - found
    assert missed == {}


def assert_found(truths, precision):
    found = {sql: reads(sql) for sql in truths}
    assert {sql: missed for sql, truth in truths.items() if (missed := truth - found[sql].keys())} == {}
    assert sum(map(len, truths.values())) / sum(map(len, found.values())) >= precision


@pytest.mark.parametrize("name", ["syntax.sql", "corners.sql", "scopes.sql", "workloads.sql"])
def test_no_read_is_missed_in_the_corners_of_the_grammar_or_in_what_tools_write(oracle, name):
    assert_accurate({sql: oracle.reads(sql) for sql in (CASES / name).read_text().splitlines()}, precision=0.97)


def test_no_read_is_missed_in_generated_queries(oracle):
    generator, truths = Generator(seed=1), {}
    while len(truths) < 300:
        sql = generator.statement()
        try:
            truths[sql] = oracle.reads(sql)
        except psycopg.Error:
            continue
    assert_accurate(truths, precision=0.97)
