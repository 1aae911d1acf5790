"""`eerfq-plus`, the default: packets go down a cost gradient, one acknowledged hop at a time.

    every frame   kind, sender u16, cost u16
    0x42 data     ... hops u8, energy u8, next hop u16, packet
    0x43 ack      ... hops u8, key
    0x44 hello, 0x45 ask

A node keeps each packet that it has taken until another has it. What it cannot take it refuses, so
overload and lost routes push back to the sources instead of losing packets on the way.
"""

from ..compat import const
from ..frame.packet import KEY_BYTES, LEAST_BYTES
from ..port import NEVER, NO_ROUTE, QUEUE_FULL, SENT, TOO_LONG
from .base import Routing
from .beacons import Backoff, Beacons
from .custody import DUPLICATE, LOOPED, Custody
from .gradient import HOP, NO_COST, Gradient, T

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..layer import Settings
    from ..node import Node

_DATA = const(0x42)
_ACK = const(0x43)
_HEAD = const(9)
_ACK_BYTES = const(10)

_RELAYED = const(12)  # room for others' packets
_TRIES = const(6)  # sends in a row without an answer, before a node rests and asks around
_MOST_STRAIN = const(24)

# What the timer is running for.
_READY = const(0)  # a gap between packets, or nothing
_SENDING = const(1)  # nothing: the MAC has the frame
_AWAITING = const(2)  # an acknowledgement
_RESTING = const(3)  # a better route


