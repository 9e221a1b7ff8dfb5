"""A real Chromium on a live server. Any console error, such as a breach of the security policy, fails the test."""

import os

import pytest
from django.conf import settings
from django.test import Client

from tests.support.programs import require_program

DESKTOP = {"width": 1360, "height": 900}
PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def chromium():
    """For one module only: Playwright keeps an event loop running in this thread, which other tests must not see."""
    from playwright.sync_api import sync_playwright

    program = require_program("chromium", "chromium-browser", "google-chrome")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium, live_server, transactional_db):
    """`page.goto("/teams/")` opens the live server. A form that is refused with a 400 or 409 is no console error."""
    context = chromium.new_context(base_url=live_server.url, viewport=DESKTOP)
    context.set_default_timeout(20_000)
    page = context.new_page()
    errors, refused = [], set()
    page.on("response", lambda answer: _is_refused_page(answer) and refused.add(answer.url))
    page.on("console", lambda line: line.type == "error" and errors.append((line.text, line.location["url"])))
    page.on("pageerror", lambda error: errors.append((str(error), "")))
    yield page
    context.close()
    assert [(text, url) for text, url in errors if not (url in refused and text.startswith("Failed to load"))] == []


def _is_refused_page(answer):
    return answer.request.is_navigation_request() and answer.status in (400, 403, 409, 410, 429)


@pytest.fixture
def sign_in(page, live_server):
    """`sign_in(owner)` makes the page that person's, without the form."""

    def as_person(user):
        client = Client()
        client.force_login(user)
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        return page

    return as_person


def assert_accessible(page, *only):
    """No serious or critical axe violation on the page as it stands. Name rules to check only those."""
    from axe_playwright_python.sync_playwright import Axe

    if not page.evaluate("() => 'axe' in window"):
        page.evaluate(Axe().axe_script)
    # Carrying the passes out of the browser as well takes longer than the check.
    options = {"resultTypes": ["violations"], **({"runOnly": list(only)} if only else {})}
    violations = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    described = [(found["id"], [node["html"][:200] for node in found["nodes"][:3]]) for found in serious]
    assert not described, f"{page.url}: {described}"


def assert_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    width = page.evaluate("() => document.documentElement.scrollWidth")
    page.set_viewport_size(DESKTOP)
    assert width <= PHONE["width"], f"{page.url} is {width} pixels wide on a phone"
