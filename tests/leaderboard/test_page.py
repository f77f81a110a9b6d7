"""The page in real Chromium, with the network off."""

import os
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import cli, cli_json, rewrite

from bench.programs import CHROMIUM
from pipbench.core.history import Benchmark, Checkpoint
from pipbench.harness.store.delivery import open_store
from pipbench.problems import get_problem

HOSTILE = "</script><img src=x onerror=alert(1)><a href='https://example.org'>x</a>"
FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def fill_store():
    """Scored predictions stand in for runs, since they can be given any time and hardware."""
    for problem in ("poisson", "helmholtz"):
        reference = get_problem(problem).labels("test").grid
        for name, error, k, latency, hardware in (
            ("good", 1e-6, 32, 0.02, "laptop"),
            ("good", 1e-4, 4, 0.02, "laptop"),
            ("fast", 1e-2, 32, 0.001, "laptop"),
            ("fast", 1e-2, 32, 0.0005, "server"),
        ):
            np.save("p.npy", reference * (1 + error))
            times = ("--fit-seconds", 3, "--latency-seconds", latency, "--hardware", hardware)
            cli("score", "p.npy", "-p", problem, "--name", name, "--k", k, *times)
    cli("run", "-m", "toys.py:Raises", "-p", "poisson", "--out", "out", code=1)
    cli("run", "-m", "toys.py:Toy", "-p", "helmholtz", "--out", "out")
    cli("add", "out")


@pytest.fixture
def page(stored, toys):
    if CHROMIUM is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH; set CHROMIUM")
    fill_store()
    np.save("p.npy", 2 * get_problem("poisson").labels("test").grid)
    times = ("--latency-seconds", 1, "--hardware", "laptop")
    cli_json("score", "p.npy", "-p", "poisson", "--name", "good", *times, "--out", "theirs")
    (theirs,) = Path("theirs").iterdir()
    rewrite(
        theirs,
        "record.json",
        lambda r: r.update(origin="submission", authors=HOSTILE, notes=HOSTILE),
    )
    cli("add", theirs)
    for commit, seconds, regressed in (("a" * 40, 1.0, []), ("b" * 40, 2.0, ["seconds"])):
        point = Benchmark(name="solve[a]", seconds=seconds, error=1e-3, regressed=regressed)
        open_store().log_history(Checkpoint(commit=commit, hardware="laptop", benchmarks=[point]))
    cli("leaderboard", "-o", "site", "--no-published")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page, troubles = browser.new_context(offline=True).new_page(), []
        page.on(
            "console",
            lambda message: troubles.append(message.text) if message.type == "error" else None,
        )
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: troubles.append(what))
        page.on("request", lambda r: troubles.append(r.url) if r.url.startswith("http") else None)
        page.goto(Path("site/index.html").resolve().as_uri())
        page.wait_for_selector("body[data-ready]")
        yield page
        browser.close()
    assert troubles == []


def column(page, selector):
    cells = page.locator(f"#problem-poisson table:visible tbody {selector}")
    return [cell.get_attribute("data-value") for cell in cells.all()]


def test_the_page(page, stored):
    theirs = f"good ({HOSTILE})"
    assert column(page, ".who") == ["good", "fast", theirs, "raises"]
    latest = {
        r.method: r
        for r in stored()
        if (r.problem, r.k, r.origin) == ("poisson", 32, "predictions")
    }
    means = [float(value) for value in column(page, "[data-key=mean]")[:2]]
    assert means == pytest.approx([latest[name].error.mean for name in ("good", "fast")])
    for state in ("failed", "not-applicable", "not-run"):
        assert page.locator(f"#overview td.{state}:visible").count()

    plots = page.locator(".plot:visible")
    assert plots.count() == page.locator(".plot:visible .plot-container").count() > 20
    assert page.locator("#problem-helmholtz .hm image").count() >= 6
    assert page.locator("#history .legendtext", has_text="regression").count() == 1

    latency = page.locator("#problem-poisson th:visible button", has_text="Latency")
    latency.click()
    assert column(page, ".who") == ["fast", "good", theirs, "raises"]
    latency.click()
    assert column(page, ".who") == [theirs, "good", "fast", "raises"]

    cost = page.locator("#problem-poisson .js-plotly-plot").first
    cost.evaluate("plot => Plotly.Fx.hover(plot, [{curveNumber: 3, pointNumber: 0}])")
    assert HOSTILE in page.locator(".hovertext").text_content()
    assert page.locator("main img, main a[href^=http], svg a").count() == 0

    page.select_option("#hardware", label="server")
    assert column(page, "[data-key=latency_seconds]") == ["", "0.0005", ""]
    page.select_option("#track", "few-shot")
    assert column(page, "[data-key=labels]") == ["4"]

    page.set_viewport_size({"width": 380, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 380")
