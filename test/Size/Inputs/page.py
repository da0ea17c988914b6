import shutil
from pathlib import Path

import binaries as b
from playwright.sync_api import expect, sync_playwright

b.write("lib/<img src=x>.cubin", b.cubin("80.cubin", "sm_80")[0].read_bytes())
b.write("lib/new.cubin", b.cubin("90a.cubin", "sm_90a")[0].read_bytes())
total = b.report("lib", "-o", "out/")["total_bytes"]

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(Path("out/size.html").absolute().as_uri())
    kernels = page.locator("#kernels tbody tr")
    groups = page.locator("#groups tbody tr")
    expect(page.locator("#headline")).to_contain_text(f"({total:,} bytes) in 6 kernels")
    expect(page.locator("#files")).to_contain_text("<img src=x>.cubin")
    expect(kernels).to_have_count(6)

    groups.first.click()
    expect(kernels).to_have_count(4)
    kernels.first.click()
    expect(page.locator("#full-name")).to_have_text("ns::scale<40>")
    page.click("#all-groups")
    page.select_option("#arch", "sm_90a")
    expect(kernels).to_have_count(3)
    page.fill("#search", "FILL")
    expect(groups).to_have_count(1)
    expect(groups).to_contain_text("100.0%")
    expect(kernels).to_contain_text("new.cubin")
    page.select_option("#file", "<img src=x>.cubin")
    expect(page.locator("#selected")).to_have_text("0 of 6 kernels, 0 B")
    assert not errors, errors
