"""EERFQ: Q-learning on energy, depth and forwarding suitability, with feedback and widening retries.

Its own status fields are depth u16 and suitability u8. Kinds are 0x48 to 0x4A.
"""

from .depth import depth_field, rise_dm
from .learning import Learning, spent
from .neighbours import ONE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..layer import Settings
    from ..node import Node
    from .neighbours import Neighbour

_STATUS = 9
_HALF_DENSITY = 10  # the number of neighbours at which the density term is a half


class Eerfq(Learning):
    hello_kind = 0x48
    status_bytes = _STATUS
    head_bytes = _STATUS + 3  # and 2 for each further hop that a retry has room to name

    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self._widest: int = settings["widest"]
        self._sends = self._acks = 1

    def survey(self, alive: "list[Neighbour]") -> bytes:
        """Suitability is (shallower / all) * (all / (all + 10)) * (acks / sends), in 256ths."""
        depth_mm = self.node.depth_mm
        shallower = sum(1 for found in alive if rise_dm(found.status, 6, depth_mm) < 0)
        suitability = 256 * shallower * self._acks // ((len(alive) + _HALF_DENSITY) * self._sends)
        return depth_field(depth_mm) + bytes((suitability,))

    def reward(self, to: "Neighbour") -> int:
        node = self.node
        status = to.status
        rise = max(-ONE, min(ONE, -rise_dm(status, 6, node.depth_mm) * ONE // (10 * node.link.range_m)))
        failure = -ONE - spent(node.energy) // 2 + rise // 10
        expected = failure - to.chance * spent(status[5]) // (2 * ONE)
        return expected * (256 - (status[8] >> to.cuts)) // 256

    def name_hops(self, candidates: "list[Neighbour]") -> "list[Neighbour]":
        """Each retry names one more."""
        return (self.named + [found for found in candidates if found not in self.named][:1])[-self._widest :]

    def answered(self, success: bool) -> None:
        super().answered(success)
        self._sends += 1
        self._acks += success
        if self._sends > 1024:
            self._sends >>= 1
            self._acks >>= 1
        if not success:
            for found in self.named:
                found.cuts = min(found.cuts + 1, 8)

    def give_up(self, now: int, packet: "Packet") -> None:
        """The void broadcast: the packet, for nobody, with a suitability of 0."""
        status = self.status(now, self.hello_kind + 2)
        self.node.mac.send(now, status[: _STATUS - 1] + b"\0\0" + packet.pack(now))
