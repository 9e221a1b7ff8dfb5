import pytest

from governance.engine.errors import InputError
from governance.engine.formats import load_path
from tests.engine.migrations.helpers import CREATE, add, doubts, replayed, tables, threatens, warning, write

UNDO = "DROP TABLE t;"
FOLDERS = {
    "Flyway": {
        "afterMigrate.sql": add("c"),
        "afterClean.sql": UNDO,
        "R__z.sql": add("b"),
        "down/V10__a.sql": add("a"),
        "b/V2_1__t.sql": CREATE,
        "B2_1__all.sql": CREATE,
        "U10__a.sql": UNDO,
        "V11__off.sql": UNDO,
        "V11__off.sql.conf": "shouldExecute=false",
    },
    "golang-migrate": {
        "10_c.up.sql": add("b") + add("c"),
        "9_a.up.sql": add("a"),
        "9_a.down.sql": UNDO,
        "1_t.up.sql": CREATE,
    },
    "Diesel": {
        "2026-01-02-000000_b/up.sql": add("b") + add("c"),
        "2026-01-02-000000_b/down.sql": UNDO,
        "20260101000000_a/up.sql": CREATE + add("a"),
    },
    "Prisma": {"20260101120000_t/migration.sql": CREATE + add("a"), "20260102_b/migration.sql": add("b") + add("c")},
    "goose": {
        "2_t.sql": f"-- +goose Up\n{CREATE}{add('a')}\n-- +goose Down\n{UNDO}",
        "10_scale_down.sql": f"-- +goose Up\n-- !down is a remark\n{add('b')}{add('c')}",
    },
    "dbmate": {
        "schema.sql": CREATE,
        "migrations/10_t.sql": f"-- migrate:up\n{CREATE}\n-- migrate:down\n{UNDO}\n-- migrate:up\n{add('a')}",
        "migrations/9_b.sql": f"-- migrate:up transaction:false\n{add('b')}{add('c')}\n-- migrate:down\n",
    },
    "Sqitch": {
        "sqitch.plan": "%project=p\n\nt 2026 A <a@example.com>\nmore [t] # x\n@v1 2026\nmore [more@v1]\na/c\n",
        "deploy/t.sql": CREATE,
        "deploy/more@v1.sql": add("a"),
        "deploy/more.sql": add("b"),
        "deploy/a/c.sql": add("c"),
        "revert/t.sql": UNDO,
        "verify/t.sql": "SELECT verify_it()",
    },
    "numbered SQL": {
        "1/up.sql": CREATE,
        "1/down.sql": UNDO,
        "2_ramp_down.sql": add("a"),
        "10-b.sql": f"-- +migrate Up\n{add('b')}{add('c')}\n-- +migrate Down\n{UNDO}",
        "rollback/3.sql": UNDO,
    },
}


@pytest.mark.parametrize("tool", FOLDERS)
def test_migrations_run_in_their_tools_order_and_the_tool_is_named(tool):
    contract = replayed(FOLDERS[tool])
    assert tables(contract) == {"t": "id a b c"}
    assert [each.message.split(" migrations,")[0] for each in contract.warnings] == [f"Read as {tool}"]


def test_a_named_tool_overrides_the_one_that_would_be_assumed():
    files = {"1_t/up.sql": CREATE, "2_a/up.sql": add("a"), "3_b/up.sql": "", "20_c/up.sql": "", "10_d/up.sql": add("d")}
    assert tables(replayed(files)) == {"t": "id a d"}
    assert tables(replayed(files, tool="diesel")) == {"t": "id d a"}


def test_a_file_that_the_tool_passes_over_is_named():
    contract = replayed({"V1__t.sql": CREATE, "V2_a.sql": add("a"), "v3__b.sql": add("b")})
    assert tables(contract) == {"t": "id"}
    assert "Flyway does not run V2_a.sql, v3__b.sql" in warning(contract, "not-run")


def test_only_the_last_baseline_runs_where_its_versions_are_gone():
    files = {"B1__all.sql": CREATE, "B5__all.sql": "CREATE TABLE t (id int, a int)", "V6__b.sql": add("b")}
    contract = replayed(files)
    assert (tables(contract), doubts(contract)) == ({"t": "id a b"}, [])


