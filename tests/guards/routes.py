"""Every route of the URLconf, with an address at which it finds something."""

import re
from dataclasses import dataclass

from django.urls import get_resolver, resolve
from django.utils.regex_helper import normalize

API = "/api/v1/"
BLANK = r"%\((\w+)\)s"


@dataclass(frozen=True)
class Route:
    template: str  # such as /teams/%(slug)s/
    view: object

    @property
    def blanks(self):
        return re.findall(BLANK, self.template)

    @property
    def api_writes(self):
        """The methods other than reading that an API view has."""
        has = getattr(self.view, "actions", None) or dir(getattr(self.view, "cls", None))
        return {"post", "put", "patch", "delete"}.intersection(has)

    def address(self, w):
        """Each blank is filled by its name or, failing that, by the word before it. An unknown one is a KeyError."""
        known = _blanks(w)

        def fill(blank):
            before, name = self.template[: blank.start()].split("/"), blank[1]
            return str(known.get(name) or known.get("/".join(before[-3:-1])) or known[before[-2]])

        return re.sub(BLANK, fill, self.template)


def everything(patterns=None, prefix="/"):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        [(template, _), *_] = normalize(each.pattern.regex.pattern)
        if hasattr(each, "url_patterns"):
            yield from everything(each.url_patterns, prefix + template)
        else:
            yield Route(prefix + template, each.callback)


def pattern_of(address):
    return resolve(address.partition("?")[0]).route


def _blanks(w):
    rows = {
        "proposals": w.widen,
        "comments": w.objection,
        "deprecations": w.rename,
        "replies": w.more_time,
        "subscriptions": w.subscription,
        "ignored": w.ignored,
        "ignored-logins": w.ignored,
        "handovers": w.handover,
        "runs": w.run,
        "incidents": w.incident,
        "sources": w.source,
        "connections": w.connection,
        "batch_id": w.batch,
        "database-names": w.database_name,
        "uploads": w.upload,
        "people": w.teammate,
        "members": w.teammate,
        "tokens": w.token,
        "invitations": w.invitation,
        "channels": w.channel,
        "deliveries": w.failed,
        "inbox": w.notice,
        "contracts/import": w.contract_import,
        "consumers/import": w.consumer_import,
    }
    words = {"contracts": "orders", "consumers": "finance-dashboard", "teams": "finance", "setup": "unknown"}
    words |= {"number": "1.0.0", "earlier": "1.0.0", "written": "orders.user_id", "format": "sql", "which": "final"}
    words |= {"section": "reviews"}
    words |= {"batch": w.batch.key, "server": 2}
    words["doubt"] = "unknown"
    return {name: row.pk for name, row in rows.items()} | words | w.links
