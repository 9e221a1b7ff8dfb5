"""Times what the registry gateway adds to a call: `forewarn up` on SQLite, in front of a stand-in registry.

python benchmarks/gateway.py [--calls 100] [--contracts 200]
"""

import argparse
import os
import sys
import tempfile
import time
from base64 import b64encode
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from governance.engine.formats import descriptors
from tests.streams.clicks import CONTRACT, SUBJECT, avro, json_schema, proto
from tests.support.registry import StandInRegistry
from tests.support.server import Server

MORE = dict.fromkeys([f"field_{number}" for number in range(40)], "string")
COMPILED = descriptors.compiled(proto(**MORE), ()).file[-1]
COMPILED.ClearField("source_code_info")


def new_fields(call: int) -> dict[str, str]:
    return MORE | {f"new_{call}": "string"}


def new_descriptor(call: int) -> dict[str, str]:
    """As confluent-kafka's serializer sends Protobuf. Java's sends text."""
    last = COMPILED.message_type[0].field[-1]
    last.name = last.json_name = f"new{call}"
    return {"schema": b64encode(COMPILED.SerializeToString()).decode(), "schemaType": "PROTOBUF"}


KINDS = {
    "A read": lambda call: None,
    "The same Avro schema again": lambda call: {"schema": avro(**MORE)},
    "A new Avro schema": lambda call: {"schema": avro(**new_fields(call))},
    "A new JSON Schema": lambda call: {
        "schema": json_schema(**{name: {"type": "string"} for name in new_fields(call)}),
        "schemaType": "JSON",
    },
    "A new Protobuf descriptor": new_descriptor,
    "The same Protobuf text again": lambda call: {"schema": proto(**MORE), "schemaType": "PROTOBUF"},
    "A new Protobuf text": lambda call: {"schema": proto(**new_fields(call)), "schemaType": "PROTOBUF"},
    "A refusal": lambda call: {"schema": avro("page", **new_fields(call))},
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


def cpu_milliseconds(server: Server) -> float:
    """Of the server, and of the programs that it ran. It needs Linux."""
    ticks = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return 1000 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(server: Server, registry: StandInRegistry, calls: int) -> None:
    for name, body_of in KINDS.items():
        status = 409 if "refusal" in name else 200
        milliseconds(server, f"{server.url}/registry", body_of(calls), status)  # loads the code for it
        added, before = [], cpu_milliseconds(server)
        for call in range(calls):
            through = milliseconds(server, f"{server.url}/registry", body_of(call), status)
            added.append(through - milliseconds(server, registry.url, body_of(call), 200))
        times = f"{median(added):.0f} ms at the median and {quantiles(added, n=20)[-1]:.0f} ms at the 95th percentile"
        print(f"{name}: adds {times}, with {(cpu_milliseconds(server) - before) / calls:.0f} ms of CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--calls", type=int, default=100)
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
