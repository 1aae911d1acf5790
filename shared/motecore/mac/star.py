"""Motes that contend for a base station's cells: the frames, and the table that every mote ranks.

    beacon   number u16, a bit for each cell that carried a frame, the table
    uplink   place u8, cell u8, steps u4 and next priority u4, three bytes for each observed step

The table has a byte for each mote, at its `place`: priority u4, age u3, and whether a frame of that
mote set the entry. That bit and the age are the acknowledgement, so it outlasts a missed beacon.
"""

from .slotted import FIELDS_AT, Slotted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..layer import Settings
    from ..node import Node

BUSY_AT = FIELDS_AT + 2
STEPS_AT = FIELDS_AT + 3
STEP_BYTES = 3
MOST_STEPS = 12
OBSERVED = 16  # emitted: then the mote's id, the frame's number u16, and the steps that led up to it


def table_at(cells: int) -> int:
    return BUSY_AT + (cells + 7) // 8


class Star(Slotted):
    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self.motes: int = settings["motes"]
        self.priorities: int = settings["priorities"]
        self.lifetime: int = settings["lifetime"]  # in frames
        self.unknown = self.priorities // 2  # stands for a priority that was not announced
        self.table_at = table_at(self.cells)
        self.number = 0  # of the present frame

    def claim(self, entry: int, place: int) -> int:
        """The greater claim ranks first: by priority, then age, then a turn that moves on each frame."""
        return entry >> 1 << 8 | (place + self.number * self.cells) % self.motes
