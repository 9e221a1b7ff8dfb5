"""Small query logs, and ways to send them."""

import csv
import io

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import Sum
from django.utils import timezone

from governance.models import DailyRead
from governance.services.ingest import uploads
from governance.services.usage.coverage import coverage_of

QUERY = "SELECT user_id FROM orders WHERE note = 'private words'"


def log(times, user="finance_ro", query=QUERY):
    text = io.StringIO()
    csv.writer(text).writerows([("time", "user", "query"), *((at.isoformat(), user, query) for at in times)])
    return text.getvalue().encode()


def files(*contents):
    return [SimpleUploadedFile(f"log-{number}.csv", content) for number, content in enumerate(contents)]


def upload(actor, *contents, source="warehouse", **options):
    sent = uploads.submit(actor=actor, source=source, files=files(*contents), **options)
    uploads.process(timezone.now())
    sent.refresh_from_db()
    return sent


def reads(field="orders.user_id"):
    return DailyRead.objects.filter(use__field=field).aggregate(total=Sum("count"))["total"] or 0


def spans(contract):
    return coverage_of([contract.pk])[contract.pk].spans
