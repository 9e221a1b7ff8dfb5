"""Logs as services and other servers write them. The samples follow the vendors' documentation."""

import json

import pytest

from governance.engine.errors import InputError
from tests.engine.usage.helpers import ORDERS, counted, scan_one
from tests.engine.usage.test_false_zeros import AT, NAMED, POSSIBLE, SQL, table

ISO = "2027-01-05T09:30:00.000Z"
RDS = f"{AT} UTC:10.0.0.1(5):finance@shop:[7]:LOG:  statement: -- daily\n\t{SQL}"
CLOUD_SQL = f"{AT} UTC [7]: [1-1] db=shop,user=finance LOG:  statement: -- daily\n{SQL}"
AZURE = {"time": ISO, "properties": {"errorLevel": "LOG", "message": f"user=finance,db=shop LOG:  statement: {SQL}"}}
AUDIT = {"auditClass": "READ", "auditType": "SESSION", "statementId": 1, "substatementId": 1, "command": "SELECT"}
CNPG = {"log_time": f"{AT} UTC", "user_name": "finance", "error_severity": "LOG"}
SYSLOG = f"{ISO} db1 postgres[7]: "
WHO = f"{AT} UTC [7] finance@shop"


def lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def access(user, direct, base):
    def objects(domain, name):
        return json.dumps([{"objectDomain": domain, "objectName": name, "columns": [{"columnName": "X"}]}])

    return [AT, user, objects("View", direct), objects("Table", base)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"events": [{"timestamp": 1799141400000, "message": RDS}], "nextToken": "x"}, indent=1),
        json.dumps({"logStream": "shop.0", "logEvents": [{"timestamp": 1799141400000, "message": RDS}]}),
        json.dumps({"LogFileData": f"{RDS}\n"}),
        f"{ISO} {RDS}\n",
        table("@timestamp @message", [AT, RDS]),
        json.dumps([{"textPayload": CLOUD_SQL, "timestamp": ISO}], indent=2),
        lines({"timestamp": ISO, "protoPayload": {"request": {**AUDIT, "user": "finance", "statement": SQL}}}),
        json.dumps({"records": [AZURE]}),
        lines(*({"log": f"{line}\n", "stream": "stderr", "time": ISO} for line in RDS.split("\n"))),
        lines({"logging_pod": "a", "msg": "Starting"}, {"record": {**CNPG, "message": f"statement: {SQL}"}}),
        lines({"record": {**CNPG, "audit": {"audit_type": "SESSION", "substatement_id": "1", "statement": SQL}}}),
        f"Jan  5 09:30:00 db1 postgres[7]: [1-1] {WHO} LOG:  statement: {SQL}\n",
        f"{SYSLOG}[1] user=finance,db=shop LOG:  statement: {SQL}\n",
        f"<134>1 {ISO} db1 postgres 7 - - [1-1] {WHO} LOG:  statement: {SQL}\n",
        f"{SYSLOG}[1-1] {WHO} LOG:  statement: SELECT amo\n{ISO} db1 cron[9]: x\n{SYSLOG}[1-2] unt FROM sales.orders\n",
        f"{SYSLOG}[1] {WHO} LOG:  statement: SELECT amount\n{SYSLOG}[2] #011FROM sales.orders\n",
        f"'2027-01-05T09:30:00Z UTC [ db=shop user=finance pid=7 userid=1 xid=9 ]' LOG: -- daily\n{SQL}\n",
        f"270105  9:30:00\t     7 Connect\tfinance@h on sales using TCP/IP\n\t\t     7 Query\t-- daily\n{SQL}\n",
        f"event_time\tuser_host\targument\n{AT}\tfinance[finance] @ h []\t-- don't\\n{SQL} WHERE 'a\\\\'' > ''\n",
        f"{WHO} LOG:  statement: SELECT\n\ttime, user, query\n\tFROM t\n{WHO} LOG:  statement: {SQL}\n",
        lines({"time": ISO, "user": "finance", "query": SQL, "message": "WARNING:  slow"}),
        table("time user query", [AT, "finance", f"-- daily\\n{SQL}"]),
    ],
)
def test_the_read_is_found_and_nothing_is_damaged(text):
    result = scan_one(text)
    assert (counted(result), result.counts.damaged, result.unclear) == ({NAMED: 1}, 0, ())


