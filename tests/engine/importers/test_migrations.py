import pytest

from governance.engine.errors import InputError
from governance.engine.formats import load_path
from governance.engine.formats.migrations import read_files

CREATE = "CREATE TABLE t (id int);"


def add(name):
    return f"ALTER TABLE t ADD {name} int;"


def columns(files):
    imported = read_files(files)
    assert imported.warnings == []
    return " ".join(each["name"] for each in imported.document["schema"][0]["properties"])


@pytest.mark.parametrize(
    "files",
    [
        {
            "R__z.sql": add("c"),
            "a/V10__b.sql": add("b"),
            "b/V2_1__a.sql": add("a"),
            "V2__t.sql": CREATE,
            "U2__t.sql": "DROP TABLE t",
        },
        {
            "10_c.up.sql": add("b") + add("c"),
            "9_a.up.sql": add("a"),
            "9_a.down.sql": "DROP TABLE t",
            "1_t.up.sql": CREATE,
        },
        {
            "20260102_b/up.sql": add("b") + add("c"),
            "20260102_b/down.sql": "DROP TABLE t",
            "20260101_a/up.sql": CREATE + add("a"),
        },
        {
            "1.sql": f"-- +goose Up\n{CREATE}\n-- +goose Down\nDROP TABLE t;",
            "2_scale_down_x.sql": add("a") + add("b") + add("c"),
        },
        {"1.sql": f"-- migrate:up\n{CREATE}{add('a')}{add('b')}{add('c')}\n-- migrate:down\nDROP TABLE t;"},
        {
            "1.sql": f"--liquibase formatted sql\n--changeset x:1\n{CREATE[:-1]}\n--rollback DROP TABLE t;"
            f"\n--changeset x:2\n{add('a')}"
            f"\n/* liquibase rollback\nDROP TABLE t;\n*/\n{add('b')}{add('c')}"
        },
        {
            "changelog.xml": '<include file="z.sql"/><include file="a.sql"/>',
            "z.sql": CREATE + add("a"),
            "a.sql": add("b") + add("c"),
        },
        {
            "V1__t.sql": CREATE + add("a"),
            "B1__all.sql": CREATE,
            "V2__scale_down.sql": add("b"),
            "3_ramp_down.sql": add("c"),
        },
    ],
    ids=["flyway", "up and down files", "folders", "goose", "dbmate", "liquibase", "changelog", "baseline"],
)
def test_migrations_run_in_their_tools_order_without_their_undoing(files):
    assert columns(files) == "id a b c"


def test_a_migration_in_code_is_put_on_record():
    imported = read_files({"V1__t.sql": CREATE, "V2__more.java": "class V2 {}"})
    assert [each.code for each in imported.warnings] == ["not-understood"]
    assert "V2__more.java" in str(imported.document["customProperties"])


def test_two_files_with_one_version_are_refused():
    with pytest.raises(InputError, match="same version"):
        read_files({"V1__a.sql": CREATE, "V1.0__b.sql": add("a")})


def test_a_warning_names_the_migration_and_its_line(tmp_path):
    (tmp_path / "V1__t.sql").write_text(CREATE, encoding="utf-16")
    (tmp_path / "V2__x.sql").write_text("\nCALL reshape();")
    [warning] = load_path(tmp_path).warnings
    assert (warning.file, warning.line) == (str(tmp_path / "V2__x.sql"), 2)


def test_a_folder_with_no_migration_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no SQL migration"):
        load_path(tmp_path)
