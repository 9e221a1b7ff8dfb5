"""Times what the registry gateway adds to a call: `forewarn up` on SQLite, in front of a stand-in registry.

python benchmarks/gateway.py [--calls 300] [--contracts 200]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.streams.clicks import CONTRACT, SUBJECT, avro, json_schema, proto
from tests.support.registry import StandInRegistry
from tests.support.server import Server

MORE = [f"field_{number}" for number in range(40)]
KINDS = {
    "A read": lambda call: None,
    "The same Avro schema again": lambda call: {"schema": avro(**dict.fromkeys(MORE, "string"))},
    "A new Avro schema": lambda call: {"schema": avro(**dict.fromkeys([*MORE, f"new_{call}"], "string"))},
    "A new JSON Schema": lambda call: {
        "schema": json_schema(**{name: {"type": "string"} for name in [*MORE, f"new_{call}"]}),
        "schemaType": "JSON",
    },
    "The same Protobuf text again": lambda call: {
        "schema": proto(**dict.fromkeys(MORE, "string")),
        "schemaType": "PROTOBUF",
    },
    "A refusal": lambda call: {"schema": avro("page", **dict.fromkeys([*MORE, f"new_{call}"], "string"))},
}


def milliseconds(server: Server, base: str, body: dict | None, status: int) -> float:
    headers, started = {"Authorization": f"Bearer {server.token}"}, time.perf_counter()
    if body:
        answer = server.http.post(f"{base}/subjects/{SUBJECT}/versions", json=body, headers=headers)
    else:
        answer = server.http.get(f"{base}/subjects", headers=headers)
    if answer.status_code != status:
        sys.exit(f"{answer.status_code}: {answer.text}")
    return 1000 * (time.perf_counter() - started)


def measure(server: Server, registry: StandInRegistry, calls: int) -> None:
    for name, body_of in KINDS.items():
        added = []
        for call in range(calls):
            through = milliseconds(server, f"{server.url}/registry", body_of(call), 409 if "refusal" in name else 200)
            added.append(through - milliseconds(server, registry.url, body_of(call), 200))
        print(f"{name}: adds {median(added):.0f} ms at the median, {quantiles(added, n=20)[-1]:.0f} ms at the 95th")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--contracts", type=int, default=200)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        StandInRegistry() as registry,
        Server(Path(folder), FOREWARN_REGISTRY_URL=registry.url) as server,
    ):
        server.post("teams/", slug="web", name="Web")
        for number in range(options.contracts):
            server.post("contracts/", team="web", document=CONTRACT.replace("clicks", f"clicks{number or ''}"))
        measure(server, registry, options.calls)


if __name__ == "__main__":
    main()
