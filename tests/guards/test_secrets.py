"""Once given or shown, a secret is in no page, answer, message, log line, audit event or stored row."""

import logging

import pytest
from django.contrib.sessions.models import Session

from governance import logs
from governance.models import Channel, Delivery, Notice
from governance.services.messaging import channels, deliveries
from tests.guards import routes, writes
from tests.guards.callers import signed_in, with_token
from tests.guards.database import rows, undone
from tests.guards.world import HOOKS, PAGERDUTY_KEY


@pytest.fixture
def log(caplog):
    """All that the product would log at its most talkative, as its own formatters write it."""
    caplog.set_level(logging.DEBUG, "governance")
    caplog.set_level(logging.DEBUG, "governance.requests")
    shapes = (logs.Text(), logs.JsonLines())
    return lambda: "\n".join(it.format(each) for each in caplog.get_records("setup") + caplog.records for it in shapes)


def whole(response):
    return f"{response.getvalue().decode()} {response.headers} {response.cookies}"


def stored():
    return f"{list(rows())} {[session.get_decoded() for session in Session.objects.all()]}"


def every_address(w):
    """One of each route, but for those that open by a secret; and every kind of channel, delivery and alarm."""
    usual = [route.address(w) for route in routes.everything() if "%(secret)s" not in route.template]
    for kind in Delivery.Kind.values:
        for pk in Delivery.objects.filter(kind=kind).values_list("pk", flat=True)[:2]:
            usual += [f"/deliveries/{pk}/{rest}" for rest in ("", "?as=slack", "email/")]
    usual += [f"/channels/{channel.pk}/preferences/" for channel in Channel.objects.all()]
    usual += [f"/inbox/{notice.pk}/" for notice in Notice.objects.filter(team=w.finance, kind="delivery_failed")[:3]]
    return [*usual, f"/admin/people/{w.owner.pk}/", "/teams/checkout/", "/api/v1/events/?page_size=1000"]


def test_no_secret_is_seen_again(log, world, slack, mail_server):
    seen, clients = {}, {who: signed_in(getattr(world, who)) for who in ("admin", "owner", "teammate", "analyst")}
    script = with_token(world.admin)
    secrets = world.secrets | {"token in use": script.defaults["HTTP_AUTHORIZATION"].split()[1]}
    secrets |= {"new password": writes.NEW_PASSWORD, "refused hook": "refused-hook-path"}

    for channel in channels.live().filter(team=world.finance):
        seen[f"a test of {channel}"] = whole(clients["analyst"].post(f"/channels/{channel.pk}/test/", follow=True))
    again = {kind: slack.url(path) for kind, path in HOOKS.items()} | {"pagerduty": PAGERDUTY_KEY}
    for kind, target in [*again.items(), ("slack", "ftp://127.0.0.1/refused-hook-path"), ("email", again["slack"])]:
        for address in ("/teams/finance/channels/new/", "/api/v1/channels/"):
            refusal = writes.Write("post", address, {"team": "finance", "kind": kind, "target": target})
            answer = refusal.send(clients["analyst"])
            assert answer.status_code == 400
            seen[f"{refusal} {target}"] = whole(answer)
    deliveries.deliver()
    for address in every_address(world):
        seen[address] = whole(script.get(address) if address.startswith(routes.API) else clients["admin"].get(address))
        if address.startswith(("/account/", "/inbox/", "/teams/")):
            seen[address] += whole(clients["analyst"].get(address)) + whole(clients["owner"].get(address))
    for route in routes.everything():
        if "%(secret)s" in route.template:  # its page may name its own address, and the log may not
            clients["admin"].get(route.address(world))
    for write in writes.everything(world):
        with undone():
            seen[str(write)] = whole(write.send(clients.get(write.by, clients["admin"])))

    seen |= {
        "the log": log(),
        "the database": stored(),
        "messages": str([post.body for post in slack.to(HOOKS["slack"])]),
    }
    assert "Cannot POST" in seen["the database"] or "answered 404" in seen["the database"]
    assert "/calendar/[redacted]/" in seen["the log"]
    assert [(name, place) for name, secret in secrets.items() for place, text in seen.items() if secret in text] == []
