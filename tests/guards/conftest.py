import pytest

from tests.guards import world as worlds


@pytest.fixture
def world(clock, owner, teammate, analyst, outsider, admin, slack, watched, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    settings.FOREWARN_SLACK_BOT_TOKEN = worlds.BOT_TOKEN
    people = {"owner": owner, "teammate": teammate, "analyst": analyst, "outsider": outsider, "admin": admin}
    return worlds.build(clock, slack, watched, **people)
