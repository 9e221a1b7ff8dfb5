"""The OpenAPI document, which holds no data and needs no token, and the page for trying it."""

from django.urls import path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView

RENDERERS = [OpenApiJsonRenderer2, OpenApiJsonRenderer, OpenApiYamlRenderer]

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs")),
    path("schema/", SpectacularAPIView.as_view(renderer_classes=RENDERERS), name="schema"),
    path("docs/", TemplateView.as_view(template_name="api_docs.html"), name="docs"),
]
