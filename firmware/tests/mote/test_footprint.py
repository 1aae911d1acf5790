"""Each build is held to its heap, on the 32-bit MicroPython."""

import pytest
from mote.footprint import BUILDS, LARGEST, firmware, measure

from motefield.checking.trial import try_on_a_board

KB = 1024


@pytest.fixture(autouse=True)
def _node(program):
    program("npm", "npm")


@pytest.mark.parametrize("name", BUILDS)
def test_a_build_fits_with_every_table_full(name):
    built = firmware(name)
    found = measure(built)
    assert found.stack <= (72 if name == LARGEST else 64) * KB
    assert found.whole <= (104 if name == LARGEST else 96) * KB
    assert found.whole <= built.board.mcu.heap_kb * KB * 0.8  # the collector needs room to work in


def test_check_promises_a_projects_code_no_more_heap_than_a_board_has():
    built = firmware("harbour")
    spare_kb = built.board.mcu.heap_kb - measure(built).whole / KB
    assert spare_kb - 16 <= try_on_a_board(built, [], 60).heap_free_kb <= spare_kb


@pytest.mark.validate
@pytest.mark.parametrize("name", ["harbour", pytest.param("greenhouse", marks=pytest.mark.long)])
def test_the_heap_does_not_grow_over_100_000_frames(name):
    found = measure(firmware(name), batches=200)
    assert found.frames >= 100_000
    assert found.growth < 512  # counters, and the queue's place in its ring
