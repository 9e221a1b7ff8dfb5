"""The OpenAPI document, which holds no data and needs no token, and the page for trying it."""

from functools import cache
from typing import Any

from django.urls import path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView


@cache
def _document() -> dict[str, Any]:
    """Built once: it is slow to build, and anyone may ask for it."""
    return SchemaGenerator().get_schema(public=True)


class Document(APIView):
    schema = None
    authentication_classes = ()
    permission_classes = ()
    renderer_classes = (OpenApiJsonRenderer2, OpenApiJsonRenderer, OpenApiYamlRenderer)

    def get(self, request: Request) -> Response:
        return Response(_document())


urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs", http_method_names=["get", "head"])),
    path("schema/", Document.as_view(), name="schema"),
    path("docs/", TemplateView.as_view(template_name="api_docs.html"), name="docs"),
]
