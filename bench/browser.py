"""Opens a local page in the system's Chromium, headless, for benchmarks and tests."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import BenchError
from playwright.sync_api import Page, sync_playwright

LOCAL = ("file:", "blob:")
PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def opened(path: Path | None = None, width: int = 1440, height: int = 1000) -> Iterator[Page]:
    """Fails at the end if a script failed, or if a page asked for anything but a local file."""
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        raise BenchError("Chromium is not installed; run scripts/setup")
    faults: list[str] = []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        page = chromium.new_page(viewport={"width": width, "height": height}, offline=True)
        page.on("pageerror", lambda error: faults.append(f"{error.stack}"))
        page.on("console", lambda message: faults.append(message.text))
        page.on(
            "request",
            lambda request: None if request.url.startswith(LOCAL) else faults.append(request.url),
        )
        page.set_default_timeout(20_000)
        if path:
            page.goto(path.resolve().as_uri())
        try:
            yield page
        finally:
            chromium.close()
            if faults:
                raise BenchError("the page misbehaved:\n" + "\n".join(faults))
