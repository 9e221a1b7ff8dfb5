"""Migrations that are written in code."""

import pytest

from tests.engine.migrations.helpers import doubts, replayed, threatens, warning

TABLES = "CREATE TABLE orders (id int, note text); CREATE TABLE audit_log (id int, note text);"


def django(operations, before=""):
    head = f"from django.db import migrations, models\n{before}\nclass Migration(migrations.Migration):"
    return "0002_change.py", f"{head}\n    operations = [\n        {operations},\n    ]\n"


def alembic(body, before=""):
    undo = "def downgrade():\n    op.drop_column('orders', 'tip')\n    op.drop_table('orders')\n"
    return "ab12_change.py", f"import sqlalchemy as sa\n{before}\ndef upgrade():\n    {body}\n\n{undo}"


def rails(body):
    undo = "  def down\n    if true\n      remove_column :orders, :tip\n    end\n    drop_table :orders\n  end\n"
    return (
        "20260101_change.rb",
        f"class Change < ActiveRecord::Migration[7.1]\n{undo}  def up\n    {body}\n  end\nend\n",
    )


def beside_sql(migration):
    return replayed({"0001_tables.sql": TABLES, migration[0]: migration[1]})


@pytest.mark.parametrize(
    "migration",
    [
        django("migrations.RemoveField(model_name='order', name='note')"),
        django("migrations.RemoveField('purchase', 'note')"),
        django("migrations.AlterField('order', 'note', models.IntegerField())"),
        django("migrations.AddField('order', 'tip', models.IntegerField())"),
        django("migrations.DeleteModel(name='Purchase')"),
        django("migrations.RunSQL(['SELECT 1', 'ALTER TABLE orders DROP note'])"),
        django("migrations.RunSQL(SQL)"),
        django("migrations.RunPython(f)", "def f(apps, schema_editor):\n    schema_editor.execute(SQL)"),
        django("migrations.RunPython(f)", "def f(apps, _):\n    apps.get_model('shop', 'Order').objects.delete()"),
        django("migrations.SeparateDatabaseAndState([migrations.RemoveField('order', 'note')])"),
        django("*more()"),
        django("Tidy(]"),
        alembic("op.drop_column('orders', 'note')"),
        alembic("op.add_column('orders', sa.Column('tip', sa.Integer(), nullable=False))"),
        alembic("with op.batch_alter_table('orders') as batch:\n        batch.alter_column('note', nullable=True)"),
        alembic("op.drop_constraint('orders_pkey', 'orders')"),
        alembic("op.drop_column(TABLE, 'note')"),
        alembic("op.get_bind().execute(sa.text('CALL tidy()'))"),
        alembic("tidy()", "def tidy():\n    op.rename_table('orders', 'sales')"),
        alembic("tidy()", "from helpers import tidy"),
        rails("remove_column :orders, :note"),
        rails("change_table :orders do |t|\n      t.remove :note\n    end"),
        rails("add_column :orders, :tip, :integer,\n      null: false"),
        rails("create_table :orders, force: true do |t|\n    end"),
        rails("safety_assured { rename_column 'orders', :note, :remark }"),
        rails("execute <<~SQL\nALTER TABLE orders\nDROP note\nSQL"),
        rails("revert AddNote"),
        rails("create_table :tips do |t|\n    end\n    conn.drop_table :orders"),
        alembic("op.execute('ALTER TABLE orders ADD a int DEFAULT 0, ADD b int NOT NULL')"),
        ("V2__Tidy.java", 'statement.execute("ALTER TABLE " + table + " DROP note");'),
        ("V2__Tidy.java", "class V2__Tidy extends SharedTidying {}"),
        ("V2__Tidy.java", "connection.createStatement().executeUpdate(Shared.TIDY);"),
        ("002_tidy.sh", "psql -c 'CALL add_or_tidy()'"),
    ],
    ids=lambda migration: migration[0],
)
def test_code_that_may_harm_a_table_is_a_doubt_that_reaches_it(migration):
    assert threatens(beside_sql(migration), "orders")


@pytest.mark.parametrize(
    "migration",
    [
        django("migrations.RemoveField(model_name='auditlog', name='note')"),
        django("migrations.CreateModel('Order2', [], {'db_table': 'spare'}), migrations.DeleteModel('Order2')"),
        alembic("op.drop_column('audit_log', 'note')"),
        rails("remove_column :audit_log, :note"),
        ("002_x.js", "exports.up = k => k.addColumn('orders');\nexports.down = k => { k.dropTable('orders') }"),
    ],
    ids=lambda migration: migration[0],
)
def test_code_that_plainly_cannot_reach_a_table_does_not_threaten_it(migration):
    contract = beside_sql(migration)
    assert (len(doubts(contract)), threatens(contract, "orders")) == (1, False)


@pytest.mark.parametrize(
    "migration",
    [
        django("migrations.AddField('order', 'tip', models.IntegerField(null=True)), migrations.CreateModel('A', [])"),
        django("migrations.AddField('order', 'tip', Field(null=True)), migrations.AlterField('order', 'tip', Field())"),
        alembic("op.add_column('orders', sa.Column('tip', app.Money()))", "import app"),
        alembic("op.execute('ALTER TABLE orders ADD tip int NOT NULL DEFAULT 0')"),
        alembic(
            "op.add_column('orders', sa.Column('tip', sa.Integer()))\n    op.execute('UPDATE orders SET tip = 0')\n"
            "    op.alter_column('orders', 'tip', server_default='0')"
        ),
        django("migrations.RunSQL('ALTER TABLE orders ADD tip int', reverse_sql='ALTER TABLE orders DROP tip')"),
        django("migrations.SeparateDatabaseAndState(state_operations=[migrations.RemoveField('order', 'note')])"),
        alembic(
            "op.add_column('orders', sa.Column('tip', sa.Integer()))\n    op.create_index(op.f('i'), 'orders', ['tip'])"
        ),
        alembic(
            "op.add_column('orders', sa.Column('u', sa.Integer))\n"
            "    op.create_foreign_key(None, 'orders', 'u', ['u'], ['id'])"
        ),
        alembic(
            "op.create_table('tips', sa.Column('id', sa.Integer(), nullable=False), sa.PrimaryKeyConstraint('id'))"
        ),
        rails(
            "add_column :orders, :tip, :integer, null: false, default: 0 # drop it later\n    add_index :orders, :tip"
        ),
        rails("create_table :tips do |t|\n      t.references :order, null: false\n      t.timestamps\n    end"),
        rails("reversible do |dir|\n      dir.down { execute 'DROP TABLE orders' }\n    end"),
    ],
    ids=lambda migration: migration[0],
)
def test_code_that_plainly_adds_is_no_doubt_whatever_its_rollback_does(migration):
    contract = beside_sql(migration)
    assert doubts(contract) == []
    assert migration[0] in warning(contract, "not-run")


def test_a_doubt_has_the_line_of_its_operation():
    [doubt] = doubts(beside_sql(django("migrations.RemoveField('order', 'note')")))
    assert (doubt.file, doubt.line) == ("0002_change.py", 5)


def test_a_review_mark_covers_the_operation_below_it_or_else_the_file():
    drops = "op.drop_column('orders', 'note')\n    op.drop_column('orders', 'id')"
    assert len(doubts(beside_sql(alembic(f"# forewarn: reviewed\n    {drops}")))) == 1
    assert doubts(beside_sql(alembic(drops, "# forewarn: reviewed"))) == []
    assert doubts(beside_sql(rails("# forewarn: reviewed\n    drop_table :orders"))) == []
