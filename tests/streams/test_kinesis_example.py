"""The handler in docs/kafka.md, run as it is written there, with real boto3 and a stand-in for Kinesis."""

import json
import re
from base64 import b64decode, b64encode

from tests.streams.clicks import CONTRACT
from tests.support.server import ROOT

SETTINGS = {
    "VALID_STREAM": "valid",
    "DEAD_STREAM": "dead",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "eu-west-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def test_the_handler_sends_each_record_to_one_of_two_streams(tmp_path, monkeypatch, registry):
    names = {}
    (tmp_path / "clicks.odcs.yaml").write_text(CONTRACT)
    monkeypatch.chdir(tmp_path)
    for name, value in {**SETTINGS, "AWS_ENDPOINT_URL": registry.url}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("boto3.DEFAULT_SESSION", None)
    registry.answer = lambda *call: (200, {"ShardId": "shard-0", "SequenceNumber": "1"})
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "kafka.md").read_text(), re.S)[1], names)

    values = [b'{"id": "a",  "count": 1}', b'{"id": "b", "count": -1}', b"\xff"]
    records = [{"kinesis": {"partitionKey": "key", "data": b64encode(value).decode()}} for value in values]
    names["handler"]({"Records": records}, None)

    sent = [json.loads(each.body) for each in registry.received]
    assert sent[0] == {"StreamName": "valid", "PartitionKey": "key", "Data": records[0]["kinesis"]["data"]}
    dead = [json.loads(b64decode(call["Data"])) for call in sent if call["StreamName"] == "dead"]
    assert [(b64decode(each["data"]), each["reasons"]) for each in dead] == [
        (values[1], ["count is below 0"]),
        (values[2], ["the record is not an object"]),
    ]
