"""In every test, each compiled query must send the SQL that building it afresh would."""

import re

import pytest
from django.core.exceptions import EmptyResultSet

from governance.models.compiled import Plan


def spelled_out(sql, params):
    """With its values in place, and without the brackets that Django puts around a blank."""
    return re.sub(r"[()]", "", sql % tuple(str(int(each) if isinstance(each, int) else each) for each in params))


@pytest.fixture(autouse=True, scope="session")
def compiled_queries_are_checked():
    statement = Plan.statement

    def checked(plan, database, values):
        sent = statement(plan, database, values)
        try:
            afresh = plan.build(*values).query.get_compiler(connection=database).as_sql()
        except EmptyResultSet:
            afresh = "", ()
        assert spelled_out(*sent) == spelled_out(*afresh), f"{plan.build.__name__} depends on more than its arguments"
        return sent

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Plan, "statement", checked)
        yield
