"""The inbox. Reading a notice counts as being told, so only a POST marks it: a link that is prefetched must not."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from governance.notices import overtaken
from governance.notices.message import Message
from governance.services.messaging import inbox
from governance.web.shortcuts import Request, done, page, paged


@require_safe
def index(request: Request) -> HttpResponse:
    unread_only = request.GET.get("show") == "unread"
    notices = (inbox.unread if unread_only else inbox.notices)(request.user).select_related("team", "consumer")
    return page(request, "inbox/index.html", {"page": paged(request, notices), "unread_only": unread_only})


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    notice = get_object_or_404(inbox.notices(request.user), pk=pk)
    deliveries = notice.deliveries.select_related("channel").order_by("id")
    context = {"notice": notice, "message": Message.from_json(notice.message), "deliveries": deliveries}
    return page(request, "inbox/detail.html", {**context, "overtaken": overtaken.reason(notice)})


@require_POST
def read(request: Request, pk: int) -> HttpResponse:
    notice = get_object_or_404(inbox.notices(request.user), pk=pk)
    inbox.mark_read(notice, actor=request.user)
    return done(request, "", notice)


@require_POST
def clear(request: Request) -> HttpResponse:
    inbox.clear(actor=request.user)
    return done(request, "Nothing is marked as unread now.", "inbox")


urlpatterns = [
    path("inbox/", index, name="inbox"),
    path("inbox/clear/", clear, name="inbox-clear"),
    path("inbox/<int:pk>/", detail, name="notice"),
    path("inbox/<int:pk>/read/", read, name="notice-read"),
]
