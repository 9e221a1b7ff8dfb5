"""No input gets a 500, and every API answer is as the OpenAPI document says.

FOREWARN_TEST_EFFORT=5 makes this a long run.
"""

import os
import random
import re
from dataclasses import replace
from urllib.parse import urlencode

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from governance.models import Membership
from governance.wsgi import application
from tests.guards import routes, writes
from tests.guards.callers import signed_in, with_token
from tests.guards.database import undone
from tests.guards.world import widened

EFFORT = int(os.environ.get("FOREWARN_TEST_EFFORT", 1))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
DATES = ["0001-01-01", "9999-12-31", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2027-02-30"]
TEXTS = ["", "a\0b", "9" * 30, "9" * 5000, "-1", "²", "NaN", "🙂%_\\'\"[.\n", *DATES]
VALUES = [*TEXTS, None, True, 2**63, -(2**31) - 1, 1e308, [], [None], [[]], {}, {"": {}}, "\ud800"]


@pytest.fixture
def schema(client, world):
    """The calls go through WSGI, and must leave the test's own connection open."""
    loaded = schemathesis.openapi.from_dict(client.get(f"{routes.API}schema/").json())
    loaded.app = application
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield loaded
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def faults(schema, world):
    """Call it with a schemathesis case. It yields what was wrong with the answer."""
    Membership.objects.create(team=world.finance, user=world.admin)  # for an inbox with something in it
    token = with_token(world.admin).defaults["HTTP_AUTHORIZATION"]

    def find(case, must_succeed=False):
        with undone():
            answer = case.call(headers={"Authorization": token, "Host": "localhost"})
        if must_succeed and answer.status_code >= 400:
            yield f"{case.operation.label}: {answer.text}"
        try:
            case.validate_response(answer, checks=CHECKS)
        except FailureGroup as group:
            yield f"{case.operation.label}: {group.exceptions[0]}\n{case.query} {case.body!r:.300}"

    return find


def operations(schema, w):
    """Each operation, with values for its path that find something."""
    addresses = {re.sub(routes.BLANK, "{}", route.template): route.address(w) for route in routes.everything()}
    for operation in (each.ok() for each in schema.get_all_operations()):
        yield operation, _path_values(operation, addresses[re.sub(r"{\w+}", "{}", operation.path)])


def _path_values(operation, address):
    pairs = zip(operation.path.split("/"), address.split("/"), strict=True)
    return {blank.strip("{}"): value for blank, value in pairs if blank.startswith("{")}


def test_good_calls_answer_as_documented(world, schema, faults):
    reading = [(operation, path) for operation, path in operations(schema, world) if operation.method == "get"]
    searching = {f"{routes.API}search/": {"q": "order"}, f"{routes.API}usage/objects/": {"source": "warehouse"}}
    searching[f"{routes.API}usage/pulls/"] = {"source": "warehouse"}
    cases = [operation.Case(path_parameters=path, query=searching.get(operation.path)) for operation, path in reading]
    for write in writes.everything(world):
        if write.is_json and (operation := schema.find_operation_by_path(write.method, write.address)):
            body = {"body": write.body, "media_type": "application/json"}
            cases.append(operation.Case(path_parameters=_path_values(operation, write.address), **body))
    found = [fault for case in cases for fault in faults(case, must_succeed=True)]
    assert not found, "\n\n".join(found)


def test_generated_calls_answer_as_documented(world, schema, faults):
    real = {"team": "checkout", "contract": "orders", "consumer": "finance-dashboard", "field": "total"}
    real |= {"document": widened(world.orders), "owner": world.owner.email}
    found = {}

    def explore(operation, path):
        @settings(max_examples=2 * EFFORT, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(*(operation.as_strategy(mode) for mode in GenerationMode)), st.integers(0, 4))
        def call(case, made_up):
            if made_up < 4:  # or hardly any call would get past finding what it names
                case.path_parameters = dict(path)
                if isinstance(case.body, dict):
                    case.body = {name: real.get(name, value) for name, value in case.body.items()}
            if isinstance(case.body, dict) and "url" in case.body:  # A made-up address could be someone's.
                case.body["url"] = world.database_url
            found.update({fault.partition("\n")[0]: fault for fault in faults(case)})

        call()

    for operation, path in operations(schema, world):
        if operation.body or operation.query or path:
            explore(operation, path)
    assert not found, "\n\n".join(found.values())


def spoiled(value, odd):
    """Each way to put one odd value into a good body."""
    yield from odd
    if isinstance(value, dict):
        yield from (value | {name: each} for name in value for each in spoiled(value[name], odd))
    elif isinstance(value, list) and value:
        yield from ([each] for each in spoiled(value[0], odd))


def odd_writes(w):
    for write in writes.everything(w):
        for body in spoiled(write.body, VALUES if write.is_json else TEXTS) if write.body else ():
            if isinstance(body, dict) or write.is_json:
                yield replace(write, body=body)


def odd_reads(w, schema):
    asked = "q page team contract major show from to login until field actor since days base new old action path"
    for route in (each for each in routes.everything() if "%(secret)s" not in each.template):
        address = route.address(w)
        operation = schema.find_operation_by_path("get", address)
        names = [each.name for each in operation.query] if operation else []
        for text in TEXTS:
            yield from (f"{address}?{urlencode({name: text})}" for name in names)
            if not address.startswith(routes.API):
                yield f"{address}?{urlencode(dict.fromkeys(asked.split(), text))}"
        for number in ("9" * 30, "0", "²") if "%(" in route.template else ():
            yield route.template % dict.fromkeys(route.blanks, number)


def test_one_odd_value_in_a_good_request_never_gives_a_500(world, schema):
    clients = {who: signed_in(getattr(world, who), raise_request_exception=False) for who in ("admin", "analyst")}
    requests = [*odd_writes(world), *(writes.Write("get", address) for address in odd_reads(world, schema))]
    found = {}
    for request in random.Random(1).sample(requests, min(len(requests), 200 * EFFORT**2)):
        with undone():
            answer = request.send(clients.get(request.by, clients["admin"]))
        if answer.status_code >= 500:
            found[f"{request!s:.40} {answer.exc_info[0]}"] = (
                f"{request!s:.200} {request.body!r:.300} {answer.exc_info[1]!r:.200}"
            )
    assert not found, "\n".join(found.values())


def test_a_time_of_endless_digits_is_refused(owner):
    event = {"eventTime": "9" * 400, "run": {"runId": "1"}, "job": {"namespace": "a", "name": "b"}}
    answer = writes.api("lineage", event).send(with_token(owner))
    assert (answer.status_code, "eventTime" in answer.json()["detail"]) == (400, True)
