from tests.support.kafka import cluster  # noqa: F401
from tests.support.registry import registry  # noqa: F401
