import os
import shutil
import socket

import pytest
from hypothesis import settings as hypothesis_settings

from tests.sources.server import serving
from tests.support import ARCHIVE, SHARED

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis_settings.load_profile("seeded")

# Test processes run side by side, and tiny models gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """No test sees the developer's settings or data, and none waits for a server that it has made refuse."""
    for name in list(os.environ):
        if name.startswith(("ODPIPE_", "CELERY_")) or name == "CENSUS_API_KEY":
            monkeypatch.delenv(name)
    monkeypatch.setenv("ODPIPE_DATA", str(tmp_path / "data"))
    for name in ("ODPIPE_REQUEST_INTERVAL", "ODPIPE_RETRY_WAIT"):
        monkeypatch.setenv(name, "0")


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *args, **kwargs):
        if host not in (None, "localhost", "::1") and not str(host).startswith("127."):
            raise socket.gaierror(socket.EAI_NONAME, f"tests may not contact {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)


@pytest.fixture
def server(tmp_path):
    """A mirror on loopback, which serves `server.folder` and can be scripted to misbehave."""
    with serving(tmp_path / "mirror") as server:
        yield server


@pytest.fixture(scope="session")
def samples():
    if not (SHARED / "samples").is_dir():
        pytest.skip("needs the real sample files in ../shared/samples")
    return SHARED / "samples"


@pytest.fixture(scope="session")
def real_mirror():
    if not (SHARED / "mirror" / ARCHIVE).is_file():
        pytest.skip("needs the published archive in ../shared/mirror")
    return SHARED / "mirror"


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium, which can resolve no host but this one."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.fail("The browser tests need Chromium on PATH; `.ci/run` installs it.", pytrace=False)
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[loopback_only, "--disable-gpu"])


@pytest.fixture
def page(browser):
    """A Playwright page with no cookies or storage, and limits that suit a busy machine."""
    from playwright.sync_api import expect

    expect.set_options(timeout=90_000)
    with browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
        context.set_default_timeout(90_000)
        yield context.new_page()
