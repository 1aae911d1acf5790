"""Virtual boards are as strict as MicroPython's ports, and the firmware copes with each."""

from itertools import pairwise

import pytest
from virtual.deadlines import check_a_factory

from motefield.bench.bench import Bench
from motefield.boards import load_board
from motefield.devices.chip import MS
from motefield.resources import BOARDS
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.virtual import VirtualBoard, World, write_files

START = "import gc, machine, select, sys, time\nfrom machine import Pin\n"
TIMED = """
def timed(work):
    began = time.ticks_us()
    work()
    print(time.ticks_diff(time.ticks_us(), began))
"""


@pytest.fixture
def start(tmp_path):
    """start(board, main.py) is a board that has just been powered, and its world."""
    with World() as world:

        def power(kind, source):
            model = load_board(kind) if isinstance(kind, str) else kind
            board = VirtualBoard(world, model, tmp_path / f"{len(world.boards)}.img", seed=1)
            write_files(board.image, {"main.py": (START + TIMED + source).encode()})
            board.power(True)
            return board, world

        yield power


@pytest.fixture
def printed(start):
    def run(kind, source, seconds=5):
        board, world = start(kind, source)
        world.run(seconds)
        text = board.serial.read(10_000).decode().partition("MicroPython")[0]
        assert "Traceback" not in text, text
        return text.split()

    return run


def test_work_collections_and_flash_take_what_the_board_file_says(printed):
    source = """
timed(lambda: sum(i * 0.5 for i in range(3000)))
timed(gc.collect)
def save():
    with open("big", "wb") as file:
        file.write(bytes(3 * 4000))
timed(save)
"""
    pico = load_board("pico-nm3")
    changes = {"speed": 4, "collect_ms": 30, "erase_ms": 400}
    other = pico.model_copy(update={"timing": pico.timing.model_copy(update=changes)})
    usual, changed = ([int(us) / 1000 for us in printed(board, source)] for board in (pico, other))
    assert usual[0] > 10 and changed[0] == pytest.approx(usual[0] / 4, rel=0.05)
    assert [usual[1], changed[1]] == pytest.approx([20, 30], abs=0.5)
    assert 3 * 45 < usual[2] < 5 * 45 + 50 and 3 * 400 < changed[2] < 5 * 400


