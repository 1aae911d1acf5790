"""What EERFQ and QELAR share: each node learns a value V, and forwards to the neighbour of highest Q.

Every frame starts with its sender's status: -V, its energy, and the protocol's own fields.
Q(m) moves towards reward(m) + discount * (P(m) V(m) + (1 - P(m)) V), and V is the highest Q.
"""

from ..frame import BROADCAST, BadFrame, Frame, pack_ids, unpack_ids
from ..frame.packet import KEY_BYTES, LEAST_BYTES
from ..node import FULL
from ..port import HOP_LIMIT, NEVER, NO_ACK, NO_ROUTE, QUEUE_FULL, SENT, TOO_LONG
from .base import Routing
from .custody import DUPLICATE, Custody
from .neighbours import ONE, Neighbours

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..layer import State
    from ..node import Node
    from .neighbours import HelloSettings, Neighbour

    class LearningSettings(HelloSettings):
        tries: int
        discount: int  # of ONE
        learning_rate: int  # of ONE
        queue: int


# Places in a neighbour's status.
MINUS_V = 2
ENERGY = 3
OWN_FIELDS = 4

_MOST_HOPS = 31


def frames(first_kind: int, name: str, own_fields: str) -> "tuple[Frame, Frame, Frame]":
    """A protocol's hello, ack and data."""
    status = "value:16 energy:8 " + own_fields
    return (
        Frame(first_kind, name + " hello", status),
        Frame(first_kind + 1, name + " ack", status + " hops:8", "key"),
        Frame(first_kind + 2, name + " data", status + " count:3+hops:5", "next_hop*count packet"),
    )


def spent(energy: int) -> int:
    """The energy factor C: the share of a battery that is gone."""
    return ONE * (FULL - energy) // FULL


