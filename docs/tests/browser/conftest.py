"""A Chromium, and the site that `nox -s browser` has just built, served on loopback."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--disable-gpu", "--no-first-run"]


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def html():
    folder = Path(__file__).parents[2] / "_build" / "html"
    assert (folder / "index.html").exists(), "the site is not built; run nox -s browser"
    return folder


@pytest.fixture(scope="session")
def site(html):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=html)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "no chromium on PATH; install it, or name a browser in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, site):
    """Open a page. The test fails if it logs an error or asks for anything outside the site."""
    contexts, faults = [], []

    def block(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    def visit(address, width=1280, **options):
        context = browser.new_context(viewport={"width": width, "height": 800}, reduced_motion="reduce", **options)
        contexts.append(context)
        context.set_default_timeout(10_000)
        context.route(lambda url: not url.startswith((site, "file:")), block)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.faults = faults
        page.goto(address if address.startswith("file:") else site + address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
