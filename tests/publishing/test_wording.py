"""Words that are meant for a program or a terminal do not reach people on a page."""

import ast
import re
from pathlib import Path

import pytest

import governance
from governance.cli.reports.result import Result
from governance.engine import formats
from governance.engine.changes import Bump, Change, Diff, Grade, compare
from governance.services import documents
from tests.support.api import api_client
from tests.support.forms import resubmit, words
from tests.support.orders import ORDERS, register

TABLE = "CREATE TABLE orders (id int, placed_at timestamptz DEFAULT {});"
SHOWN_IN_THE_BROWSER = ("services", "notices", "engine/usage", "engine/files", "engine/formats", "engine/deprecations")


def test_a_computed_default_is_shown_as_its_expression(client, owner):
    register(owner, documents.read(TABLE.format("now()")).text)
    client.force_login(owner)
    assert "default current_timestamp" in words(client.get("/contracts/orders/"))


def test_a_change_of_a_computed_default_is_told_by_its_expression():
    [change] = compare(*(formats.load(TABLE.format(each)) for each in ("now()", "NULL"))).changes
    assert "from current_timestamp to none" in change.message


def test_a_contract_with_a_named_owner_is_not_said_to_have_none(client, orders, owner):
    assert api_client(owner).get("/api/v1/contracts/orders/").json()["warnings"] == []
    client.force_login(owner)
    assert "names no owner" not in words(resubmit(client.get("/contracts/new/"), document=ORDERS))


def test_changes_that_need_no_version_say_so():
    doubt = Change(rule="not-understood", path=(), grade=Grade.RISKY, bump=Bump.NONE, hurts=(), message="Unclear.")
    assert Result("orders.yaml", "orders", Diff((doubt,))).summary.endswith("needing no new version.")


def about_folders(file):
    """Only a command can be given a folder of migrations, and these name a flag only then."""
    return file.parent.name == "migrations" and file.name in ("__init__.py", "folder.py")


def messages_in(file):
    """Without the whole commands that they quote, which anyone can run."""
    tree = ast.parse(file.read_text())
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    texts = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return [re.sub(r"`[^`]*`|^forewarn .*", "", node.value) for node in texts if node not in docstrings]


@pytest.mark.parametrize("folder", SHOWN_IN_THE_BROWSER)
def test_no_message_that_a_page_can_show_names_a_command_line_flag(folder):
    files = [each for each in (Path(governance.__file__).parent / folder).rglob("*.py") if not about_folders(each)]
    assert [text for file in files for text in messages_in(file) if re.search(r"\w,? --[a-z]{2}", text)] == []
