"""JUnit XML: a suite for each file, and a case for each change and each reason to block."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from governance.cli.reports.result import Result, one_line
from governance.engine.changes.result import Change


def render(results: Sequence[Result]) -> str:
    return document([_suite(result) for result in results])


def document(suites: Sequence[Element]) -> str:
    root = Element("testsuites", name="forewarn")
    root.extend([_counted(suite) for suite in suites])
    indent(_counted(root))
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="us-ascii").decode()


def _suite(result: Result) -> Element:
    suite = Element("testsuite", name=one_line(result.slug))
    for number, reason in enumerate(result.reasons, 1):
        _case(suite, result, f"{reason.code} ({number})", reason.message, reason.change, failed=True)
    for change in result.diff.changes:
        message = f"{result.explain(change)} {result.rule_link(change.rule)}"
        _case(suite, result, change.key.rstrip("|").replace("|", " "), message, change, failed=result.fails_on(change))
    if len(suite) == 0:  # some CI systems take an empty report for a failure
        _case(suite, result, "no changes", result.summary, None, failed=False)
    return suite


def _case(suite: Element, result: Result, name: str, message: str, change: Change | None, *, failed: bool) -> None:
    add_case(suite, name, message, result.place(change), failed=failed)


def add_case(suite: Element, name: str, message: str, place: tuple[str, int | None], *, failed: bool) -> None:
    file, line = place
    case = SubElement(suite, "testcase", name=one_line(name), classname=suite.attrib["name"], file=one_line(file))
    if line:
        case.set("line", str(line))
    said = SubElement(case, "failure", message=one_line(message)) if failed else SubElement(case, "system-out")
    said.text = one_line(message)


def _counted(parent: Element) -> Element:
    parent.set("tests", str(len(parent.findall(".//testcase"))))
    parent.set("failures", str(len(parent.findall(".//failure"))))
    return parent
