from typing import Any

from rest_framework.request import Request
from rest_framework.serializers import Serializer


def valid(shape: type[Serializer], request: Request) -> dict[str, Any]:
    """The body as a service's arguments, or a 400. In a PATCH every field is optional."""
    body = shape(data=request.data, partial=request.method == "PATCH", context={"request": request})
    body.is_valid(raise_exception=True)
    return dict(body.validated_data)


def asked(shape: type[Serializer], request: Request) -> dict[str, Any]:
    """The query string as a service's arguments, or a 400."""
    query = shape(data=request.query_params)
    query.is_valid(raise_exception=True)
    return dict(query.validated_data)