class Learning(Routing):
    """A subclass has `frames` of its own, and gives its rewards, its status and its next hops."""

    hello: Frame
    ack: Frame
    data: Frame
    acknowledges = True  # if not, a forwarded packet is its own acknowledgement

    def __init__(self, node: "Node", settings: "LearningSettings") -> None:
        super().__init__(node, settings)
        self.value = 0
        self.named: list[Neighbour] = []  # the next hops of the last send of the packet in hand
        self.most_tries = settings["tries"]
        self._discount = settings["discount"]
        self._rate = settings["learning_rate"]
        self._room = settings["queue"]
        self._neighbours = Neighbours(node, settings, lambda now: self.hello.pack(*self.status(now)))
        self._custody = Custody(node)
        self._ranking: list[tuple[int, int, Neighbour]] = []  # -Q, id and entry, best first
        self._key = b""  # of the packet in hand
        self._tries = 0
        self._sending = False
        self._timer = node.timer(self._try)
        self._offer: tuple[Packet, int] | None = None  # a packet and its hops, left to a better hop for now
        self._offer_timer = node.timer(self._take_offer)
        node.handle(self.hello.kind, self.hello.size, self._heard_hello)
        node.handle(self.ack.kind, self.ack.size + KEY_BYTES, self._heard_ack)
        node.handle(self.data.kind, self.data.size + LEAST_BYTES, self._heard_data)

    def survey(self, alive: "list[Neighbour]") -> "list[int]":
        """The protocol's own status fields. Called before each round of `reward`."""
        raise NotImplementedError

    def reward(self, to: "Neighbour") -> int:
        """The expected reward of sending to a neighbour."""
        raise NotImplementedError

    def name_hops(self, candidates: "list[Neighbour]") -> "list[Neighbour]":
        """Whom to send to next, given the usable neighbours from best to worst."""
        raise NotImplementedError

    def answered(self, success: bool) -> None:
        """A send to `named` was acknowledged, or was not in time."""
        if not success:
            for found in self.named:
                found.chance >>= 1

    def give_up(self, now: int, packet: "Packet") -> None:
        """A packet is about to be dropped, having had all its tries."""

    def start(self, now: int) -> None:
        self._neighbours.start(now)

    def submit(self, now: int, packet: "Packet") -> None:
        if len(self._custody.packets) >= self._room:
            self.node.drop(now, packet, QUEUE_FULL)
        else:
            self._take(now, packet, 0)

    def held(self) -> "list[Packet]":
        return self._custody.packets

    def state(self) -> "State":
        next_hop = self._ranking[0][1] if self._ranking else None
        return {"next_hop": next_hop, "value_milli": 1000 * self.value // ONE}

    def status(self, now: int) -> "list[int]":
        """Update V, and give this node's id and status."""
        node = self.node
        alive = self._neighbours.alive(now)
        fields = self.survey(alive)
        if not node.is_sink:
            self._ranking = sorted((-self._learn(found), found.id, found) for found in alive)
            if alive:
                self.value = max(min(-self._ranking[0][0], -1), -0xFFFF)
        value = 0 if node.is_sink else max(-self.value, 1)  # only a sink states a value of 0
        return [node.id, value, node.energy] + fields

    def _learn(self, to: "Neighbour") -> int:
        """Update a neighbour's Q. The first estimate is taken whole: a Q of 0 would draw every packet."""
        value = -to.status[MINUS_V]
        ahead = (to.chance * value + (ONE - to.chance) * self.value) // ONE
        quality = self.reward(to) + self._discount * ahead // ONE
        if to.quality is not None:
            quality = to.quality + self._rate * (quality - to.quality) // ONE
        to.quality = quality
        return quality

    # Receiving

    def _heard_hello(self, now: int, frame: bytes, level: "int | None") -> None:
        self._neighbours.hear(now, self.hello.unpack(frame))

    def _heard_ack(self, now: int, frame: bytes, level: "int | None") -> None:
        fields, at = self.ack.unpack(frame), self.ack.size
        self._neighbours.hear(now, fields)
        self._heard_of(now, frame[at : at + KEY_BYTES], fields[-1] if fields[MINUS_V] else None)

    def _heard_data(self, now: int, frame: bytes, level: "int | None") -> None:
        node = self.node
        fields = self.data.unpack(frame)
        count, hops = fields[-1] >> 5, fields[-1] & _MOST_HOPS
        at = self.data.size + 2 * count
        if len(frame) < at + LEAST_BYTES:
            raise BadFrame("short packet")
        key = self._neighbours.hear(now, fields).sent = frame[at : at + KEY_BYTES]
        if count:
            self._heard_of(now, key, hops)
        named = unpack_ids(frame, self.data.size, count)
        if node.id in named:
            self._offer = node.packet_in(now, frame, at), hops + 1
            if node.id == named[0] or node.is_sink:
                self._take_offer(now)
            else:
                self._offer_timer.start(now + named.index(node.id) * self._answer_us(0))
        elif node.is_sink:
            self._custody.deliver(now, node.packet_in(now, frame, at))

    def _heard_of(self, now: int, key: bytes, hops: "int | None") -> None:
        if self._offer and self._offer[0].key == key and (hops is None or hops >= self._offer[1]):
            self._offer = None
        if key in self._custody.hops and self._custody.release(now, key, hops) and key == self._key:
            self.answered(True)
            self._finish(now)

    def _take_offer(self, now: int) -> None:
        if not self._offer:
            return
        packet, hops = self._offer
        self._offer = None
        node = self.node
        custody = self._custody
        fresh = not node.is_sink and custody.classify(packet, hops) != DUPLICATE
        if node.is_sink:
            custody.deliver(now, packet)
        if fresh and len(custody.packets) >= self._room:
            return
        if self.acknowledges or not fresh or custody.packets or self._timer.due != NEVER:
            ack = self.ack.pack(*self.status(now) + [hops]) + packet.key
            node.mac.send(now, ack, urgent=True)
        if fresh and hops > _MOST_HOPS:
            node.drop(now, packet, HOP_LIMIT)
        elif fresh:
            self._take(now, packet, hops)

    # Sending

    def _take(self, now: int, packet: "Packet", hops: int) -> None:
        self._custody.take(packet, hops)
        if self._timer.due == NEVER:
            self._try(now)

    def _try(self, now: int) -> None:
        custody = self._custody
        if self._sending or not custody.packets:
            return
        if not self._key:
            self._key = custody.packets[0].key
        key = self._key
        packet = next(packet for packet in custody.packets if packet.key == key)
        if self.named:
            self.answered(False)
        if self._tries >= self.most_tries:
            self.give_up(now, packet)
            custody.drop(now, key, NO_ACK if self.named else NO_ROUTE)
            self._finish(now)
            return
        self._tries += 1
        status = self.status(now)
        ranked = [found for _, _, found in self._ranking]
        sinks = [found for found in ranked if not found.status[MINUS_V]]
        onward = [found for found in ranked if found.sent != key and found not in sinks]
        room = max(1, (self.node.mtu() - self.data.size - packet.size()) // 2)
        self.named = self.name_hops(sinks + onward or ranked)[-room:]
        if not self.named:
            self._wait(now, 0)
            return
        head = self.data.pack(*status + [len(self.named) << 5 | min(custody.hops[key], _MOST_HOPS)])
        self._sending = True
        named = [found.id for found in self.named]
        self.node.mac.send(
            now, head + pack_ids(named), packet, self._sent, named[0] if len(named) == 1 else BROADCAST
        )

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        self._sending = False
        if outcome == TOO_LONG and self._key:
            self._custody.drop(now, self._key, TOO_LONG)
            self._finish(now)
        else:
            self._wait(now, packet.size() if packet and outcome == SENT else 0)

    def _wait(self, now: int, size: int) -> None:
        """For each named hop's turn to answer, and a random time that grows with the tries."""
        node = self.node
        answer_us = self._answer_us(0 if self.acknowledges else size) * max(1, len(self.named))
        frame_us = node.airtime_us(self.head_bytes + size)
        self._timer.start(now + answer_us + 2 * frame_us + node.rng.below(2 * frame_us * self._tries))

    def _finish(self, now: int) -> None:
        """Pause for one or two hops' time, so that the next packet does not run into this one."""
        self._key = b""
        self._tries = 0
        self.named = []
        node = self.node
        hop_us = node.mac.hop_us(64 + node.overhead)
        self._timer.start(now + node.rng.between(hop_us, 2 * hop_us))

    def _answer_us(self, size: int) -> int:
        return self.node.mac.answer_us(self.ack.size + KEY_BYTES + size)
