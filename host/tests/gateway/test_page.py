import http.client
import threading

import pytest
from gateway.desk import MARKUP, START_S, plan_of

from motefield.errors import InputError, RunError
from motefield.gateway.overview import Gap, gaps, overview
from motefield.gateway.server import LiveServer


@pytest.fixture
def served(desks):
    desk = desks(plan_of({"name": MARKUP, "nodes": [{"id": 1, "name": MARKUP}]}))
    with LiveServer(desk.path, desk.plan, "127.0.0.1:0") as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield desk, server
        server.shutdown()


def test_a_new_reading_appears_without_a_reload_and_names_stay_text(served, program):
    desk, server = served
    desk.reading(1, 5, (2150, 6000))
    desk.poll()
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program("chromium", "chromium")).new_page()
        page.set_default_timeout(180_000)
        faults, loads = [], []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.on("load", loads.append)
        page.goto(server.url)
        plot = "document.querySelectorAll('.plot')[1]"
        page.evaluate(f"void Plotly.relayout({plot}, {{}}), {plot}.kept = true")
        assert "21.50" in page.inner_text("section:has-text('Latest values')")

        desk.now_s = 900
        desk.reading(1, 905, (2377, 6000))
        desk.poll()
        page.wait_for_selector("td:text-is('23.77')")
        assert page.evaluate(f"[{plot}.data[0].y, {plot}.kept]") == [[21.5, 23.77], True]
        assert page.inner_text("section:has(h3:text-is('Gaps')) td:last-child") == "2"
        assert page.locator("td", has_text=f"node 1 ({MARKUP})").count() == 3
        assert page.inner_text("h1") == MARKUP
        assert page.locator("img, main b").count() == 0
        assert (faults, len(loads)) == ([], 1)


def test_it_only_reads_and_only_for_its_own_names(served):
    _, server = served
    port = server.server_address[1]

    def status(method, path, host):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path, headers={"Host": host})
        with connection.getresponse() as response:
            return response.status

    for host in (f"127.0.0.1:{port}", f"LOCALHOST:{port}", "[::1]:9000"):
        assert status("GET", "/parts", host) == 200
    for host in ("example.test", f"localhost.example.test:{port}", "192.0.2.1", "", "["):
        assert status("GET", "/parts", host) == 421
    assert status("GET", "/field.db", "localhost") == 404
    assert status("POST", "/parts", "localhost") == 501


def test_a_bad_or_busy_address_is_named(served):
    desk, server = served
    with pytest.raises(InputError, match="HOST:PORT"):
        LiveServer(desk.path, desk.plan, "8470")
    with pytest.raises(RunError, match="--listen"):
        LiveServer(desk.path, desk.plan, f"127.0.0.1:{server.server_address[1]}")


def test_gaps_are_told_from_a_changed_interval():
    assert gaps([0, 10, 20, 50, 60, 80], 10, 10) == [Gap(20, 50, 2), Gap(60, 80, 1)]
    assert gaps([0, 10, 20, 80], 10, 60) == []
    assert gaps([0, 60, 120, 130, 140], 60, 10) == []
    assert gaps([0, 10, 20, 80, 140, 260, 320], 10, 60) == [Gap(140, 260, 1)]


def test_a_mote_is_silent_after_three_packets_that_did_not_come(desk):
    desk.reading(1, 5)
    desk.poll()
    for after_s, silent in ((3 * 3600 - 1, False), (3 * 3600 + 1, True)):  # 12 readings of 300 s a packet
        states = overview(desk.database, desk.plan, [], 1000 * (START_S + after_s))
        assert [(state.silent, state.heard_ms is None) for state in states[1:3]] == [
            (silent, False),
            (False, True),
        ]
