"""Each build is held to its heap, on the 32-bit MicroPython."""

import pytest
from mote.footprint import BUILDS, KEY, firmware, loaded, measure, planned

from motefield.flash.checking.trial import try_on_a_board
from motefield.flash.nodes import firmware_for
from motefield.scenario.files import load
from motefield.scenario.heap import DEEP_SLEEP_KB, heap_kb, waking_kb
from motefield.scenario.plan import Plan

KB = 1024
FREE = 0.3  # for the collector to work in, and for users' code
# docs/firmware.md gives these. Each is held within about 2 KB of its figure, so that none gets worse.
MISSES = {
    "feather-rfm95": 0.29,
    "fishfarm": 0.185,
    "heltec-v3": 0.23,
    "lilygo-t3": 0.12,
    "pico-sx1262": 0.28,
    "pico-sx1262-rtc": 0.175,
    "vineyard": 0.215,
    "greenhouse on pico-sx1262": 0.27,
    "greenhouse on lilygo-t3": 0.1,
}


@pytest.fixture(autouse=True)
def _node(program):
    program("npm", "npm")


@pytest.mark.parametrize("name", BUILDS)
def test_a_build_with_every_table_full_leaves_its_share_of_the_heap_free(name):
    built = firmware(name)
    found = measure(built)
    assert found.free >= MISSES.get(name, FREE)
    expected_kb = heap_kb(planned(name).tier_of(built.node).stack, built.config["node"]) + DEEP_SLEEP_KB * (
        "own_modules" in built.config
    )
    assert expected_kb == pytest.approx(found.used / KB, abs=5)


def test_a_waking_is_charged_for_as_much_of_recovery_as_it_loads():
    plans = [
        Plan(load("vineyard", {"recovery.enabled": on, "update.enabled": False})) for on in (True, False)
    ]
    with_it, without = (loaded(firmware_for(plan, 1, KEY)) for plan in plans)
    charged_kb = waking_kb(plans[0].stack) - waking_kb(plans[1].stack)
    assert charged_kb == pytest.approx((with_it - without) / KB, abs=0.5)


def test_check_promises_a_projects_code_no_more_heap_than_a_board_has():
    built = firmware("harbour")
    spare_kb = built.board.mcu.heap_kb - measure(built).used / KB
    assert spare_kb - 16 <= try_on_a_board(built, [], 60).heap_free_kb <= spare_kb


@pytest.mark.validate
@pytest.mark.parametrize("name", ["harbour", pytest.param("greenhouse", marks=pytest.mark.long)])
def test_the_heap_does_not_grow_over_100_000_frames(name):
    found = measure(firmware(name), batches=200)
    assert found.frames >= 100_000
    assert found.growth < 512  # counters, and the queue's place in its ring
