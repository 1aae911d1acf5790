"""`eerfq-plus`, the default: packets go down a cost gradient, one acknowledged hop at a time.

A node keeps each packet that it has taken until another has it. What it cannot take it refuses, so
overload and lost routes push back to the sources instead of losing packets on the way.
This is the half that takes packets and answers for them; `sender` has the other.
"""

from ..frame.packet import KEY_BYTES, LEAST_BYTES, unpack
from ..memo import remembered
from ..port import NO_ROUTE, QUEUE_FULL, TOO_LONG
from .custody import DUPLICATE, LOOPED
from .gradient import HOP, NO_COST, fee
from .plus_frames import ACK, DATA
from .sender import Sender

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..layer import State
    from ..node import Node
    from .sender import PlusSettings

_HEAD = DATA.size
_KEY_END = _HEAD + KEY_BYTES
_ACK_BYTES = ACK.size + KEY_BYTES
MOST_OWED = 7  # keys in an ack, after its first

_LAST_HOP = 255
_KEY_STEP = 0x9E37  # 65,536 over the golden ratio: keys that were close stay apart, however often each steps

_RELAYED = 12  # room for others' packets
_ALARM_ROOM = 16  # beyond that


@remembered
def _read_data(frame: bytes) -> "tuple[int, int, int, int, int, bytes, bool]":
    """Its sender, cost, price paid, hops, next hop and key, and whether the packet is all there."""
    _, sender, cost, hops, energy, next_hop = DATA.unpack(frame)
    is_whole = len(frame) >= _HEAD + LEAST_BYTES
    return sender, cost, cost - fee(energy), hops, next_hop, frame[_HEAD:_KEY_END], is_whole


