"""The explorer, the gallery and the report in a real browser, on a laptop's screen and on a phone's."""

import base64
import gzip
import json
import re
import shutil
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest

import overparam as op
from overparam.cli.app import main
from overparam.report.explorer.page import page as explorer_page
from overparam.report.explorer.page import write_explorer
from overparam.report.explorer.server import Server
from overparam.report.explorer.values import STOPS, Key, block

FEW = STOPS | {"samples": [64], "features": [16, 32], "activation": ["relu"], "ridge": [0, 0.0001, 0.1]}
SCREENS = pytest.mark.parametrize("screen", [(1280, 720), (390, 700)], ids=["laptop", "phone"])
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens an address. The page must raise no error, ask nothing of any other place, and fit the screen's width."""
    faults, pages = [], []

    def opened(address, screen=(1280, 720)):
        page = browser.new_page(viewport=dict(zip(("width", "height"), screen, strict=True)), has_touch=True)
        page.on("pageerror", faults.append)
        page.on(
            "console",
            lambda message: (
                message.type == "error" and "favicon" not in str(message.location) and faults.append(message.text)
            ),
        )
        own = (address.partition("#")[0], "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(address)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    write_explorer(path := tmp_path_factory.mktemp("pages") / "explorer.html", FEW)
    return path.as_uri()


@pytest.fixture(scope="module")
def served():
    with Server(0, FEW) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.address
        server.shutdown()


def assert_shows(page, activation="relu", noise=0.1, **sizes):
    """The reading under the charts, and the whole curve of the test error, are the theory's."""
    problem, sizes = (op.RandomFeatures(activation), op.Teacher(noise=noise)), {"samples": 64, "features": 32} | sizes
    test = op.theory(*problem, **sizes, finite=True).test.item()
    page.locator("#reading", has_text=f"At width {sizes['width']} the test error is {test:.3g}:").wait_for(
        timeout=10_000
    )
    drawn = page.evaluate("Chart.getChart('errors').data.datasets.find(one => one.label === 'test error').data")
    exact = op.theory(*problem, **sizes | {"width": [point["x"] for point in drawn]}, finite=True).test
    # Far above the top of the axis a line is cut short.
    np.testing.assert_allclose(np.minimum([point["y"] for point in drawn], 20), exact.clip(max=20), rtol=5e-3)


def drag_to_end(page, name):
    page.locator(f"#{name}").scroll_into_view_if_needed()
    box = page.locator(f"#{name}").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()


@SCREENS
def test_the_written_explorer_follows_the_mouse_the_keyboard_and_its_address(visit, written, screen):
    page = visit(written, screen)
    assert_shows(page, width=128, ridge=1e-4)
    if screen[0] > screen[1]:  # on a laptop, nothing needs a scroll
        assert page.evaluate("document.querySelector('#reading').getBoundingClientRect().bottom <= innerHeight")
    drag_to_end(page, "ridge")
    assert_shows(page, width=128, ridge=0.1)
    page.dblclick("#errors")
    page.focus("#features")
    for key in ("q", "ArrowLeft"):
        page.keyboard.press(key)
    assert_shows(page, width=128, ridge=0.1, features=16)
    assert "features=16" in page.url
    assert_shows(visit(page.url, screen), width=128, ridge=0.1, features=16)


def test_a_setting_that_the_address_gets_wrong_takes_its_usual_value(visit, written):
    assert_shows(visit(f"{written}#ridge=7&noise=1&ratio=<b>"), width=128, ridge=1e-4, noise=1)


@SCREENS
def test_the_served_explorer_simulates_for_each_viewer_alone(visit, served, screen):
    one, other = visit(f"{served}#ridge=0.1&ratio=4", screen), visit(served, screen)
    assert_shows(one, width=256, ridge=0.1)
    one.tap("#measure")
    one.wait_for_function("() => Chart.getChart('spectrum').data.datasets.some(one => one.label === 'simulated')")
    points = one.evaluate("Chart.getChart('errors').data.datasets[2].data")  # of the test error
    exact = op.theory(
        op.RandomFeatures(),
        op.Teacher(),
        samples=64,
        features=32,
        width=[point["x"] for point in points],
        ridge=0.1,
        finite=True,
    )
    np.testing.assert_allclose([point["y"] for point in points], exact.test, rtol=0.025 + 4 * 0.03 / 3)
    assert_shows(other, width=128, ridge=1e-4)
    assert other.evaluate("Chart.getChart('spectrum').data.datasets.length") == 1


@pytest.mark.parametrize(
    ("path", "host", "code"),
    [
        ("block?key=relu-1000000-32", None, 400),
        ("measure?key=relu-64-32&ratio=1e9&ridge=0&noise=0", None, 400),
        ("values.py", None, 404),
        ("", "elsewhere.example", 403),
    ],
)
def test_the_server_takes_only_the_pages_own_requests(served, path, host, code):
    request = urllib.request.Request(served + path, headers={"Host": host} if host else {})
    with pytest.raises(urllib.error.HTTPError, match=str(code)):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


def test_the_command_uses_its_port_or_says_that_it_is_taken(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SystemExit):
            main(["explore", "--no-browser", "--port", str(port)])
    assert f"--port {port} cannot be used" in capsys.readouterr().err
    command = [sys.executable, "-m", "overparam", "explore", "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://127.0.0.1:{port}/" in server.stdout.readline()
            socket.create_connection(("127.0.0.1", port)).close()
        finally:
            server.terminate()


def test_the_manuals_explorer_is_what_the_command_would_write():
    """If this fails, run `overparam explore --out docs/explorer.html`."""
    text = (Path(__file__).parent.parent / "docs" / "explorer.html").read_text("utf-8")
    blocks = json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])["blocks"]
    assert text == explorer_page(STOPS, blocks)
    assert len(text) < 10e6
    stored = json.loads(gzip.decompress(base64.b64decode(blocks["tanh-64-32"])))
    fresh = block(Key("tanh", 64, 32), STOPS, with_measurement=True)
    for kind in ("theory", "measured"):
        np.testing.assert_allclose(stored[kind][2][2]["test"], fresh[kind][2][2]["test"], rtol=0.011)  # a last digit


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    for name in ("mei-snr", "mei-optimal-ridge"):
        main(["reproduce", name, "--out", str(folder)])
    return folder


@SCREENS
def test_the_gallery_opens_with_its_failures_and_links_every_file(visit, figures, screen):
    page = visit((figures / "index.html").as_uri(), screen)
    summary = page.inner_text("#summary")
    assert "claims: 6. Holds: 5. Does not hold: 1." in summary
    assert "ψ₂ = 3" in summary
    assert page.evaluate("[...document.images].map(one => one.naturalWidth > 0)") == [True, True]
    links = set(page.evaluate("[...document.links].map(one => one.getAttribute('href'))"))
    assert {link for link in links if link[0] != "#"} == {
        path.name for path in figures.iterdir() if path.suffix in (".png", ".pdf", ".csv")
    }


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    op.write_report(op.diagnose(op.Linear(), op.Data.example("diabetes"), by="sex", actions=False), path)
    return path


@SCREENS
def test_the_report_opens_with_its_verdict(visit, report, screen):
    page = visit(report.as_uri(), screen)
    assert page.locator(".box").first.bounding_box()["y"] < screen[1] / 2
    assert "bias" in page.locator(".box").first.inner_text().lower()
    assert page.evaluate("document.images.length && [...document.images].every(one => one.naturalWidth > 0)")