def test_an_error_in_syslog_finds_its_statement():
    result = scan_one(f"{SYSLOG}[2-1] {WHO} ERROR:  denied\n{SYSLOG}[2-2] {WHO} STATEMENT:  {SQL}\n")
    assert (counted(result), result.counts.records, result.servers) == ({POSSIBLE: 1}, 1, ("db1",))


@pytest.mark.parametrize(
    "lost", [f"{ISO} db1 rsyslogd: imuxsock lost 9 messages from pid 7 due to rate-limiting", f"{SYSLOG}[1-3] #011x"]
)
def test_records_that_syslog_dropped_are_a_hole(lost):
    first = f"{SYSLOG}[1-1] {WHO} LOG:  statement: {SQL}\n"
    times = [first.replace("09:30:00 UTC", f"09:3{minute}:00 UTC") for minute in range(4)]
    assert len(scan_one(f"{times[0]}{times[1]}{lost}\n{times[2]}{times[3]}").holes) == 1


def test_a_syslog_with_no_year_is_refused_with_the_fix():
    with pytest.raises(InputError, match=r"no year.*log_line_prefix"):
        scan_one(f"Jan  5 09:30:00 db1 postgres[7]: [1-1] finance@shop LOG:  statement: {SQL}\n")


def test_a_failed_query_is_kept_in_an_export_that_is_newest_first():
    texts = [f"{WHO} LOG:  statement: SELECT 1", f"{WHO} STATEMENT:  {SQL}", f"{WHO} ERROR:  denied"]
    assert counted(scan_one(lines(*({"textPayload": text} for text in texts)))) == {POSSIBLE: 1}


def test_mysql_follows_each_connections_database_and_shows_who_reads_its_binlog():
    commands = [
        "1 Connect\tfinance@h on sales using Socket",
        "2 Connect\ttester@h on staging using Socket",
        "3 Connect\tdebezium@h on  using Socket",
        *(f"{thread} Query\tSELECT amount FROM orders" for thread in (1, 2)),
        "3 Binlog Dump GTID\tLog: ''",
    ]
    result = scan_one("".join(f"{ISO}\t   {command}\n" for command in commands))
    assert (counted(result), result.replication_clients[0].login) == ({NAMED: 1}, "debezium")


def test_the_time_while_mysqls_log_was_off_is_a_hole():
    rows = [[AT, "dba", "Query", "SET GLOBAL general_log = 'OFF'"], ["2027-01-05 11:00:00", "dba", "Query", SQL]]
    assert len(scan_one(table("event_time user_host command_type argument", *rows)).holes) == 1


@pytest.mark.parametrize(
    ("query", "expected"), [(SQL, 1), ("SELECT count(*) FROM sales.orders", 0), ("SELECT 1 FROM marts.orders", 10)]
)
def test_a_referenced_table_is_possible_only_where_the_query_does_not_explain_it(query, expected):
    tables = json.dumps({"referenced_tables": [{"project_id": "p", "dataset_id": "sales", "table_id": "orders"}]})
    result = scan_one(table("creation_time user_email query referenced_tables", [AT, "finance", query, tables]))
    assert len({row.field for row in result.rows} - {"orders"}) == expected


def test_an_object_that_snowflake_truncated_is_a_doubt_about_the_reader():
    row = [AT, "bi", json.dumps([{"objectName": "TRUNCATED"}])]
    assert scan_one(table("query_start_time user_name base_objects_accessed", row)).unclear[0].login == "bi"


HEADER = "query_start_time user_name direct_objects_accessed base_objects_accessed"
THROUGH = access("bi", "SHOP.MARTS.TOP", "SHOP.RAW.EVENTS")


def test_a_contracted_view_between_a_known_view_and_its_base_is_read():
    result = scan_one(table(HEADER, THROUGH), views=(f"CREATE VIEW marts.top AS {SQL}",))
    assert counted(result) == {("bi", *NAMED[1:]): 1}


def test_a_contracted_view_that_may_lie_under_an_unknown_view_is_possible():
    elsewhere = access("hr", "SHOP.MARTS.PAY", "SHOP.RAW.PEOPLE")
    result = scan_one(table(HEADER, THROUGH, elsewhere, access("finance", "SHOP.SALES.ORDERS", "SHOP.RAW.EVENTS")))
    assert counted(result) == {("bi", f"sales.orders.{field}", "possible"): 1 for field in ORDERS}
