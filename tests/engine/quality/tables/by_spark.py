"""Run by the Python that has Spark. For each table and its exports: the rows that the views and the pipeline reject."""

import json
import sys
from types import SimpleNamespace

from pyspark.sql import SparkSession


def judged(spark, case):
    rows = spark.createDataFrame([(json.dumps(row),) for row in case["rows"]], "line string")
    rows.selectExpr(f"from_json(line, '{case['type']}') AS row").select("row.*").createOrReplaceTempView("orders")
    # Open-source Spark keeps no lasting view over a temporary one.
    for view in case["views"].replace("REPLACE VIEW", "REPLACE TEMPORARY VIEW").split(";\n")[:2]:
        spark.sql(view)
    tables, expectations = {}, {}
    sys.modules["dlt"] = SimpleNamespace(
        table=lambda name, **_: lambda function: tables.setdefault(name, function),
        expect_all=lambda rules: lambda function: expectations.update(rules) or function,
        read=lambda name: tables[name](),
    )
    exec(case["pipeline"], {"spark": spark})
    expected = tables["orders_checked"]().filter(" AND ".join(f"({rule})" for rule in expectations.values()))
    return {
        "views": spark.sql("SELECT n, violation_reason FROM orders_quarantine").collect(),
        "pipeline": tables["orders_quarantine"]().select("n", "violation_reason").collect(),
        "valid": [[row.n for row in each.select("n").collect()] for each in (spark.table("orders_valid"), expected)],
    }


if __name__ == "__main__":
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.codegen.wholeStage": "false",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    print(json.dumps([judged(session, case) for case in json.load(sys.stdin)]))