def test_an_esp32s_poll_ends_on_its_tick_and_its_sleep_does_not(printed):
    source = """
poll = select.poll()
poll.register(sys.stdin, select.POLLIN)
poll.poll(1)
timed(lambda: poll.poll(12))
timed(lambda: time.sleep_ms(12))
"""
    assert [round(int(us) / 1000) for us in printed("heltec-v3", source)] == [20, 12]
    assert [int(us) // 1000 for us in printed("pico-nm3", source)] == [12, 12]


@pytest.mark.parametrize(("kind", "true_s"), [("heltec-v3", 1000 / 1.0033), ("pico-nm3", 1000)])
def test_an_esp32_counts_a_worse_clock_in_its_sleep(start, kind, true_s):
    board, world = start(kind, "time.sleep(1)\nmachine.lightsleep(1_000_000)")
    if board.sleep_ppm is not None:
        board.sleep_ppm = 3300
    world.run(1010)
    assert board.dozed_s == pytest.approx(true_s, abs=0.25)


@pytest.mark.parametrize(
    ("kind", "select", "hold", "floats"),
    [("heltec-v3", 8, False, True), ("heltec-v3", 8, True, False), ("lilygo-t3", 18, False, False)],
)
def test_an_esp32_s3s_pins_float_in_light_sleep_unless_held(start, kind, select, hold, floats):
    board, world = start(kind, f"Pin({select}, Pin.OUT, value=1, hold={hold})\nmachine.lightsleep(100)")
    world.run(2)
    assert ("chip select floats" in board.hardware.link.refused) == floats


def test_waking_by_any_pin_with_a_handler_on_it_ends_in_the_watchdog(start):
    source = """
import esp32
print(machine.reset_cause())
pin = Pin(45, Pin.OUT, value=1, hold=True)
esp32.wake_on_gpio((pin,), True)
machine.lightsleep(60_000)
print(machine.wake_reason())
pin.irq(lambda pin: None)
machine.lightsleep(60_000)
"""
    board, world = start("xiao-sx1262", source)
    world.run(1.1)
    assert board.serial.read(100).split()[:3] == [b"1", b"7", b"3"]


def test_handlers_of_pins_and_timers_run_on_time_in_a_sleep(start):
    source = """
began = time.ticks_ms()
note = lambda what: print(what, time.ticks_diff(time.ticks_ms(), began) // 10 * 10)
pin = Pin(9, Pin.OUT, value=1)
pin.irq(lambda pin: note("fell"), Pin.IRQ_FALLING)
machine.Timer(period=300, callback=lambda timer: pin.toggle())
time.sleep(1)
note("end")
"""
    board, world = start("pico-nm3", source)
    world.run(1.2)
    assert board.serial.read(100).decode().split()[:6] == ["fell", "300", "fell", "900", "end", "1000"]


def test_each_port_has_its_own_names_and_modules(printed):
    source = """
for name in "onewire ds18x20 dht neopixel rp2 esp32 pyb".split():
    try:
        __import__(name)
        print(name)
    except ImportError:
        pass
print(*[name for name in "HARD_RESET wake_reason Timer RTC PWM Signal I2S".split() if hasattr(machine, name)])
machine.RTC().datetime((2027, 1, 2, 5, 18, 30, 0, 0))
time.sleep(2)
print(*machine.RTC().datetime()[4:7])
"""
    end = " Timer RTC PWM Signal I2S 18 30 2"
    for kind, names in {
        "pico-nm3": "onewire ds18x20 dht neopixel rp2",
        "heltec-v3": "onewire ds18x20 dht neopixel esp32 HARD_RESET wake_reason",
        "pyboard-d-nm3": "onewire dht pyb HARD_RESET",
    }.items():
        assert " ".join(printed(kind, source)) == names + end


def test_asking_an_rp2s_uart_from_a_poll_keeps_it_awake(start):
    source = """
import io
uart = machine.UART(0, 9600)
class Asker(io.IOBase):
    def ioctl(self, request, events):
        return uart.any()
for stream in (Asker(), uart):
    poll = select.poll()
    poll.register(stream, select.POLLIN)
    poll.poll(300)
"""
    board, world = start("pico-nm3", source)
    world.run(1)
    assert board.waited_s == pytest.approx(0.3, abs=0.01)


def test_a_pico_with_a_uart_link_rests_while_it_waits():
    with Bench(boards=["pico-nm3"]) as bench:
        network = bench.start(2)
        network.run(100)
        assert network[0].virtual.waited_s > 95


@pytest.mark.parametrize("kind", ["heltec-v3", "xiao-sx1262"])
def test_an_esp32_s3_dozes_while_it_listens_and_keeps_its_radio(kind):
    with Bench(boards=[kind]) as bench:
        network = bench.start(2, {"traffic.interval_s": 200, "power.sleep": False})
        network.wait_for_readings({1: 6})
        board = network[1].virtual
        assert board.dozed_s > 0.9 * (network.now_s - 610)
        assert board.resets == 1 and not board.hardware.link.refused
        assert "retries" not in network[1].status()["counters"]


def test_an_esp32_keeps_its_deadlines_between_ticks():
    mac = {"protocol": "rank", "cells": 2, "period_s": 2.503}
    settings = {"link.frequency_hz": 869_525_000, "routing": {"protocol": "none"}, "mac": mac}
    with Bench(boards=["heltec-v3"]) as bench:
        network = bench.start(2, settings | {"traffic.interval_s": 1000, "traffic.start_s": 100})
        world, beacons_ns = network.rig.world, []
        network.run(10)
        world.listeners.append(lambda index, signal: beacons_ns.append(world.now_ns))
        network.run(30)
    errors_ms = sorted((at_ns - beacons_ns[0] + 1250 * MS) % (2503 * MS) / MS for at_ns in beacons_ns)
    assert len(errors_ms) >= 11 and errors_ms[-4] - errors_ms[0] < 1  # a few wait for a collection


SLOTTED = {"link.frequency_hz": 869_525_000, "routing": {"protocol": "none"}, "traffic.interval_s": 60}


@pytest.mark.parametrize(("protocol", "dozes"), [("rank", True), ("sps", False)])
def test_slots_hold_on_an_esp32_whose_sleeping_clock_is_far_off(protocol, dozes):
    with Bench(boards=["heltec-v3"]) as bench:
        network = bench.start(2, SLOTTED | {"mac": {"protocol": protocol, "cells": 8, "period_s": 20}})
        network[1].virtual.sleep_ppm = -3300
        network.run(1000)
        assert (network[1].virtual.dozed_s > 300) == dozes
        assert len(network.readings(1)) >= 15
        assert not network[1].status()["counters"].keys() & {"sync_lost", "beacon_gaps"}


def test_guard_times_and_the_turnaround_follow_the_board_file(tmp_path):
    (tmp_path / "slow.toml").write_text((BOARDS / "pico-sx1262.toml").read_text() + "[timing]\nspeed = 0.1\n")
    usual, slow = (
        Plan(load("factory", {"board": board})) for board in ("pico-sx1262", str(tmp_path / "slow.toml"))
    )
    assert (usual.link.turnaround_us, slow.link.turnaround_us) == (6000 + 12_000, 6000 + 120_000)
    usual_us, slow_us = (plan.stack.mac.grid["guard_us"] for plan in (usual, slow))
    assert usual_us > 20_000 and slow_us > 120_000 / 2  # a collection, and half of the work of a relay
    assert Plan(load("ns3-lrwpan")).link.turnaround_us == 192


@pytest.mark.parametrize(("dbm", "amplifier"), [(2, "0202"), (14, "0202"), (16, "0203"), (22, "0407")])
def test_an_sx1262_sends_with_the_data_sheets_smallest_amplifier(dbm, amplifier):
    with Bench(boards=["pico-sx1262"]) as bench:
        network = bench.start(2, {"link": {"kind": "lora", "region": "US915", "power_dbm": dbm}})
        chip = network[1].virtual.hardware.link
        assert chip._settings[0x95].hex() == amplifier + "0001" and chip.state()["power_dbm"] == dbm


def test_a_heltecs_battery_is_read_as_meshtastic_corrects_it():
    with Bench(boards=["heltec-v3"]) as bench:
        mote = bench.start(2)[1]
        mote.virtual.hardware.voltages[1] = lambda: 0.8
        assert mote.status()["battery_v"] == pytest.approx(0.8 * 4.9 * 1.045, abs=0.003)


def test_a_pico_with_an_nm3_is_still_heard_once_it_dozes():
    with Bench(boards=["pico-nm3"]) as bench:
        network = bench.start(2, {"traffic.interval_s": 100, "power.sleep": False, "aggregation": None})
        network.wait_for_readings({1: 9})
        assert network[1].virtual.dozed_s > 100 and not network[1].status()["link_fault"]


@pytest.mark.validate
def test_a_factory_of_picos_keeps_its_beacons_and_cells():
    check_a_factory(seconds=60)


def test_a_base_station_writes_no_flash_between_the_cells_of_a_period():
    with Bench(scenario="factory") as bench:
        network = bench.start(4, {"traffic.interval_s": 3})
        station, sent = network[0].virtual, []
        network.run(5)
        network.collecting = False
        network.rig.world.listeners.append(lambda node, _: sent.append((node, station.flash_operations)))
        network.run(40)
    between = [after - before for (one, before), (other, after) in pairwise(sent) if one and other]
    assert len(between) > 15 and not any(between) and sent[-1][1] > sent[0][1]


def test_a_mote_does_not_count_as_dropped_what_it_sent_without_an_acknowledgement():
    with Bench(scenario="factory") as bench:
        network = bench.start(2, {"traffic.interval_s": 3})
        network.wait_for_readings({1: 3})
        assert not [name for name in network[1].status()["counters"] if name.startswith("dropped")]
