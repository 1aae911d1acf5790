"""Under overload the latest packets go first: in a queue, into a relay and on the air. So no mote starves.

Backoff alone is unfair. It doubles with a node's own misses, so a node that is far off or among hidden
neighbours all but falls silent, and leaves the air and the relays' room to those that were doing well. But
every packet states its age, which tells how far its origin has fallen behind. So a node whose packets are
later than those that it overhears backs off less, and one whose packets are less late stands aside.

Nothing is late in a field that keeps up, and then nothing changes.
"""

from ..frame.packet import unpack
from .plus_frames import DATA

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..node import Node

_STEP_HOPS = 16  # of lateness, that make a step
_DUTY_STEP_HOPS = 256  # the same under a duty cycle, where turns are further apart
_MOST_STEPS = 32
_LEAST_GRACE_STEPS = 4
_STALE_US = 600_000_000
_MOST_OVERTAKEN = 24  # times in a row, so that every packet moves on
_KEPT_ROOM = 4  # of a relay's, for packets that are later than all of its own


class Seniority:
    def __init__(self, node: "Node", packets: "list[Packet]", grace_us: int) -> None:
        """A packet is late by how much its age exceeds `grace_us`."""
        self.behind = 0  # by how many steps our packets are later than our neighbours'; it may be negative
        self._node = node
        self._packets = packets
        self._step_us = node.mac.hop_us() * (_DUTY_STEP_HOPS if node.region else _STEP_HOPS)
        self._grace_us = max(grace_us, _LEAST_GRACE_STEPS * self._step_us)
        self._mean = 0  # of recent comparisons, in sixteenths of a step
        self._rival_until = 0  # when the last of them is stale
        self._overtaken = 0

    def weigh(self, now: int, frame: bytes, heard_at: int, may_reorder: bool) -> None:
        """Before each send. `frame` is the last data frame heard, if there was one."""
        packets = self._packets
        lateness = [self._lateness_us(now, packet) for packet in packets]
        ours_us = max(lateness)
        if may_reorder and not packets[0].is_alarm():
            at = lateness.index(ours_us) if self._overtaken < _MOST_OVERTAKEN else 0
            self._overtaken = self._overtaken + 1 if at else 0
            packets.insert(0, packets.pop(at))
        steps = 0
        if frame and now < heard_at + _STALE_US:
            theirs = unpack(heard_at, frame, DATA.size)
            if theirs.born_us is not None and DATA.unpack(frame)[-1] != self._node.id:  # no follower's
                self._rival_until = heard_at + _STALE_US
                if theirs.origin() != packets[0].origin():  # nothing is unfair among one mote's packets
                    steps = 16 * (ours_us - self._lateness_us(now, theirs)) // self._step_us
            elif now < self._rival_until:
                return
        self._mean += min(max(steps, -16 * _MOST_STEPS), 16 * _MOST_STEPS) - self._mean >> 2
        self.behind = self._mean + 8 >> 4

    def aside_us(self) -> int:
        """How long to leave the air to others, beyond the usual pause."""
        return self._node.rng.below(-self.behind * self._step_us) if self.behind < 0 else 0

    def room_used(self, now: int, packet: "Packet", usual: int, relayed: int) -> int:
        """How full a relay counts as being for this packet, when it holds `relayed` of others'."""
        ours_us = max([self._lateness_us(now, held) for held in self._packets] or [0])
        if not ours_us or packet.born_us is None:
            return usual
        return relayed if self._lateness_us(now, packet) > ours_us else usual + _KEPT_ROOM

    def _lateness_us(self, now: int, packet: "Packet") -> int:
        return 0 if packet.born_us is None else max(0, now - packet.born_us - self._grace_us)