class EerfqPlus(Routing):
    """Set `relaying` to False to keep a node out of others' routes. It still sends its own packets."""

    head_bytes = _HEAD

    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        drift_mm_s: int = settings.get("drift_mm_s", 0)
        crossing_us = drift_mm_s and node.link.range_m * 1_000_000_000 // drift_mm_s
        self.relaying = True
        self.gradient = Gradient(node, crossing_us)
        self._beacons = Beacons(node, self, crossing_us)
        self._custody = Custody(node)
        self._room: int = settings.get("queue", 32)  # for this node's own packets
        self._searches = Backoff(self._beacons.window_us, self._beacons.longest_us)
        self._setbacks = Backoff(self._beacons.window_us, self._beacons.longest_us)
        self._loop_cost = NO_COST
        self._timer = node.timer(self._wake)
        self._state = _READY
        self._key = b""  # of the packet last sent
        self._named = -1  # to whom
        self._tries = 0
        self._strain = 0  # rises with each unanswered frame; sets the gap between sends
        self._wanted = 0  # while resting: a cost below this ends the rest
        self._quiet_until = 0  # the end of our gap, or of an exchange that we overheard
        self._sent_at = 0
        self._access_us = 0  # what a send takes here beyond its airtime; neighbours are taken to be alike
        self._saved = False  # whether the wait for spare duty cycle is over
        node.handle(_DATA, _HEAD + LEAST_BYTES, self._heard_data)
        node.handle(_ACK, _ACK_BYTES, self._heard_ack)

    def start(self, now: int) -> None:
        self._beacons.start(now)

    def submit(self, now: int, packet: "Packet") -> None:
        node = self.node
        if _HEAD + packet.size() > node.mtu():
            node.drop(now, packet, TOO_LONG)
        elif self._custody.count(node.id) >= self._room:
            node.drop(now, packet, NO_ROUTE if self._state == _RESTING else QUEUE_FULL)
        else:
            self._custody.take(packet, 0)
            self._proceed(now)

    def held(self) -> "list[Packet]":
        return self._custody.packets

    def state(self) -> "Settings":
        gradient = self.gradient
        if gradient.next_hop < 0:
            return {"next_hop": None, "value_milli": None}
        return {"next_hop": gradient.next_hop, "value_milli": -1000 * (gradient.price + HOP) // HOP}

    def cost(self, now: int) -> int:
        """What we charge for a packet. A resting node offers no route, so that stale ones die out."""
        return self.gradient.rank(now) if self.relaying and self._state != _RESTING else NO_COST

    def learn(self, now: int, frame: bytes, level: "int | None") -> int:
        """Note the cost that a frame's sender states, and return it."""
        cost = frame[3] << 8 | frame[4]
        sender = frame[1] << 8 | frame[2]
        if sender != self.node.id and not self.node.is_sink:
            self.gradient.hear(now, sender, cost, level)
            if self._state == _RESTING and self.gradient.rank(now) < self._wanted:
                self._pause(now, self.node.rng.below(self._beacons.window_us))
        return cost

    # Receiving

    def _heard_ack(self, now: int, frame: bytes, level: "int | None") -> None:
        cost = self.learn(now, frame, level)
        self._heard_of(now, frame[6:_ACK_BYTES], frame[5] if cost else None)

    def _heard_data(self, now: int, frame: bytes, level: "int | None") -> None:
        node = self.node
        if frame[7] << 8 | frame[8] == node.id:
            self._offered(now, frame)
            return
        cost = self.learn(now, frame, level)
        self._heard_of(now, frame[_HEAD : _HEAD + KEY_BYTES], frame[5])
        if node.is_sink:
            self._custody.deliver(now, node.packet_in(now, frame, _HEAD))
        if cost < NO_COST:
            self._beacons.volunteer(now, cost - self.gradient.fee(frame[6]), level)
        self._quiet_until = max(self._quiet_until, now + self._answer_us(len(frame)) * T.get("nav", 4) // 4)

    def _heard_of(self, now: int, key: bytes, hops: "int | None") -> None:
        """A neighbour has this packet, `hops` from its origin."""
        if key in self._custody.hops and self._custody.release(now, key, hops) and key == self._key:
            self._tries = 0
            self._strain = max(0, self._strain - T.get("relax", 1))
            self._key = b""
            if self._state == _AWAITING:
                self._pause(now, self._gap_us(T.get("gap", 4)))

    def _offered(self, now: int, frame: bytes) -> None:
        node = self.node
        custody = self._custody
        packet = node.packet_in(now, frame, _HEAD)
        hops = frame[5] + 1 & 255
        self._beacons.chosen()
        self.gradient.forget(frame[1] << 8 | frame[2])  # its route is through us
        if node.is_sink:
            custody.deliver(now, packet)
        if not self._lawful(now, _ACK_BYTES):
            return
        kind = DUPLICATE if node.is_sink else custody.classify(packet, hops)
        if kind != DUPLICATE:
            if not self._admits(now, packet, len(frame)):
                self._beacons.speak(now)
                return
            custody.take(packet, hops)
            if kind == LOOPED or not hops:  # 256 hops are a loop too
                self._looped(now)
            elif self._forwards_at_once(now, len(frame)):
                self._send(now)
                return
        node.mac.send(now, self._beacons.head(now, _ACK) + bytes((hops,)) + packet.key, urgent=True)
        self._proceed(now)

    def _looped(self, now: int) -> None:
        """Rest, unless routes have improved since the last loop: round a lasting one, costs only rise."""
        self.node.count("loops")
        before, self._loop_cost = self._loop_cost, self.gradient.rank(now)
        if self._loop_cost >= before and self._state == _READY:
            self._rest(now, self._setbacks, self._loop_cost - HOP)

    def _admits(self, now: int, packet: "Packet", size: int) -> bool:
        """The more of the room an origin has, the sooner it is refused; so none can crowd out the rest."""
        custody = self._custody
        used = len(custody.packets) - custody.count(self.node.id) + custody.count(packet.origin())
        return used < _RELAYED and size <= self.node.mtu() and self.cost(now) < NO_COST

    def _forwards_at_once(self, now: int, size: int) -> bool:
        """Whether the forwarded packet can serve as its own acknowledgement."""
        return (
            self._state == _READY
            and len(self._custody.packets) == 1
            and self._answer_bytes(size) == size
            and self._lawful(now, size)
        )

    def _answer_bytes(self, size: int) -> int:
        """The longest answer to a data frame. Where every frame has a long preamble, an ack saves little."""
        airtime_us = self.node.airtime_us
        return size if T.get("implicit", 3) * airtime_us(_ACK_BYTES) > airtime_us(size) else _ACK_BYTES

    def _answer_us(self, size: int) -> int:
        """From the end of a data frame to the end of its answer."""
        link = self.node.link
        return 2 * (link.reach_us + link.turnaround_us) + self.node.airtime_us(self._answer_bytes(size))

    def _lawful(self, now: int, size: int) -> bool:
        clear_at = self.node.clear_at
        return not clear_at or clear_at(now, size) <= now

    # Sending

    def _proceed(self, now: int) -> None:
        if self._state != _READY or not self._custody.packets or self._timer.due != NEVER:
            return
        node = self.node
        size = _HEAD + self._custody.packets[0].size()
        if self.gradient.rank(now) == NO_COST:
            self._rest(now, self._searches, NO_COST)
        elif now < self._quiet_until:
            self._timer.start(self._quiet_until + node.rng.below(node.airtime_us(size)))
        elif node.clear_at and not self._saved:  # leave enough of the duty cycle to acknowledge others
            self._saved = True
            self._timer.start(node.clear_at(now, size + 8 * _ACK_BYTES))
        else:
            self._send(now)

    def _send(self, now: int) -> None:
        node = self.node
        packet = self._custody.packets[0]
        head = self._beacons.head(now, _DATA)
        self._named = named = self.gradient.next_hop
        self._key = packet.key
        self._state = _SENDING
        self._saved = False
        self._sent_at = now
        self._timer.stop()
        fields = bytes((self._custody.hops[packet.key], node.energy, named >> 8, named & 255))
        node.mac.send(now, head + fields, packet, self._sent)

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        if outcome != SENT or not packet or not self._key:
            self._strain = min(self._strain + 1, _MOST_STRAIN)
            self._pause(now, self._gap_us(4))
            return
        size = _HEAD + packet.size()
        airtime_us = self.node.airtime_us(size)
        self._access_us += (max(0, now - self._sent_at - airtime_us) - self._access_us) >> 2
        self._state = _AWAITING
        self._timer.start(now + self._answer_us(size) + 2 * self._access_us + airtime_us)

    def _wake(self, now: int) -> None:
        state, self._state = self._state, _READY
        if state != _AWAITING:
            self._proceed(now)
            return
        self.node.count("retries")
        self.gradient.miss(self._named)
        self._strain = min(self._strain + T.get("strain", 2), _MOST_STRAIN)
        self._tries += 1
        if self._tries >= T.get("tries", _TRIES):
            self._rest(now, self._setbacks, self.gradient.rank(now) - HOP)
        else:
            self._pause(now, self._gap_us(0))

    def _gap_us(self, quarters: int) -> int:
        """A random pause, of at least so many quarters of a hop's time. It doubles with each 4 of strain."""
        link = self.node.link
        hop_us = self.node.airtime_us(min(48, link.mtu)) + link.reach_us + link.turnaround_us
        spread_us = hop_us * (4 + self._strain % 4) << self._strain // 4 >> 2
        return hop_us * quarters // 4 + self.node.rng.below(spread_us)

    def _pause(self, now: int, wait_us: int) -> None:
        self._state = _READY
        self._timer.stop()
        self._quiet_until = max(self._quiet_until, now + wait_us)
        self._proceed(now)

    def _rest(self, now: int, backoff: Backoff, wanted: int) -> None:
        """Ask around, and keep our packets until the cost falls below `wanted` or the rest is over."""
        self._state = _RESTING
        self._wanted = wanted
        self._tries = 0
        wait_us = backoff.begin(now)
        self._timer.start(now + self.node.rng.between(wait_us, wait_us * 3 // 2))
        self._beacons.ask(now)
