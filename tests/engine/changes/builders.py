"""Tiny contracts, written as the YAML that differs."""

from governance.engine.formats import load


def orders(*fields, table="", top="", version="1.0.0", name="orders", policy=""):
    properties = ", ".join("{" + field + "}" for field in ("name: id, logicalType: string", *fields))
    rules = f"customProperties: [{{property: changePolicy, value: {{{policy}}}}}]" if policy else ""
    schema = f"schema: [{{name: {name}, properties: [{properties}], {table}}}]"
    return load(f"apiVersion: v3.2.0\nkind: DataContract\nid: orders\nversion: {version}\n{schema}\n{top}\n{rules}\n")


def custom(**properties):
    entries = ", ".join(f"{{property: {name}, value: {value}}}" for name, value in properties.items())
    return f"customProperties: [{entries}]"
