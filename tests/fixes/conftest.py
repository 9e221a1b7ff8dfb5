"""A consumer's folder, a contract in which `user_id` gives way to `account_id`, and the command."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from governance.cli import main

CONTRACT = """\
apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.1.0
status: active
servers: [{server: prod, type: postgres, host: db.example.com, port: 5432, database: shop, schema: sales}]
schema:
  - name: orders
    properties:
      - {name: id, logicalType: integer, primaryKey: true}
      - name: user_id
        logicalType: integer
        deprecated: true
        customProperties: [{property: sunset, value: "2027-01-20"}, {property: replacedBy, value: account_id}]
      - {name: account_id, logicalType: integer}
      - {name: total, logicalType: integer}
      - {name: note, logicalType: string}
"""
PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "models/sources.yml": "sources: [{name: shop, schema: sales, tables: [{name: raw, identifier: orders}]}]\n",
}
SOURCE = "{{ source('shop', 'raw') }}"


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def forewarn(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


class Code:
    """The working directory."""

    def __init__(self, contract):
        self.contract = contract

    def write(self, files):
        write(".", files)

    def run(self, *arguments):
        return forewarn("consumer", "check", *arguments, "--contracts", self.contract)

    def check(self, *arguments):
        done = self.run(*arguments, "--json")
        self.exit_code, self.answer = done.exit_code, json.loads(done.stdout)
        return [(each["file"], each["line"], each["evidence"]) for each in self.answer["findings"]]

    def fix(self, text, *arguments, file="query.sql"):
        """The text after --fix, which a second run must leave as it is."""
        self.write({file: text})
        self.run(file, "--fix", *arguments)
        fixed = Path(file).read_bytes()
        self.check(file, "--fix", *arguments)
        assert Path(file).read_bytes() == fixed
        return fixed if isinstance(text, bytes) else fixed.decode()

    @property
    def reasons(self):
        return " ".join(each["reason"] for each in (*self.answer["left_alone"], *self.answer["undecided"]))


@pytest.fixture
def code(tmp_path, monkeypatch, clock):
    write(tmp_path, {"orders.odcs.yaml": CONTRACT})
    (tmp_path / "reports").mkdir()
    monkeypatch.chdir(tmp_path / "reports")
    return Code(tmp_path / "orders.odcs.yaml")


@pytest.fixture
def project(code):
    code.write(PROJECT)
    return code
