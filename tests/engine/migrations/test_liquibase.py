import json

import pytest

from governance.engine.errors import InputError
from tests.engine.migrations.helpers import CREATE, add, doubts, replayed, tables, threatens, warning

START = {"changeSet": {"id": "start", "author": "a", "changes": [{"sql": {"sql": CREATE + add("a")}}]}}
DROP = {"dropColumn": {"tableName": "t", "columnName": "a"}}


def changeset(*changes, **keys):
    return {"changeSet": {"id": "2", "author": "a", "changes": list(changes), **keys}}


def changelog(*members):
    return json.dumps({"databaseChangeLog": list(members)}, indent=1)


def after_start(*members, dialect="postgres", **options):
    return replayed({"log.json": changelog(START, *members)}, dialect, **options)


def xml(body):
    return f'<databaseChangeLog xmlns="http://www.liquibase.org/xml/ns/dbchangelog">\n{body}\n</databaseChangeLog>'


def include(file, **keys):
    return {"include": {"file": file, **keys}}


@pytest.mark.parametrize(
    ("keys", "options", "runs"),
    [
        ({"context": "test"}, {}, True),
        ({"context": "@test"}, {"contexts": "prod"}, False),
        ({"context": "test"}, {"contexts": "prod"}, False),
        ({"contextFilter": "!test and (eu, us)"}, {"contexts": "prod,EU"}, True),
        ({"labels": "v2,eu"}, {"labels": "v2 and !eu"}, False),
        ({}, {"labels": "v2"}, True),
        ({"dbms": "oracle, mssql"}, {}, False),
        ({"dbms": "!mysql"}, {}, True),
        ({"ignore": True}, {}, False),
    ],
)
def test_a_changeset_runs_where_its_filters_take_it(keys, options, runs):
    contract = after_start(changeset(DROP, **keys), **options)
    assert (tables(contract)["t"], doubts(contract)) == ("id" if runs else "id a", [])


def test_a_drop_that_needs_a_context_is_a_doubt_until_the_contexts_are_named():
    contract = after_start(changeset(DROP, context="@prod"))
    assert (tables(contract)["t"], threatens(contract, "t")) == ("id a", True)


def test_the_output_says_which_contexts_were_taken():
    assert "every context" in warning(after_start(changeset(DROP, context="test")), "assumed")


def test_a_properties_file_names_the_changelog_the_database_and_the_contexts():
    settings = "changeLogFile: db/b.json\nurl=jdbc:mariadb://db/shop\nliquibase.command.contextFilter=prod"
    files = {
        "liquibase.properties": settings,
        "a.json": changelog(),
        "b.json": changelog(START, changeset(DROP, context="x")),
    }
    contract = replayed(files, dialect=None)
    assert (tables(contract), contract.dialect) == ({"t": "id a"}, "mysql")


def test_a_drop_for_another_database_is_a_doubt_while_the_database_is_only_guessed():
    assert threatens(after_start(changeset(DROP, dbms="mysql"), dialect=None), "t")


@pytest.mark.parametrize(
    "member",
    [
        changeset({"customChange": {"class": "com.example.Tidy"}}),
        changeset({"executeCommand": {"executable": "psql"}}),
        changeset({"markUnused": {"tableName": "t", "columnName": "a"}}),
        changeset({"dropColumn": {"tableName": "${table}", "columnName": "a"}}),
        changeset({"sql": "CALL tidy()"}),
        changeset({"delete": {"tableName": "t"}}),
        changeset({"sql": {"sql": add("b")}}, modifySql=[{"replace": {"replace": "ADD b int", "with": "DROP a"}}]),
    ],
)
def test_a_change_that_can_do_anything_is_a_doubt_that_names_its_changeset(member):
    [doubt] = doubts(after_start(member))
    assert (doubt.may_reach("t"), doubt.changeset, doubt.file) == (True, "a:2", "log.json")


def test_a_table_option_that_is_appended_is_harmless():
    tuned = changeset({"sql": {"sql": "CREATE TABLE u (id int)"}}, modifySql=[{"append": {"value": " ENGINE=InnoDB"}}])
    assert doubts(after_start(tuned, dialect="mysql")) == []


def test_a_changeset_whose_precondition_needs_the_database_is_taken_to_run():
    conditions = [{"onFail": "MARK_RAN"}, {"sqlCheck": {"expectedResult": 0, "sql": "SELECT 1"}}]
    contract = after_start(changeset(DROP, preConditions=conditions))
    assert (tables(contract), len(doubts(contract))) == ({"t": "id"}, 1)


