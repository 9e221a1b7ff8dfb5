"""Saying what else a contract's database is called, from its Usage tab."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from governance.models import Contract, DatabaseName
from governance.services.usage import database_names
from governance.web.shortcuts import Request, done


@require_POST
def add(request: Request, slug: str) -> HttpResponse:
    contract = get_object_or_404(Contract, slug=slug)
    name = database_names.add(contract, name=request.POST.get("name", ""), actor=request.user)
    message = f"Logs of {name} can now cover {contract}. Send any earlier ones again."
    return done(request, message, reverse("contract-usage", args=[slug]))


@require_POST
def remove(request: Request, pk: int) -> HttpResponse:
    name = get_object_or_404(DatabaseName.objects.select_related("contract"), pk=pk)
    database_names.remove(name, actor=request.user)
    message = f"Removed {name}. The coverage of {name.contract} starts again: send its own logs again to restore it."
    return done(request, message, reverse("contract-usage", args=[name.contract.slug]))


urlpatterns = [
    path("contracts/<slug:slug>/database-names/", add, name="add-database-name"),
    path("database-names/<int:pk>/remove/", remove, name="remove-database-name"),
]
