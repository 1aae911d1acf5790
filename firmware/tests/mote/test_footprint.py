"""Each build is held to its heap, on the 32-bit MicroPython."""

import pytest
from mote.footprint import SCENARIOS, after_boot, firmware, last_node_of, measure

from motefield.boards import builtin_boards

KB = 1024


@pytest.fixture(autouse=True)
def _node(program):
    program("npm", "npm")


@pytest.mark.parametrize("board", builtin_boards())
def test_the_default_build_fits(board):
    built = firmware(board)
    found = measure(built)
    assert found.stack <= 64 * KB
    assert found.whole <= 96 * KB
    assert found.whole <= built.board.mcu.heap_kb * KB * 0.8  # the collector needs room to work in


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_scenarios_build_leaves_its_board_room_for_full_tables(scenario):
    built = last_node_of(scenario)
    assert after_boot(built) <= built.board.mcu.heap_kb * KB * 0.7


@pytest.mark.validate
def test_the_heap_does_not_grow_over_100_000_frames():
    found = measure(firmware("pico-nm3"), batches=200)
    assert found.frames >= 100_000
    assert found.growth < 512  # counters, and the queue's place in its ring
