"""For scripts. The top level has one shape however many files there are; several are also listed under `files`."""

import json
from collections.abc import Sequence
from typing import Any

from governance.cli.reports.result import Result
from governance.engine.changes.result import Diff
from governance.engine.changes.verdict import Verdict


def render(results: Sequence[Result]) -> str:
    return json.dumps(_one(results[0]) if len(results) == 1 else _several(results), indent=2)


def _one(result: Result) -> dict[str, Any]:
    found = result.outcome.as_json()
    for change, row in zip(result.diff.changes, found["changes"], strict=True):
        row |= {"file": result.place(change)[0], "link": result.rule_link(change.rule)}
    return found | ({"link": result.link} if result.link else {})


def _several(results: Sequence[Result]) -> dict[str, Any]:
    files = [{"file": result.file, "contract": result.slug, **_one(result)} for result in results]
    worst = Diff(tuple(change for result in results for change in result.diff.changes))
    whole: dict[str, Any] = {"grade": worst.grade, "bump": worst.bump}
    whole["changes"] = [{**change, "contract": each["contract"]} for each in files for change in each["changes"]]
    whole["warnings"] = list(dict.fromkeys(warning for each in files for warning in each["warnings"]))
    if any(isinstance(result.outcome, Verdict) for result in results):
        whole["verdict"] = "blocked" if any(result.failed for result in results) else "pass"
        whole["reasons"] = [f"{result.slug}: {reason.message}" for result in results for reason in result.reasons]
        whole["reason_details"] = [
            {**reason, "contract": each["contract"]} for each in files for reason in each["reason_details"]
        ]
        whole["consumers_checked"] = all(each.get("consumers_checked") for each in files)
    return whole | {"files": files}
