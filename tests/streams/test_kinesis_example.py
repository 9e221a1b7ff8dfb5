"""The handler in docs/kafka.md, run as it is written there, with a stand-in for Kinesis."""

import json
import re
from base64 import b64decode, b64encode
from types import SimpleNamespace

from tests.streams.clicks import CONTRACT
from tests.support.server import ROOT


def test_the_handler_sends_each_record_to_one_of_two_streams(tmp_path, monkeypatch):
    sent, names = [], {}
    (tmp_path / "clicks.odcs.yaml").write_text(CONTRACT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VALID_STREAM", "valid")
    monkeypatch.setenv("DEAD_STREAM", "dead")
    monkeypatch.setattr("boto3.client", lambda name: SimpleNamespace(put_record=lambda **call: sent.append(call)))
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "kafka.md").read_text(), re.S)[1], names)

    values = [b'{"id": "a",  "count": 1}', b'{"id": "b", "count": -1}', b"\xff"]
    records = [{"kinesis": {"partitionKey": "key", "data": b64encode(value).decode()}} for value in values]
    names["handler"]({"Records": records}, None)

    assert sent[0] == {"StreamName": "valid", "PartitionKey": "key", "Data": values[0]}
    dead = [json.loads(call["Data"]) for call in sent if call["StreamName"] == "dead"]
    assert [(b64decode(each["data"]), each["reasons"]) for each in dead] == [
        (values[1], ["count is below 0"]),
        (values[2], ["the record is not an object"]),
    ]
