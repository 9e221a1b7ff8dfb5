from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("governance.api.urls", namespace="api")),
    path("", include("governance.web.urls")),
]

handler400 = "governance.web.errors.bad_request"
handler403 = "governance.web.errors.forbidden"
handler404 = "governance.web.errors.not_found"
handler500 = "governance.web.errors.server_error"
