"""About how much heap a stack takes on a board, with every table full.

The figures are in KB. firmware/tests/mote/test_footprint.py holds their sums to what it measures.
"""

from collections.abc import Iterable

from ..boards import Board
from ..protocols.elmda_plus import ElmdaPlus
from ..protocols.routing import NoRouting
from ..protocols.stack import Stack

_FIRMWARE_KB = 78  # the loop, drivers, a sensor and the layers that every node has
_BY_SLOT = {
    "region": 4,
    "security": 4,
    "sleep": 19,
    "battery": 1,
    "keys": 4,
    "routing": 20,
    "outbox": 1,
    "post": 6,
    "recovery": 6,
    "alarms": 4,
    "locate": 19,
    "downlink": 5,
    "health": 3,
    "outputs": 4,
    "update": 2,
    "bridge": 33,  # the second driver, and the second node's objects and tables
}
_BY_DESCRIPTION = {NoRouting: 0, ElmdaPlus: 6}
_ON_DEMAND_KB = {"post": 4, "recovery": 4}  # of those figures: what a mote that sleeps loads only for a while
DEEP_SLEEP_KB = 24
UPDATING_KB = 8  # while one is under way
IN_PLACE_SHARE = 0.32  # which stays in flash on a board with a ROMFS partition
_LEAST_FREE = 0.1  # with less, the collector runs all the time, and soon finds no piece large enough
_ROOMY_KB = 200


def heap_kb(stack: Stack, slots: Iterable[str]) -> int:
    """Of a node that fills these of the stack's slots."""
    total = _FIRMWARE_KB
    layers = {slot: stack.layers[slot] for slot in stack.layers.keys() & slots}
    if "bridge" in layers and stack.across:  # its sink may need code that its mote does not
        below = stack.across.layers
        layers = {slot: below[slot] for slot in below.keys() - stack.layers.keys()} | layers
    for slot, layer in layers.items():
        own = (kb for kind, kb in _BY_DESCRIPTION.items() if isinstance(layer, kind))
        total += next(own, _BY_SLOT.get(slot, 0))
    return total


def waking_kb(stack: Stack) -> int:
    """The part of it that a mote loads at each waking from deep sleep, while all goes well."""
    spared = sum(_ON_DEMAND_KB.get(slot, 0) for slot in stack.layers) if "sleep" in stack.layers else 0
    return heap_kb(stack, stack.layers) - spared


def room_kb(board: Board) -> float:
    """The most that it could hold, as `heap_kb` counts."""
    return board.mcu.heap_kb / (1 - IN_PLACE_SHARE * board.mcu.romfs)


def has_room(board: Board, stack: Stack) -> bool:
    most_kb = heap_kb(stack, stack.layers) + UPDATING_KB * ("update" in stack.layers)
    return most_kb <= (1 - _LEAST_FREE) * room_kb(board)


def is_roomy(board: Board) -> bool:
    """Whether it has heap for deep sleep, which comes on top of a whole stack."""
    return board.mcu.heap_kb >= _ROOMY_KB
