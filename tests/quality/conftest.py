import pytest


@pytest.fixture(autouse=True)
def _clock(clock):
    """The clock stops before any other fixture writes a row."""
