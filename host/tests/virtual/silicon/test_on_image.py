"""The firmware on MicroPython's real rp2 port. `make silicon IMAGE=FILE` runs these."""

import json
from pathlib import Path

import pytest
from common import LONG
from virtual.deadlines import check_a_factory

from motefield.bench.bench import Bench, chain
from motefield.flash.layout import RECORD
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.sink.decoders.orders import order
from motefield.virtual.field import virtual_field
from motefield.virtual.image import read_files

pytestmark = LONG

FIELDS = {"pico-nm3": ["harbour"], "pico-xbee": ["greenhouse"], "pico-sx1262": ["yard", "--region", "EU868"]}
CLUSTERS = {"scheme": "elmda-plus", "batch": 4, "clusters": True}


@pytest.fixture
def image(request):
    if not (path := request.config.getoption("motefield_image")):
        pytest.skip("needs --bench-image=FILE, from micropython.org/download/RPI_PICO")
    return Path(path).resolve()


def leave(mote):
    """Restart it without its cable. Gives its count of resets."""
    mote.virtual.serial.pull()
    mote.console.listen()
    mote.powered = False  # so that the bench leaves it alone
    mote.virtual.reset()
    return mote.virtual.resets


@pytest.mark.parametrize("board", FIELDS)
def test_flash_status_and_doctor_in_real_time(image, board, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("new", "site", "--from", *FIELDS[board])[0] == 0
    with virtual_field(Plan(load("site/field.toml")), 2, tmp_path / "ports", image=image) as world:
        world.run(2)  # a blank board formats its flash
        port = world.boards[1].port
        code, said = command("flash", "site/field.toml", "--port", port, "--node", 1)
        assert code == 0, said
        code, said = command("status", "--port", port, "--json")
        assert code == 0 and world.boards[1].chip_id in said and '"link_fault": null' in said, said
        code, said = command("doctor", "--port", port, "--json")
        (report,) = json.JSONDecoder().raw_decode(said)[0]["ports"]
        assert code == 0 and len(report["devices"]) >= 2 and not any(report["devices"].values()), said


@pytest.mark.parametrize(("board", "role"), [*((board, "relay") for board in FIELDS), ("pico-xbee", "head")])
def test_two_hours_unattended_lose_nothing(image, board, role):
    """Node 1 has no cable. A Pico can doze beside a radio only in a field that sleeps."""
    aggregation, links = (CLUSTERS, [(0, 1), (1, 2), (1, 3)]) if role == "head" else (None, chain(3))
    settings = {"traffic.interval_s": 300, "aggregation": aggregation, "power.sleep": board != "pico-nm3"}
    sources = [node for _, node in links]
    with Bench(boards=[board], image=image) as bench:
        network = bench.start(1 + len(sources), settings, links=links, on_image=[1])
        mote = network[1]
        resets = leave(mote)
        network.run(7200)
        usage = mote.virtual.usage
        print(board, role, "stack", mote.virtual.stack_bytes, dict(usage))
        assert not mote.virtual.hangs
        assert mote.virtual.resets == resets, read_files(mote.virtual.image)[RECORD].decode()  # says why
        assert mote.virtual.stack_bytes < 7700
        assert usage["running_ns"] + usage["flash_ns"] < 0.05 * 7200e9
        assert usage["dozing_ns"] > 0.7 * 7200e9

        mote.virtual.serial.plug()
        mote.powered = True
        mote.reboot()
        logged = {sample[:3] for node in sources for sample in network[node].samples()}
        assert len(logged) >= 23 * len(sources)
        network.wait(
            lambda: logged <= {reading[:3] for node in sources for reading in network.readings(node)},
            3600 if role == "head" else 1800,  # a batch fills first
            "every logged sample",
        )


def test_a_dozing_bridge_carries_every_reading_up_and_an_order_down(image):
    with Bench(scenario="fishfarm", image=image) as bench:
        network = bench.start(4, {"traffic.interval_s": 300}, roles={1: "bridge"}, on_image=[1])
        buoy = network[1]
        network.wait_for_readings({2: 2, 3: 2})
        resets = leave(buoy)
        network.run(1200)
        network[0].console.command(order(1, "interval_us", 600_000_000, 3))
        network.run(2400)
        assert not buoy.virtual.hangs and buoy.virtual.resets == resets
        assert buoy.virtual.stack_bytes < 7700
        assert network[3].status()["state"]["settings_version"] == 1
        assert buoy.virtual.usage["dozing_ns"] > 2000e9
        network.wait_for_readings({node: len(network[node].samples()) for node in (2, 3)}, 4)


def test_the_watchdog_resets_the_chip(image):
    with Bench(image=image) as bench:
        network = bench.start(2, on_image=[1])
        board, world = network[1].virtual, network.rig.world
        resets = board.resets
        board.serial.write(b"\x03")
        world.run(10)
        assert board.resets == resets  # Ctrl-C has stopped it
        board.serial.write(b"import machine; machine.WDT(timeout=2000)\r")
        world.run(1.9)
        assert board.resets == resets
        world.run(0.2)
        assert board.resets == resets + 1
        assert [(hang.exception, hang.asleep) for hang in board.hangs] == [(0, True)]


def test_bytes_may_arrive_while_the_uart_is_being_read(image):
    """The port's handler then finds the FIFO locked. It clears its interrupt, and leaves the bytes."""
    with Bench(image=image) as bench:
        network = bench.start(2, on_image=[1])
        board, world = network[1].virtual, network.rig.world
        board.serial.write(b"\x03")
        world.run(1)
        wiring = board.board.link
        board.serial.write(
            f"""\x01
import time
from machine import UART, WDT, Pin
uart = UART({wiring.bus}, 115200, rx=Pin({wiring.pins["rx"]}), tx=Pin({wiring.pins["tx"]}))
dog, count = WDT(timeout=2000), 0
while count < 10000:
    time.sleep_us(200 + count % 97)
    count += len(uart.read(uart.any()) or b"")
dog = WDT(timeout=8000)
print("read", count)
\x04""".encode()
        )
        world.run(0.5)
        board.hardware.link.line(bytes(10_000), world.now_ns, 115_200)
        world.run(2, lambda: bool(board.hangs))
        assert not board.hangs
        assert b"read 10000" in board.serial.read(board.serial.in_waiting)


def test_a_factory_keeps_its_beacons_and_cells(image):
    check_a_factory(seconds=120, image=image)