def test_mysql_forgets_not_null_where_liquibase_restates_a_type():
    required = {"addNotNullConstraint": {"tableName": "t", "columnName": "a", "columnDataType": "int"}}
    retyped = {"modifyDataType": {"tableName": "t", "columnName": "a", "newDataType": "uuid"}}
    found = [after_start(changeset(required, retyped), dialect=each).find(("t", "a")) for each in ("mysql", "postgres")]
    assert [(each.physical_type, each.required) for each in found] == [("char(36)", False), ("uuid", True)]


def test_the_body_of_a_mysql_procedure_is_not_run_where_it_is_defined():
    body = "CREATE PROCEDURE p() BEGIN SELECT 1; ALTER TABLE t DROP a; END //\nALTER TABLE t ADD b int //"
    assert tables(after_start(changeset({"sql": {"sql": body, "endDelimiter": "//"}}), dialect="mysql")) == {
        "t": "id a b"
    }


def test_findings_in_xml_have_their_lines_and_a_comment_is_a_review_mark():
    body = f'<changeSet id="1" author="a"><sql>\n{CREATE}\nCALL tidy();\n</sql>\n'
    body += '<dropTable tableName="t"/>\n<sql>CREATE TABLE u (id int)</sql></changeSet>'
    contract = replayed({"any.xml": xml(body)})
    assert [each.line for each in doubts(contract)] == [4]
    assert [(each.line, each.changeset) for each in contract.alterations if each.table == "t"] == [
        (3, "a:1"),
        (6, "a:1"),
    ]
    assert doubts(replayed({"any.xml": xml(f"<!-- forewarn: reviewed -->\n{body}")})) == []
    assert doubts(after_start(changeset({"sql": "CALL tidy()"}, comment="forewarn: reviewed"))) == []


def test_a_changelog_that_nothing_includes_is_named():
    files = {
        "main.json": changelog(include("db/log/a.json")),
        "a.json": changelog(START),
        "b.json": changelog(changeset(DROP)),
    }
    contract = replayed(files)
    assert (tables(contract), "b.json" in warning(contract, "not-run")) == ({"t": "id a"}, True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"a.json": changelog(START, include("gone.xml"))},
            r"a.json:\d+: This include names gone.xml, which is missing",
        ),
        ({"a.json": changelog(START, {"includeAll": {"path": "gone/"}})}, "names gone/, which is missing"),
        ({"a.json": changelog(changeset({"sqlFile": {"path": "gone.sql"}}))}, "names gone.sql, which is missing"),
        ({"a.json": changelog(include("../b.json", relativeToChangelogFile=True))}, "outside the folder"),
        (
            {"a.json": changelog(include("b.json")), "b.json": changelog(include("a.json"))},
            "cycle: a.json includes b.json includes a.json",
        ),
        (
            {"a.json": changelog(START), "b.json": changelog(changeset(DROP))},
            "order of these changelogs cannot be told",
        ),
        ({"a.json": changelog(changeset(DROP)), "V1__t.sql": CREATE}, "which tool"),
        ({"a.json": changelog({"includeAll": {"path": "x", "resourceComparator": "C"}})}, "order cannot be told"),
        ({"a.xml": xml("<changeSet>")}, "a.xml:3: This is not valid XML"),
        ({"a.xml": '<!DOCTYPE d [<!ENTITY e "x">]>' + xml("&e;")}, "entities are not expanded"),
        ({"a.json": changelog({"changeset": {"id": "1"}})}, "changeset is not something that a changelog holds"),
    ],
)
def test_a_changelog_that_cannot_be_followed_is_refused_with_the_cause(files, cause):
    with pytest.raises(InputError, match=cause):
        replayed(files)


def test_properties_that_double_each_other_are_refused():
    doubling = [{"property": {"name": f"p{n + 1}", "value": f"${{p{n}}}${{p{n}}}"}} for n in range(40)]
    with pytest.raises(InputError, match="too large"):
        after_start(*doubling)


def test_a_repair_under_a_precondition_that_needs_the_database_does_not_hide_the_break():
    renamed = {"renameColumn": {"tableName": "t", "oldColumnName": "a", "newColumnName": "b"}}
    back = {"renameColumn": {"tableName": "t", "oldColumnName": "b", "newColumnName": "a"}}
    conditions = [{"onFail": "CONTINUE"}, {"sqlCheck": {"expectedResult": 0, "sql": "SELECT 1"}}]
    assert threatens(after_start(changeset(renamed), changeset(back, id="3", preConditions=conditions)), "t")
    assert doubts(after_start(changeset(renamed), changeset(back, id="3"))) == []
