"""No list fetches its rows' relatives one by one."""

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator

from governance.models import CachedAssessment
from governance.services.deprecations import assessment_cache, assessments
from tests.scale.crowd import Crowd
from tests.support.api import api_client

PAGES = (
    *("/", "/activity/", "/inbox/", "/deliveries/", "/search/?q=orders", "/search/?q=job", "/search/?q=stranger"),
    *("/contracts/", "/contracts/?q=note", "/contracts/orders/", "/contracts/orders/fields/orders.user_id/"),
    *(f"/contracts/orders/{tab}/" for tab in ("consumers", "versions", "usage", "health", "activity")),
    *("/deprecations/", "/deprecations/?at_risk=1&mine=1", "/deprecations/{deprecations}/"),
    *(
        "/usage/?q=job",
        "/usage/?q=job&mine=1&status=remaining",
        "/usage/export.csv",
        "/deprecations/{deprecations}/usage.csv",
    ),
    *("/proposals/", "/proposals/{proposals}/", "/incidents/", "/incidents/{incidents}/"),
    *("/consumers/", "/consumers/hub/", "/readers/", "/readers/?show=ignored", "/sources/", "/sources/{sources}/"),
    *("/connections/", "/discovery/"),
    *("/teams/", "/teams/checkout/", "/scorecard/", "/scorecard/?team=checkout", "/admin/people/", "/account/tokens/"),
)
FROM_CACHE = ("/", "/usage/?q=job", "/deprecations/?at_risk=1&mine=1", "/api/v1/usage/")
# Not rows, or only scans of real logs add to them.
NOT_GROWN = ("/rules/", "/servers/", "/unlisted-columns/", "/downstream/", "/queries/")


def api_lists(ids):
    """Every route that the OpenAPI document says is paged."""
    for route, methods in SchemaGenerator().get_schema(public=True)["paths"].items():
        if "Paginated" in str(methods.get("get")) and not route.endswith(NOT_GROWN):
            key = ids.get(route.split("/")[3])
            yield route.format(id=key, slug=key) + ("?q=orders" if "search" in route else "")


def visit(client, address):
    """The number of queries, and the length of the answer."""
    with CaptureQueriesContext(connection) as queries:
        answer = client.get(address)
    assert answer.status_code == 200, address
    return len(queries), len(answer.content)


def test_every_list_makes_as_many_queries_for_a_hundred_rows_as_for_ten(client, clock, owner):
    owner.is_admin = True
    owner.save()
    crowd, script = Crowd(owner), api_client(owner)
    client.force_login(owner)
    ids = {"contracts": "orders", "consumers": "hub", "sources": crowd.source.pk, "incidents": crowd.incident.pk}
    ids |= {"deprecations": crowd.deprecation.pk, "proposals": crowd.proposal.pk}
    visitors = {page.format(**ids): client for page in PAGES} | dict.fromkeys(api_lists(ids), script)
    visit(script, "/api/v1/me/")  # a token's first use is recorded
    visit(client, "/")  # and a process's first page checks the secret key

    def visit_all(size):
        crowd.grow_to(size)
        CachedAssessment.objects.all().delete()
        seen = {address: visit(each, address) for address, each in visitors.items()}
        assessment_cache.keep(assessments.assess_all(assessments.deprecations()), timezone.now())
        return seen | {f"{address} after a sweep": visit(visitors[address], address) for address in FROM_CACHE}

    few, many = visit_all(10), visit_all(100)
    assert {each: (few[each][0], many[each][0]) for each in few if few[each][0] != many[each][0]} == {}
    assert [each for each in few if many[each][1] <= few[each][1]] == [], "These did not grow, so prove nothing."
