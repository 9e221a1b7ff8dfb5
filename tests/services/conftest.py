import pytest


@pytest.fixture(autouse=True)
def _clock(clock):
    """Every service test runs on the stopped clock, set before any other fixture writes a row."""
