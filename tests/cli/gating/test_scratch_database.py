"""Holding a migrated database against the contracts, as docs/ci.md advises for migrations written in code."""

import re
import sys
from pathlib import Path

import pytest

from tests.cli.gating.conftest import CREATE, FILE, check, contract, reasons
from tests.cli.gating.test_base import ALL, DOUBT, REMADE
from tests.cli.gating.test_snippets import PAGE, shell
from tests.support.programs import require_tool

pytestmark = pytest.mark.slow

KEYED = contract().replace("required: true", "required: true, primaryKey: true")
DJANGO = {
    "manage.py": "import os\nfrom django.core.management import execute_from_command_line as run\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'shop.settings'\nrun()\n",
    "shop/settings.py": "import environ\nDATABASES = {'default': environ.Env().db()}\nINSTALLED_APPS = ['shop']\n",
    "shop/__init__.py": "",
    "shop/migrations/__init__.py": "",
}
ALEMBIC = {
    "alembic.ini": "[alembic]\nscript_location = shop\n",
    "shop/env.py": "import os, sqlalchemy\nfrom alembic import context\n"
    "url = os.environ['DATABASE_URL'].replace('postgresql:', 'postgresql+psycopg2:')\n"
    "with sqlalchemy.create_engine(url).begin() as connection:\n"
    "    context.configure(connection=connection)\n    context.run_migrations()\n",
}


def django(number, operation):
    after = [("shop", f"000{number - 1}_step")] if number > 1 else []
    head = "from django.db import migrations, models\nclass Migration(migrations.Migration):\n"
    body = f"    dependencies = {after}\n    operations = [migrations.{operation}]\n"
    return {f"shop/migrations/000{number}_step.py": head + body}


def alembic(number, up, down="execute('')"):
    head = f"import sqlalchemy as sa\nfrom alembic import op\nrevision = 'r{number}'\n"
    after = f"r{number - 1}" if number > 1 else None
    body = f"down_revision = {after!r}\ndef upgrade():\n    op.{up}\ndef downgrade():\n    op.{down}\n"
    return {f"shop/versions/r{number}.py": head + body}


FIELDS = (
    "[('id', models.TextField(primary_key=True)), ('user_id', models.TextField()), ('total', models.IntegerField())]"
)
HISTORIES = {
    "Django": (
        DJANGO
        | django(1, f"CreateModel('Order', {FIELDS}, {{'db_table': 'orders'}})")
        | django(2, "AddField('Order', 'note', models.TextField(null=True))"),
        django(3, "RemoveField('Order', 'user_id')"),
    ),
    "Alembic": (
        ALEMBIC
        | alembic(1, f"execute({CREATE!r})")
        | alembic(2, "add_column('orders', sa.Column('note', sa.Text))", "drop_column('orders', 'note')"),
        alembic(3, "drop_column('orders', 'user_id')"),
    ),
}


@pytest.fixture
def database(postgres):
    name = postgres.create_database()
    with postgres.connect(name) as connection:
        connection.execute(CREATE)
        yield postgres.url(name), connection.execute


@pytest.mark.parametrize("tool", HISTORIES)
def test_the_recipe_passes_an_addition_and_blocks_a_drop(repo, postgres, tool):
    recipe = re.search(r"## Migrations written in code.*?```sh\n(.*?)```", PAGE, re.S)[1]
    migrate = re.search(rf"\| {tool} \| `(.*?)` \|", PAGE)[1]
    script = re.sub(r"(?m)^python manage.py.*", migrate, re.sub(r"(?m)^export .*", "", recipe))
    path = f"{Path(sys.executable).parent}:{require_tool('alembic').parent}"
    for files, code in zip(HISTORIES[tool], (0, 1), strict=True):
        for name, text in files.items():
            repo.write(name, text)
        done = shell(f'PATH="{path}:$PATH"\n{script}', {"DATABASE_URL": postgres.url(postgres.create_database())})
        assert (done.returncode, "no column for orders.user_id" in done.stdout) == (code, bool(code)), done.stderr


def test_a_migrated_database_clears_a_doubt_but_not_a_loss_of_values(repo, database):
    url, _ = database
    repo.write("migrations/V2__tidy.sql", DOUBT)
    assert "cannot be told" in reasons(*ALL)
    assert check(*ALL, "--schema", url, "--strict")["changes"] == []
    repo.write("migrations/V2__tidy.sql", REMADE)
    assert "promises those values" in reasons(*ALL, "--schema", url)


def test_a_live_database_shows_a_dropped_key(repo, database):
    url, run = database
    run("CREATE TABLE users (id text PRIMARY KEY); ALTER TABLE orders ADD FOREIGN KEY (user_id) REFERENCES users")
    linked = KEYED.replace("name: user_id", "name: user_id, relationships: [{to: users.id}]")
    repo.commit(linked.replace("name: total", "name: total, relationships: [{to: kept_elsewhere.id}]"))
    assert check("contracts", "--schema", url)["changes"] == []
    run("ALTER TABLE orders DROP CONSTRAINT orders_pkey, DROP CONSTRAINT orders_user_id_fkey")
    found = [each["rule"] for each in check("contracts", "--schema", url)["changes"]]
    assert found == ["unique-dropped", "foreign-key-dropped"]


def test_a_database_that_has_none_of_the_contracted_tables_is_blocked(repo, database):
    url, run = database
    run("DROP TABLE orders")
    assert "no table orders" in reasons(FILE, "--schema", url)
