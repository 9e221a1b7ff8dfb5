"""What each of the registry's routes needs before it is forwarded."""

import re

from governance.api.gateway.calls import READS, Call, Failure
from governance.engine.usage.topics import Subject
from governance.models import Scope, Token
from governance.services.errors import Forbidden, Refused
from governance.services.permissions import require_admin
from governance.services.streams import gateway

_SETTINGS = ("config", "mode", "exporters", "contexts")
_HOLDS_A_SCHEMA = re.compile(rb'schema"\s*:|\\u00[4-7]', re.I)  # the second is an escaped letter, which could spell it


class Incompatible(Refused):
    """The refusal of a dry run, which the registry's API gives as an ordinary answer."""


def admit(call: Call, token: Token) -> None:
    """Returns if the call may be forwarded."""
    if call.method in READS:
        return
    for path in call.paths:
        context, steps = _without_context(path)
        if not _admit_known(call, token, context, steps) and path is call.path:
            _admit_unknown(call, token)


def _without_context(path: list[str]) -> tuple[str, list[str]]:
    context = ""
    while len(path) > 2 and path[0].lower() == "contexts":
        context, path = path[1].strip(":").removeprefix("."), path[2:]
    return context, path


def _admit_known(call: Call, token: Token, context: str, steps: list[str]) -> bool:
    def subject(at: int) -> Subject:
        return Subject.parse(steps[at], context)

    is_deletion = call.method == "DELETE"
    match [step.lower() for step in steps]:
        case ["subjects", _] | ["subjects", _, "versions"] | ["subjects", _, "versions", _] if is_deletion:
            _require(token, Scope.WRITE)
            gateway.admit_deletion(subject(1))
        case ["subjects", _] if call.method == "POST":
            pass  # it only looks a schema up
        case ["subjects", _, "versions"]:
            _require(token, Scope.SCHEMAS)
            gateway.admit_schema(subject(1), call.json, normalize=call.normalizes, actor=token.user)
        case ["subjects", _, "versions", _, "tags"]:
            _require(token, Scope.SCHEMAS)
            gateway.admit_copy(subject(1), steps[3], actor=token.user)
        case ["compatibility", "subjects", _, "versions"] | ["compatibility", "subjects", _, "versions", _]:
            _dry_run(call, subject(2))
        case [first, *rest] if first in _SETTINGS and "subjects" not in rest[1:]:
            _require_admin(token)
            if first == "config" and rest and call.body and call.json.get("alias"):
                gateway.admit_alias(subject(1))
        case [first, *_] if first.startswith("associations"):
            _require_admin(token)
            _associations(call, token, context)
        case _:
            return False
    return True


def _dry_run(call: Call, subject: Subject) -> None:
    try:
        gateway.admit_schema(subject, call.json, normalize=call.normalizes, actor=None)
    except Refused as refusal:
        raise Incompatible(refusal.message, refusal.reasons) from None


def _associations(call: Call, token: Token, context: str) -> None:
    """An association ties a topic to a subject. Making one can register a schema, and ending one can delete it."""
    if call.method == "DELETE":
        if "cascadelifecycle=true" in call.query.lower():
            raise Failure(409, "The gateway cannot tell which subjects this would delete. Delete them one by one.")
        return
    listed = call.json.get("associations")
    if not isinstance(listed, list):
        _admit_unknown(call, token)
        return
    for each in listed:
        if isinstance(each, dict) and isinstance(each.get("schema"), dict):
            usual = f"{call.json.get('resourceName')}-{each.get('associationType') or 'value'}"
            subject = Subject.parse(str(each.get("subject") or usual), context)
            gateway.admit_schema(subject, each["schema"], normalize=False, actor=token.user)


def _admit_unknown(call: Call, token: Token) -> None:
    """Such as the keys for encrypted fields. It goes on only if it shows no sign of changing a schema."""
    _require(token, Scope.WRITE if call.method == "DELETE" else Scope.SCHEMAS)
    words = {step.lower() for path in call.paths for step in path}
    if not words.isdisjoint(_SETTINGS):
        _require_admin(token)
    if "subjects" in words or _HOLDS_A_SCHEMA.search(call.body):
        raise Failure(404, "The gateway does not know this route, which might change a schema. It was not forwarded.")


def _require(token: Token, scope: str) -> None:
    if not token.allows(scope):
        raise Forbidden(f'This needs a token with the "{scope}" scope.')


def _require_admin(token: Token) -> None:
    _require(token, Scope.WRITE)
    require_admin(token.user)
