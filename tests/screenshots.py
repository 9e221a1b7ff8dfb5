"""`python -m tests.screenshots` takes the manual's pictures from a fresh demo. It needs pngquant and the font Inter."""

import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.demo import Demo
from tests.support.programs import require_program
from tests.support.server import ROOT

WIDTH = 1280


def deprecations(page):
    page.goto("/deprecations/")
    return page.locator(".card")


def deprecation(page):
    page.goto("/deprecations/")
    page.get_by_role("link", name="orders.user_id").click()
    return page.locator(".card:has(table)").first


def discovery(page):
    page.goto("/discovery/?source=helpdesk")
    return page.locator("form.card")


def editor(page):
    page.goto("/contracts/payments/edit/")
    page.get_by_role("button", name="Rename payments.outcome").click()
    page.get_by_label("New name").fill("result")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Breaking")
    return page.locator("#verdict")


def proposal(page):
    page.goto("/proposals/")
    page.get_by_role("link", name="Remove agent_note").click()
    return page.locator(".card:has(.consumer-map)")


def migration(page):
    page.goto("/")
    page.get_by_role("button", name="Be the consumer").click()
    page.wait_for_url("**/consumers/**")
    page.reload()  # without the greeting
    return page.locator(".card:has(.answers)")


def escalation(page):
    """Take it last, since it moves the clock."""
    page.goto("/")
    page.get_by_role("button", name="Move the clock").click()
    return page.locator(".card:has(iframe)")


def take(page, scene, folder):
    """A scene returns the element with which its picture ends."""
    page.set_viewport_size({"width": WIDTH, "height": 1200})
    last = scene(page)
    page.wait_for_load_state("networkidle")
    page.mouse.move(0, 0)
    page.evaluate("() => { document.querySelector('.demo-bar').remove(); scrollTo(0, 0); }")
    box = last.bounding_box()
    path = folder / f"{scene.__name__}.png"
    page.screenshot(path=path, clip={"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 18})
    subprocess.run([require_program("pngquant"), "--force", "--nofs", "--strip", "--output", path, path], check=True)
    print(f"{path}: {path.stat().st_size // 1000} kB")


def main(folder):
    folder.mkdir(exist_ok=True)
    program = require_program("chromium", "chromium-browser", "google-chrome")
    with tempfile.TemporaryDirectory() as home, Demo(Path(home), "--demo") as demo, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-lcd-text"])
        page = browser.new_page(base_url=demo.url, device_scale_factor=1.5)
        page.set_default_timeout(120_000)
        page.goto(demo.link)
        for scene in (
            deprecations,
            deprecation,
            discovery,
            editor,
            proposal,
            migration,
            escalation,
        ):
            take(page, scene, folder)
        browser.close()


if __name__ == "__main__":
    main(ROOT / "docs/images")