def test_a_script_that_flyway_may_skip_is_a_doubt_if_it_destroys():
    files = {
        "V1__t.sql": CREATE + add("a"),
        "V2__x.sql": "ALTER TABLE t DROP a",
        "V2__x.sql.conf": "shouldExecute=${e}==a",
    }
    assert threatens(replayed(files), "t")


def test_files_with_no_numbers_need_no_order_while_each_has_its_own_tables():
    assert tables(replayed({"t.sql": CREATE + add("a"), "u.sql": "CREATE TABLE u (id int)"})) == {
        "t": "id a",
        "u": "id",
    }


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"V1__a.sql": CREATE, "V1.0__b.sql": add("a")}, "same version"),
        ({"1_a.up.sql": CREATE, "001_b.up.sql": add("a")}, "same version"),
        ({"V1__a.sql": CREATE, "002_b.sql": add("a")}, "which tool .* 002_b.sql"),
        ({"V1__a.sql": CREATE, "2_b.up.sql": add("a")}, "which tool .* golang-migrate"),
        ({"create.sql": CREATE, "more.sql": add("a")}, "order of create.sql and more.sql cannot be told"),
        ({"1_t.sql": CREATE, "2_a.sql": add("a"), "2_b.sql": add("b")}, "order of 2_a.sql and 2_b.sql"),
        ({"20260101120000_t.sql": CREATE, "20260102_a.sql": add("a")}, "cannot be told"),
        ({"mysql/1_t.up.sql": CREATE, "postgres/1_t.up.sql": CREATE}, "several folders"),
        (
            {"sqitch.plan": "%project=p\nt\ngone\n", "deploy/t.sql": CREATE},
            "sqitch.plan:3: .*deploy/gone.sql is missing",
        ),
        ({"README.md": "none yet"}, "no SQL migration"),
        ({"0001_initial.py": "class Migration(migrations.Migration): ..."}, "scratch database"),
    ],
)
def test_a_folder_whose_tool_or_order_cannot_be_told_is_refused_with_the_cause(files, cause):
    with pytest.raises(InputError, match=cause):
        replayed(files)


def test_naming_the_tool_settles_a_mixed_or_unnumbered_folder():
    assert tables(replayed({"V1__a.sql": CREATE, "002_b.sql": add("a")}, tool="flyway")) == {"t": "id"}
    assert tables(replayed({"create.sql": CREATE, "more.sql": add("a")}, tool="numbered")) == {"t": "id a"}


def test_a_tool_that_would_run_nothing_is_refused():
    with pytest.raises(InputError, match="Read as Prisma migrations, nothing here would run"):
        replayed({"V1__a.sql": CREATE}, tool="prisma")


def test_the_tools_own_files_name_the_database():
    files = {"migration_lock.toml": 'provider = "sqlserver"', "0_init/migration.sql": CREATE}
    assert replayed(files, dialect=None).dialect == "tsql"


def test_a_linked_folder_is_read_once(tmp_path):
    write(tmp_path, {"main/V1__t.sql": CREATE, "elsewhere/V2__a.sql": add("a")})
    (tmp_path / "main" / "more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "main" / "loop").symlink_to(tmp_path / "main")
    assert tables(load_path(tmp_path / "main")) == {"t": "id a"}


def test_a_doubt_and_an_alteration_name_the_migration_and_its_line(tmp_path):
    (tmp_path / "V1__t.sql").write_text(CREATE + add("a"), encoding="utf-16")
    (tmp_path / "V2__x.sql").write_text("\nCALL reshape();\nALTER TABLE t RENAME a TO b;")
    contract, file = load_path(tmp_path), str(tmp_path / "V2__x.sql")
    assert [(each.file, each.line) for each in doubts(contract)] == [(file, 2)]
    assert contract.alterations[-1][:4] == (file, 3, "t", "a")


def test_a_review_mark_covers_no_file_where_its_name_fits_several():
    files = {f"2026010{day}_x/migration.sql": "CALL reshape();" for day in (2, 3)}
    first = "20260101_t/migration.sql"
    assert len(doubts(replayed(files | {first: f"{CREATE} -- forewarn: reviewed migration.sql"}))) == 2
    assert len(doubts(replayed(files | {first: f"{CREATE} -- forewarn: reviewed 20260102_x/migration.sql"}))) == 1
