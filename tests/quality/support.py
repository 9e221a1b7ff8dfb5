import itertools

from governance.models import Incident
from governance.services import documents
from governance.services.publishing import from_ci
from governance.services.quality import runs, service_levels
from tests.support.orders import ORDERS, register

FRESH = "{property: latency, value: under 30 minutes on 95% of days}"
DAILY = "{property: latency, value: 25 hours, customProperties: [{property: objective, value: 90}]}"
_ids = itertools.count(1)


def promising(*levels, text=ORDERS, version="1.0.0"):
    promises = "slaProperties:\n" + "".join(f"  - {level}\n" for level in levels) if levels else ""
    return text.replace("1.0.0", version) + promises


def promise(owner, *levels, **options):
    return register(owner, promising(*levels, **options), managed_in="git")


def publish(contract, *levels, **options):
    from_ci.publish(contract, actor=contract.owner, document=documents.read(promising(*levels, **options)))


def report(contract, **said):
    said = {"rows": 1000, "run_id": f"run-{next(_ids)}"} | said
    return runs.record(contract, runs.Report(**said), actor=contract.owner).run


def states():
    return list(Incident.objects.order_by("id").values_list("kind", "state"))


def standing(contract):
    [only] = service_levels.states(contract.tracks.get())
    return only


def outcomes(contract, days):
    return [each.outcome for each in standing(contract).attainment.days[-days:]]


def bad_rows(field, rows=5):
    violation = {"field": field, "rule": "minimum", "rows": rows, "message": f"{field} is below 0"}
    return {"quarantined": rows, "violations": [violation]}
