import pytest

from tests.streams.jobs import Job
from tests.support.kafka import cluster  # noqa: F401
from tests.support.registry import registry  # noqa: F401


@pytest.fixture
def job(cluster, tmp_path):  # noqa: F811
    return Job(cluster, tmp_path)
