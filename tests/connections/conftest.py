import pytest

from tests.connections.support import Shop


@pytest.fixture
def shop(watched, admin, owner, clock):
    return Shop(watched, admin, owner, clock)
