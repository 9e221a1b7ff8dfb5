"""Run by the Python that has Great Expectations. For each suite: the rules that fail, and on which rows."""

import json
import sys

import great_expectations as gx
import pandas

TYPES = {"integer": "Int64", "number": "float64", "boolean": "boolean"}


def judged(context, number, case):
    columns = {
        name: pandas.Series([row[name] for row in case["rows"]], dtype=TYPES.get(kind, "object"))
        for name, kind in case["kinds"].items()
    }
    asset = context.data_sources.add_pandas(f"source{number}").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": pandas.DataFrame(columns)})
    suite = gx.ExpectationSuite(**case["suite"])
    for each in batch.validate(suite, result_format="COMPLETE").results:
        assert each.success or each.result, each.exception_info
        if not each.success:
            meta = each.expectation_config.meta
            yield meta["field"], meta["rule"], [int(at) for at in each.result.get("unexpected_index_list") or ()]


if __name__ == "__main__":
    context = gx.get_context(mode="ephemeral")
    json.dump([list(judged(context, *each)) for each in enumerate(json.load(sys.stdin))], sys.stdout)
