"""A consumer's templates are run, and can neither reach the machine nor use it up."""

from pathlib import Path

import pytest

from tests.fixes.conftest import SOURCE

MODEL = "models/a.sql"
DOUBLED = "{% set n = namespace(x=START) %}{% for _ in range(60) %}{% set n.x = STEP %}{% endfor %}{{ n.x }}"


@pytest.mark.parametrize(
    "jinja",
    [
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{{ 'x' * 10 ** 10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'x'.ljust(10 ** 10) }}",
        "{{ ['x'] | map('center', 10 ** 10) | list }}",
        "{{ '%10000000000d' % 1 }}",
        "{{ '{:>{}}'.format('', 10 ** 10) }}",
        "{{ ('x' * 99999).replace('x', 'x' * 99999) }}",
        "{{ range(99999) | join('x' * 99999) }}",
        "{% set text %}{% for _ in range(99999) %}" + "x" * 9999 + "{% endfor %}{% endset %}",
        "{% set items = [1] %}{% for _ in range(60) %}{% do items.extend(items) %}{% endfor %}",
        DOUBLED.replace("START", "'x'").replace("STEP", "n.x ~ n.x"),
        DOUBLED.replace("START", "[]").replace("STEP", "[n.x, n.x]"),
        DOUBLED.replace("START", "3").replace("STEP", "n.x * n.x"),
    ],
    ids=lambda jinja: jinja[:70],
)
def test_a_template_that_grows_without_end_is_stopped(project, jinja):
    project.write({MODEL: f"select user_id, {jinja} from {SOURCE}"})
    project.check(".")
    assert (project.exit_code, "too long" in project.reasons) == (2, True)


@pytest.mark.parametrize("jinja", ["''.__class__.__mro__[1].__subclasses__()", "one.args[0].file.write_text('')"])
def test_a_template_cannot_reach_python_or_the_disk(project, jinja):
    macro = "{% macro one() %}1{% endmacro %}"
    project.write({MODEL: f"select user_id, {{{{ {jinja} }}}} from {SOURCE}", "macros/one.sql": macro})
    assert (project.run(".").exit_code, Path("macros/one.sql").read_text()) == (2, macro)


def test_ordinary_work_with_lists_and_text_is_within_the_limits(project):
    project.write(
        {
            MODEL: "{% set names = [] %}"
            "{% for n in range(200) %}{% do names.append('total as t%03d' % n) %}{% endfor %}"
            "select {{ names | map('replace', 't0', 'u') | join(',\n') | indent(4) }},"
            f"{{{{ '{{:d}}'.format(20270101120000) }}}} as at, user_id from {SOURCE}"
        }
    )
    assert [evidence for _, _, evidence in project.check(".")] == ["named"]
