"""Letters: small commands from a sink to one mote, sent back along the way that its packets came.

A letter is its mote u16, hops left u8, length u8, and a command for that mote's `Node.on_command`. The host
gives one to a sink as the command POST. Each hop is acknowledged, the whole way is not: a sender repeats a
letter until it sees the effect. A letter replaces a waiting one with the same mote and command code.

A neighbour that listens is sent its letters: at any time, or in a field that sleeps, just after it was heard.
In clusters it collects them: routing puts `enclose` in its answer, and gives what it finds in one to the bag.

Most of the time there is no letter, so this module only notes the ways. `postbag` has the rest.
"""

import struct

from .frame import Frame
from .frame.kinds import LETTERS, POST
from .layer import Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .frame.packet import Packet
    from .layer import Receive, Settings
    from .node import Node
    from .postbag import Postbag

BUNDLE = Frame(LETTERS, "letters", "to:16 serial:8")  # then the letters
RECEIPT = Frame(LETTERS + 1, "letters receipt", "to:16 serial:8")

ENVELOPE = ">HBB"
ENVELOPE_BYTES = 4
MOST_HOPS = 255

WAYS = 251  # a prime, so that ids in a pattern do not share places
WAY = ">4sHB"  # a tuple would take twice the heap


class Post(Wrapper):
    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        # For each origin: its last packet's key, the neighbour that brought it, and whether that one listens.
        self.ways: dict[int, bytes] = {}
        self._bag: Postbag | None = None
        node.handle(BUNDLE.kind, BUNDLE.size, self._heard)
        node.handle(RECEIPT.kind, RECEIPT.size, self._heard)
        node.obey(POST, lambda now, command: self.bag().open(now, command[1:]))

    def bag(self) -> "Postbag":
        if not self._bag:
            from .postbag import Postbag  # so that a waking from deep sleep need not load it

            self._bag = Postbag(self)
        return self._bag

    def on_waking(self, now: int, is_open: bool) -> None:
        if not is_open and self._bag and self._bag.is_idle():
            self._bag = None

    def inbound(self, above: "Receive") -> "Receive":
        return super().inbound(above) if self.node.sleep else above

    def overheard(self, now: int, packet: "Packet", neighbour: int, listens: bool) -> None:
        """Of those heard sending a packet, the first is the nearest to its origin."""
        way = self.ways.get(packet.origin() % WAYS)
        if not way or not way.startswith(packet.key):
            self.came(now, packet, neighbour, listens)

    def came(self, now: int, packet: "Packet", neighbour: int, listens: bool) -> None:
        """A neighbour has handed us a packet."""
        origin = packet.origin()
        self.ways[origin % WAYS] = struct.pack(WAY, packet.key, neighbour, listens)
        if self._bag and self._bag.letters:
            self._bag.found_way(now, origin)

    def enclose(self, neighbour: int, serial: int, room: int) -> bytes:
        return self._bag.enclose(neighbour, serial, room) if self._bag else b""

    def _on_frame(self, now: int, frame: bytes, level: "int | None") -> None:
        self._pass_up(now, frame, level)
        if self._bag and self._bag.letters:
            self._bag.seize_chance(now, frame)

    def _heard(self, now: int, frame: bytes, level: "int | None") -> None:
        if BUNDLE.unpack(frame)[2] == self.node.id:
            bag = self.bag()
            bag.open(now, bag.receive(now, frame))