class EerfqPlus(Sender):
    __slots__ = ("_has_turns",)
    head_bytes = _HEAD
    sleeps = True

    def __init__(self, node: "Node", settings: "PlusSettings") -> None:
        super().__init__(node, settings)
        self._capacity = settings.get("queue", 32)
        if not node.sleeps:
            self._has_turns = node.mac.latency_us(0) > 0  # which keep us clear of others' answers
        self._owed = b""  # at a sink: the keys that it had no duty cycle left to acknowledge
        node.handle(DATA.kind, _KEY_END, self._heard_data)
        node.handle(ACK.kind, _ACK_BYTES, self._heard_ack)
        # Each of these takes heap, so only its users load it.
        if node.sleep:
            from .bundling import Bundling

            self._bundling = Bundling(
                node.sleep, self._custody, self._heard_data, self._heard_ack, self._proceed
            )
        if not (node.sleeps or settings.get("drift_mm_s")):
            from .drift import Drift

            self.gradient.drift = Drift(self)
        if not node.sleeps and settings.get("repeats"):
            from .repeats import Repeats

            self._repeats = Repeats(node)
        if not (node.sleeps or node.is_sink) and "grace_us" in settings:
            from .seniority import Seniority

            self._seniority = Seniority(node, self._custody.packets, settings["grace_us"])

    def start(self, now: int) -> None:
        self.beacons.start(now)

    def submit(self, now: int, packet: "Packet") -> None:
        node = self.node
        if packet.size() > self.payload_room():
            node.drop(now, packet, TOO_LONG)
        elif self._custody.count(node.id) >= self._capacity + _ALARM_ROOM * packet.is_alarm():
            node.drop(now, packet, NO_ROUTE if self.gradient.rank(now) == NO_COST else QUEUE_FULL)
        else:
            self._custody.take(packet, 0)
            self._make_way(now, packet)
            self._proceed(now)

    def set_relaying(self, on: bool) -> None:
        self.relaying = on

    def next_hop(self, now: int) -> int:
        self.gradient.rank(now)
        return self.gradient.next_hop

    def advertise(self, now: int) -> None:
        self.beacons.advertise(now)

    def state(self) -> "State":
        gradient = self.gradient
        if gradient.next_hop < 0:
            return {"next_hop": None, "value_milli": None}
        return {"next_hop": gradient.next_hop, "value_milli": -1000 * gradient.cost // HOP}

    def _heard_ack(self, now: int, frame: bytes, level: "int | None") -> None:
        _, sender, cost, hops = ACK.unpack(frame)
        self.learn(now, sender, cost, level)
        if not self.node.sleeps and self._repeats:
            self._repeats.heard_ack(frame)
        if self._custody.packets:
            for at in range(ACK.size, len(frame), KEY_BYTES):
                self._heard_of(now, frame[at : at + KEY_BYTES], hops if cost else None)

    def _heard_data(self, now: int, frame: bytes, level: "int | None") -> None:
        node = self.node
        sender, cost, price, hops, next_hop, key, is_whole = _read_data(frame)
        if is_whole:
            self._frame = frame
            self._frame_at = now
            if node.is_sink:
                self._custody.deliver(now, node.packet_in(now, frame, _HEAD))
        if next_hop == node.id:
            self.gradient.hear(now, sender, NO_COST, level)  # its route is through us
            self.beacons.was_chosen()
            ack_bytes = _ACK_BYTES + len(self._owed)
            if node.duty_cycle_allows(now, ack_bytes) or (
                frame is self._frame
                and unpack(now, frame, _HEAD).is_alarm()
                and node.duty_cycle_allows(now, ack_bytes, True)
            ):
                self._offered(now, sender, key, min(hops + 1, _LAST_HOP))
            elif node.is_sink and frame is self._frame and key not in self._owed:
                self._owed = (key + self._owed)[
                    : min(MOST_OWED * KEY_BYTES, node.mtu() - _ACK_BYTES & -KEY_BYTES)
                ]
            return
        self.learn(now, sender, cost, level)
        if node.sleeps or not self._has_turns:
            answered_us = now + self._answer_us(len(frame)) * 3 // 4
            if answered_us > self._quiet_until:
                self._quiet_until = answered_us
        if self._custody.packets:
            self._heard_of(now, key, hops)
        if cost < NO_COST:
            self.beacons.overheard(now, price, level)

    def _offered(self, now: int, sender: int, key: bytes, hops: int) -> None:
        """Take a packet and say so, or refuse it with a hello."""
        node = self.node
        custody = self._custody
        beacons, bundling = self.beacons, self._bundling
        size = len(self._frame)
        if self._frame[_HEAD:_KEY_END] != key or now - self._frame_at > beacons.longest_us:
            beacons.advertise(now)
            return
        packet = node.packet_in(self._frame_at, self._frame, _HEAD)
        if node.post:
            node.post.came(now, packet, sender, True)
        count = hops
        if hops == _LAST_HOP:  # under a new key it can count afresh; a sink knows a packet by its stamp
            packet.key = key[:2] + ((key[2] << 8 | key[3]) + _KEY_STEP & 0xFFFF).to_bytes(2, "big")
            count = 0
        kind = DUPLICATE if node.is_sink else custody.classify(packet, count)
        if kind != DUPLICATE:
            # The more of the room an origin has, the sooner it is refused; so none can crowd out the rest.
            relayed = len(custody.packets) - custody.count(node.id)
            used = relayed + custody.count(packet.origin())
            if packet.is_alarm():
                used -= _ALARM_ROOM
                self._make_way(now, packet)
            elif not node.sleeps and self._seniority:
                used = self._seniority.room_used(now, packet, used, relayed)
            if used >= _RELAYED or size > node.mtu() or self.cost(now) == NO_COST:
                if not (bundling and bundling.is_opening and node.mac.queue):
                    beacons.advertise(now)
                return
            custody.take(packet, count)
            if kind == LOOPED or not count:  # so many hops are a loop too
                self._looped(now)
            elif self._forwards_at_once(now, size):
                return
        if bundling and bundling.is_opening:
            bundling.acknowledge(beacons.state_cost(now), hops, key)
        else:
            ack = ACK.pack(node.id, beacons.state_cost(now), hops) + key + self._owed
            if not node.sleeps and self._repeats:
                copies = self._repeats.answers(now, ack, size)
            else:
                copies = [ack] * beacons.copies(now, sender, key)
            for copy in copies:
                node.mac.send(now, copy, to=sender, urgent=True)
            self._owed = b""
        self._proceed(now)
