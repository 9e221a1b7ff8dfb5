import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "governance.settings")
application = get_wsgi_application()

# Import every view, and take all that is loaded out of the collector's sight: a full pass over it stalls a request.
get_resolver().url_patterns  # noqa: B018
gc.freeze()
gc.set_threshold(5_000)  # a page makes thousands of objects, and at the usual 700 each is walked several times
