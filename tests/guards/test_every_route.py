"""Every page and API route is walked by those who may not use it, and the whole database is compared."""

from urllib.parse import urlencode

from django.test import Client

from governance.models import Scope
from governance.services.accounts import people
from tests.guards import routes, writes
from tests.guards.callers import signed_in, with_token
from tests.guards.database import snapshot, watched
from tests.support.cast import person

PUBLIC = {"/sign-in/", "/password/", "/first-visit/", "/healthz", "/readyz", "/metrics", "/api/v1/schema/"}
OPENED_BY_A_SECRET = ("/password/", "/invitation/", "/calendar/")
DISPOSABLE = {"storedroster"}  # deleted by whoever locks a contract, and worked out again


def outcomes(client, wanted):
    before = snapshot()
    for write in wanted:
        with watched(before) as effect:
            status = write.send(client).status_code
        yield write, status, effect


def changes(client, wanted):
    return [f"{write}: {sorted(effect.tables)}" for write, _, effect in outcomes(client, wanted) if effect.tables]


def trespasses(user, client, wanted):
    """What changed, other than the caller's own things on the routes that are for keeping them."""
    mine = ("user_id", str(user.pk))
    for write, _, effect in outcomes(client, wanted):
        theirs = {table for table, row in effect.lost if mine not in row and (table, row[0][1]) != ("user", mine[1])}
        if found := (theirs | effect.tables - set(write.own.split())) - DISPOSABLE:
            yield f"{user}, {write}: {sorted(found)}"


def test_every_route_that_writes_is_listed_with_a_request_that_works(world):
    listed = writes.everything(world)
    known = {(routes.pattern_of(write.address), write.method) for write in listed}
    admin, unlisted = signed_in(world.admin), []
    for route in routes.everything():
        address = route.address(world)
        methods = [each for each in route.api_writes or ["post"] if (routes.pattern_of(address), each) not in known]
        unlisted += [f"{each} {address}" for each in methods if getattr(admin, each)(address).status_code != 405]
    assert not unlisted, f"List these in writes.py, or mark a view that only shows @require_safe: {unlisted}"

    useless = []
    for who in sorted({write.by for write in listed} - {""}):
        for write, status, effect in outcomes(signed_in(getattr(world, who)), [it for it in listed if it.by == who]):
            if status >= 400 or bool(effect.tables) == write.idle:
                useless.append(f"{write}: {status}")
    assert not useless, "\n".join(useless)


def test_nobody_changes_what_another_team_owns(world):
    listed, outsider = writes.everything(world), world.outsider
    through_the_api = [write for write in listed if write.address.startswith(routes.API)]
    found = [*trespasses(outsider, signed_in(outsider), listed)]
    found += trespasses(outsider, with_token(outsider), through_the_api)
    for user, others in ((world.owner, ("analyst", "admin")), (world.analyst, ("owner", "teammate"))):
        found += trespasses(user, signed_in(user), [it for it in listed if it.by in others and not it.shared])
    assert not found, "\n".join(found)


def test_nothing_changes_without_a_live_session_and_the_forms_own_token(world):
    listed, leaver = writes.everything(world), person("gone", world.checkout, is_admin=True)
    left_behind = with_token(leaver)
    left_behind.force_login(leaver)
    people.deactivate(leaver, actor=world.admin)
    assert changes(Client(), listed) == []
    assert changes(left_behind, listed) == []
    assert changes(signed_in(world.admin, enforce_csrf_checks=True), listed) == []


def test_a_narrow_token_does_only_its_own_work_even_for_an_administrator(world):
    listed = writes.everything(world)
    pages = [write for write in listed if not write.address.startswith(routes.API)]
    assert changes(with_token(world.admin), pages) == []
    for scope in set(Scope.values) - {"write"}:
        allowed = {scope, "check"} if scope == "publish" else {scope}
        for write, status, effect in outcomes(with_token(world.admin, scope), [it for it in listed if it not in pages]):
            if write.scope in allowed:
                assert status < 400, f"{scope}, {write}"
            else:
                assert (status, effect.tables) == (403, set()), f"{scope}, {write}"


def test_reading_changes_nothing_and_needs_signing_in(world):
    admin, nobody, wanted = signed_in(world.admin), Client(), writes.everything(world)
    clients = {who: signed_in(getattr(world, who)) for who in {write.by for write in wanted} - {""}}
    before, unanswered, public = snapshot(), set(), set()
    for address in (route.address(world) for route in routes.everything()):
        asked = {"source": "warehouse"} if address.endswith(("usage/objects/", "usage/pulls/")) else {"q": "rd"}
        statuses = (each.get(address, asked).status_code for each in (admin, *clients.values()))
        if not any(status in (200, 302, 405) for status in statuses):
            unanswered.add(address)
        if nobody.get(address).status_code == 200 and not address.startswith(OPENED_BY_A_SECRET):
            public.add(address)
    for write in wanted:  # as a link that carries all that the form would have posted
        query = {name: value for name, value in write.body.items() if isinstance(value, str | int)}
        clients.get(write.by, nobody).get(f"{write.address}{'&' if '?' in write.address else '?'}{urlencode(query)}")

    assert snapshot() == before
    assert unanswered == {"/setup/unknown/"}
    assert public <= PUBLIC
