import duckdb
import pytest


@pytest.fixture
def pg(postgres):
    """A session in an empty database. Its settings are odd ones, which must change no verdict."""
    name = postgres.create_database()
    with postgres.connect(name) as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'SQL, DMY'; SET jit = off")
        connection.address = postgres.url(name)
        yield connection


@pytest.fixture
def duck():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        yield connection
