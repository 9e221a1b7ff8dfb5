import random

from tests.engine.usage.lineage.layers import Layers
from tests.engine.usage.lineage.oracle import Oracle, found_edges, found_paths


def test_value_edges_are_those_of_postgresqls_own_view_definitions(postgres):
    layers = Layers(seed=1)
    scripts = [("schema", layers.schema()), *layers.views(60)]
    with postgres.connect(postgres.create_database()) as connection:
        connection.execute("CREATE SCHEMA base; CREATE SCHEMA marts;" + "".join(text for _, text in scripts))
        oracle = Oracle(connection)
    random.Random(1).shuffle(scripts)
    values, _, builds = found_edges(dict(scripts))
    assert len(values) > 250
    assert values == oracle.edges()
    found, true = found_paths(builds, oracle)
    assert found == true
