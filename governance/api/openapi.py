"""What the OpenAPI document says of every route: its scope, and the ways in which it can refuse."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent

from governance.api.access import scope_needed

PROBLEM = {
    "type": "object",
    "description": "A 400 also has a key for each field that is wrong, with its messages.",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string"},
        "reasons": {"type": "array", "items": {"type": "string"}, "description": "With a 409: all that is in the way."},
    },
}
ANY_CALL = {
    "400": "The input is wrong.",
    "401": "The token is missing, unknown, revoked or expired.",
    "403": "The token lacks the scope, or its owner may not do this.",
    "404": "There is no such thing, or no such page of the list.",
    "429": "Too many calls. Wait for `Retry-After` seconds.",
}
WRITES = {
    "409": "The present state does not allow it.",
    "413": "The body is too large.",
    "415": "The body is not of a type that this route reads.",
}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "governance.api.access.BearerToken"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation is None:
            return None
        scope = f"Token scope: `{scope_needed(self.view, self.method)}`."
        operation["description"] = f"{operation.get('description', '')}\n\n{scope}".strip()
        for status, description in (ANY_CALL if self.method == "GET" else ANY_CALL | WRITES).items():
            operation["responses"].setdefault(status, {"description": description, "content": self._problem()})
        return operation

    def _problem(self) -> dict[str, Any]:
        component = ResolvedComponent("Refusal", ResolvedComponent.SCHEMA, schema=PROBLEM, object="Refusal")
        self.registry.register_on_missing(component)
        return {"application/json": {"schema": component.ref}}
