import pytest

from tests.guards import world as worlds


@pytest.fixture
def world(clock, owner, teammate, analyst, outsider, admin, slack, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    settings.FOREWARN_SLACK_BOT_TOKEN = worlds.BOT_TOKEN
    return worlds.build(clock, slack, owner=owner, teammate=teammate, analyst=analyst, outsider=outsider, admin=admin)
