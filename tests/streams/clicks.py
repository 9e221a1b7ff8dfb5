"""The contract of a topic, and its schema in each format."""

import json

CONTRACT = """\
apiVersion: v3.2.0
kind: DataContract
id: clicks
name: Clicks
version: 1.0.0
status: active
servers:
  - {server: production, type: kafka, host: "broker:9092"}
schema:
  - name: clicks
    physicalName: web.clicks
    properties:
      - {name: id, logicalType: string, required: true}
      - {name: count, logicalType: integer, required: true, logicalTypeOptions: {minimum: 0}}
      - {name: page, logicalType: string}
"""
TOPIC, SUBJECT = "web.clicks", "web.clicks-value"


def avro(without="", **more):
    types = {"id": "string", "count": "long", "page": ["null", "string"]} | more
    fields = [{"name": name, "type": kind} for name, kind in types.items() if name != without]
    return json.dumps({"type": "record", "name": "Hit", "fields": fields})


def json_schema(without="", **more):
    types = {"id": {"type": "string"}, "count": {"type": "integer"}, "page": {"type": ["string", "null"]}} | more
    types.pop(without, None)
    required = [name for name in ("id", "count") if name in types]
    return json.dumps({"title": "Hit", "type": "object", "properties": types, "required": required})


def proto(without="", head="", **more):
    types = {"id": "string", "count": "int64", "page": "optional string"} | more
    fields = [f"{kind} {name} = {at};" for at, (name, kind) in enumerate(types.items(), 1) if name != without]
    return f'syntax = "proto3";\n{head}\nmessage Hit {{ {" ".join(fields)} }}\n'


def message_class(text, references=()):
    """What protoc's generated code would hold."""
    from google.protobuf import descriptor_pool, message_factory

    from governance.engine.formats import descriptors

    pool = descriptor_pool.DescriptorPool()
    for file in descriptors.compiled(text, references).file:  # its own is the last
        file.ClearField("source_code_info")
        pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{file.package}.Hit".lstrip(".")))
