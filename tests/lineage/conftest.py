import pytest

from governance.services.deprecations import lifecycle
from tests.support.orders import ORDERS, register, with_policy

WITH_ACCOUNT = ORDERS + "      - {name: account_id, logicalType: string}\n"


@pytest.fixture(autouse=True)
def _own_spool(settings, tmp_path, clock):
    settings.DATA_DIR = tmp_path


@pytest.fixture
def orders(owner):
    return register(owner, with_policy(WITH_ACCOUNT, removeWhen="unused"))


@pytest.fixture
def deprecate(orders, owner):
    return lambda: lifecycle.deprecate(orders, field="user_id", replacement=["account_id"], actor=owner)
