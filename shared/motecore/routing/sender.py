"""The sending half of `eerfq-plus`: when the packets that a node holds go to its next hop, and go again."""

from ..frame import BROADCAST
from ..frame.packet import KEY_BYTES, Packet
from ..port import NEVER, NO_ACK, SENT
from .base import Routing
from .beacons import Backoff, Beacons
from .custody import Custody
from .gradient import HOP, NO_COST, Gradient
from .plus_frames import ACK, DATA, DEAR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..node import Node
    from .bundling import Bundling
    from .repeats import Repeats
    from .seniority import Seniority

    class PlusSettings(TypedDict, total=False):
        drift_mm_s: int  # 0 to learn it
        queue: int  # for this node's own packets
        naps: bool
        repeats: bool
        grace_us: int  # the age up to which a packet is not late


_HEAD = DATA.size
_ACK_BYTES = ACK.size + KEY_BYTES
_LOSS_ALONE = 16  # the most congestion that heavy random loss makes by itself
_SHOUTS = 6
_TRIES = 12  # sends in a row without an answer, before a node rests and asks around

# What the timer is running for.
_READY = 0  # a gap between sends, or nothing
_SENDING = 1  # nothing: the MAC has the frame
_AWAITING = 2  # an answer
_RESTING = 3  # a better route


class Sender(Routing):
    __slots__ = (
        "_custody",
        "_dear_us",
        "_frame",
        "_frame_at",
        "_quiet_until",
        "_repeats",
        "_state",
        "beacons",
        "gradient",
        "relaying",
    )

    def __init__(self, node: "Node", settings: "PlusSettings") -> None:
        super().__init__(node, settings)
        self.relaying = True
        self.gradient = Gradient(node)
        self.beacons = beacons = Beacons(node, self, settings.get("naps", False))
        drift = settings.get("drift_mm_s", 0)
        self.set_crossing(drift and node.link.range_m * 1_000_000_000 // drift)
        self._custody = Custody(node)
        self._searches = Backoff(beacons.window_us)
        self._setbacks = Backoff(beacons.window_us)
        if not node.sleeps:
            self._seniority: Seniority | None = None
            self._refusals = Backoff(beacons.window_us)
            self._repeats: Repeats | None = None
        self._timer = node.timer(self._wake)
        self._bundling: Bundling | None = None
        if node.sleep:
            self._shout = node.timer(self._shout_alarms)
            self._shouts = 0  # left
        self._state = _READY
        self._wanted = 0  # while resting: a cost below this ends the rest
        self._loop_cost = NO_COST  # our cost when a packet last came back
        self._quiet_until = 0  # the end of our gap, or of an exchange that we overheard
        self._saved = False  # whether the wait for spare duty cycle is over
        self._dear_us = DEAR * node.airtime_us(_ACK_BYTES)
        self._access_us = 0  # what a send takes here beyond its airtime; neighbours are taken to be alike
        self._frame = b""  # the last whole data frame heard, whoever it was for
        self._frame_at = 0

        # Of the packet last sent.
        self._key = b""
        self._size = 0
        self._sent_at = 0
        self._tries = 0
        self._refused = False  # whether the next hop has heard it, and had no room
        self._brief = False  # whether its retries may be reminders
        self._reminds = False  # whether the next or present one is

    def set_crossing(self, crossing_us: int) -> None:
        """How long a node takes to drift one range; 0 in a field that stands still."""
        self.gradient.set_crossing(crossing_us)
        self.beacons.set_crossing(crossing_us)

    def on_waking(self, now: int, is_open: bool) -> None:
        """Each waking starts afresh, and nothing runs between two."""
        self.beacons.stop()
        if self._bundling:
            self._bundling.reset()
        sleep = self.node.sleep
        # A silent leader had most likely gone back to sleep. And over a poor link, tries beat asks.
        if is_open and sleep and (self.beacons.is_cheap or not sleep.search.has_given_up()):
            self.gradient.pardon(sleep.leader)
        if self._state != _SENDING:
            self._state = _READY
            self._tries = self.gradient.congestion = 0
            self._reminds = self._saved = False
            self._timer.stop()
            if is_open:
                self._proceed(now)

    def held(self) -> "list[Packet]":
        return self._custody.packets

    def cost(self, now: int) -> int:
        """What we charge for a packet. A resting node offers no route, so that stale ones die out."""
        return self.gradient.rank(now) if self.relaying and self._state != _RESTING else NO_COST

    def learn(self, now: int, sender: int, cost: int, level: "int | None", is_bare: bool = False) -> None:
        """Note the cost that a neighbour states. A bare frame, a hello or an ask, speaks of no packet."""
        gradient = self.gradient
        gradient.hear(now, sender, cost, level)
        if self._state == _RESTING:
            if gradient.rank(now) < self._wanted:
                self._pause(now, self.node.rng.below(self.beacons.window_us))
        elif is_bare and self._state == _AWAITING and sender == gradient.used:
            self._refused = not self._reminds
            if self._reminds:
                self._reminds = False  # it has not heard the packet
                self._pause(now, 0)
            elif not self.node.sleeps and self.beacons.is_cheap and cost < NO_COST and not self._is_pressed():
                # It may be full for longer than any gap.
                self._quiet_until = now + self._refusals.start(now, self.beacons.soon_us)

    def _heard_of(self, now: int, key: bytes, hops: "int | None") -> None:
        """A neighbour has this packet, `hops` from its origin."""
        if key in self._custody.hops and self._custody.release(now, key, hops) and key == self._key:
            self._key = b""
            self.gradient.judge(now, True)
            if self._state == _AWAITING:
                self._pause(now, self._gap_us(1))

    def _looped(self, now: int) -> None:
        """Rest, unless routes have improved since the last loop: round a lasting one, costs only rise."""
        self.node.count("loops")
        before, self._loop_cost = self._loop_cost, self.gradient.rank(now)
        if self._loop_cost >= before and self._state == _READY:
            self._rest(now, self._setbacks, self._loop_cost - HOP)

    def _forwards_at_once(self, now: int, size: int) -> bool:
        """Send a packet just taken, if nothing holds it up. It then serves as its own acknowledgement."""
        node = self.node
        if (
            self._state == _READY
            and len(self._custody.packets) == 1
            and (node.sleep.allows(now) and now >= self._quiet_until if node.sleep else self._is_quiet(now))
            and node.duty_cycle_allows(now, size)
            and not (self._bundling and self._bundling.gathers(now))
        ):
            self._send(now)
            return True
        return False

    def _make_way(self, now: int, packet: "Packet") -> None:
        """An alarm ends a rest, or a long pause."""
        if not packet.is_alarm():
            return
        if self._state in (_READY, _RESTING):
            self._state = _READY
            self._timer.stop()
            self._quiet_until = min(self._quiet_until, now + self._answer_us(self.node.mtu()))
        if self.node.sleep:
            self._shouts = _SHOUTS
            self._shout.start(now + 16 * self.node.sleep.slot_us)

    def _shout_alarms(self, now: int) -> None:
        """Our next hop may sleep for long, but a sink never does, and takes whatever it overhears."""
        node = self.node
        alarms = [packet for packet in self._custody.packets if packet.is_alarm()][-2:]
        for packet in alarms:
            head = DATA.pack(node.id, self.cost(now), 0, node.energy, BROADCAST)
            ageless = Packet(packet.key, None, packet.message)  # the MAC may keep it for any time
            node.mac.send(now, head + ageless.pack(now), urgent=True)
        self._shouts -= 1
        if alarms and self._shouts and node.sleep:
            self._shout.start(now + node.rng.between(4, 16) * node.sleep.slot_us)

    def _has_alarm(self) -> bool:
        packets = self._custody.packets
        return bool(packets) and packets[0].is_alarm()

    def _is_pressed(self) -> bool:
        return self._has_alarm() or (self._seniority is not None and self._seniority.behind > 0)

    def _proceed(self, now: int) -> None:
        if self._state != _READY or not self._custody.packets or self._timer.due != NEVER:
            return
        node = self.node
        if node.sleep and not node.sleep.allows(now):
            return
        size = _HEAD + self._custody.packets[0].size()
        if self.gradient.rank(now) == NO_COST:
            self._rest(now, self._searches, NO_COST)
        elif self._bundling and self._bundling.gathers(now):
            self._bundling.ask_again(now)
        elif now < self._quiet_until:
            self._timer.start(self._quiet_until + node.rng.below(node.airtime_us(size)))
        elif node.region and not (self._saved or self._has_alarm()):  # leave enough to acknowledge others
            self._saved = True
            self._timer.start(node.region.clear_at(now, size + 8 * _ACK_BYTES))
        else:
            self._send(now)

    def _send(self, now: int) -> None:
        node = self.node
        if not node.sleeps and self._seniority:
            self._seniority.weigh(now, self._frame, self._frame_at, self._refused or not self._key)
        packet = self._custody.packets[0]
        if packet.key != self._key:
            if not self._key or packet.is_alarm():
                self._tries = 0
            self._key = packet.key
            self._refused = False
            self._size = _HEAD + packet.size()
            self._reminds = False
            acks_are_cheap = node.airtime_us(self._size) >= self._dear_us
            self._brief = acks_are_cheap and self._is_quiet(now) and not packet.is_alarm()
        cost = self.beacons.state_cost(now)
        self.gradient.use(self.gradient.next_hop)
        peer = self.gradient.next_hop & BROADCAST
        head = DATA.pack(node.id, cost, self._custody.hops[packet.key], node.energy, peer)
        self._state = _SENDING
        self._saved = False
        self._sent_at = now
        self._timer.stop()
        if self._reminds:
            node.mac.send(now, head + packet.key, None, self._sent, peer)
        elif self._bundling and (bundle := self._bundling.bundle()):
            node.mac.send(now, bundle.head(cost, peer), bundle, self._sent, peer)
        else:
            if not node.sleeps and self._is_lossy() and not self._is_quiet(now):
                # In heavy traffic, a retry's time is dearer than a copy's airtime.
                node.mac.send(now, head + packet.pack(now), to=peer)
                self._sent_at += node.airtime_us(self._size)
            node.mac.send(now, head, packet, self._sent, peer)

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        if outcome == NO_ACK and self._key:  # the MAC has waited for the next hop in our place
            self._state = _AWAITING
            self._wake(now)
            return
        if outcome != SENT:
            self.gradient.use(-1)  # a busy channel is congestion, but no neighbour's fault
            self.gradient.judge(now, False)
        if outcome != SENT or not self._key:
            self._pause(now, self._gap_us(1))
            return
        airtime_us = self.node.airtime_us(self._size)
        self._access_us += (max(0, now - self._sent_at - airtime_us) - self._access_us) >> 2
        self._state = _AWAITING
        self._timer.start(now + self._answer_us(self._size) + 2 * self._access_us + airtime_us)

    def _wake(self, now: int) -> None:
        state, self._state = self._state, _READY
        if state != _AWAITING:
            self._proceed(now)
            return
        self.node.count("retries")
        self.gradient.judge(now, False)
        self._reminds = self._brief
        self._tries += 1
        if self.node.region and self._custody.packets:  # a sink short of airtime answers several at once
            self._custody.end_turn(self._custody.packets[0].origin())
        if self._tries < _TRIES + (0 if self._refused else 2 * self.gradient.patience()):
            self._pause(now, self._gap_us(0))
        else:
            self._rest(now, self._setbacks, self.gradient.rank(now) - HOP)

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
        self._reminds = False
        wait_us = backoff.start(now, self.beacons.longest_us)
        if self.gradient.is_unanswered() and (self.beacons.is_cheap or self.gradient.patience()):
            wait_us = min(wait_us, self.beacons.soon_us)  # over a poor link, most asks come to nothing
        self._timer.start(now + self.node.rng.between(wait_us, wait_us * 3 // 2))
        self.beacons.ask(now)

    # What follows from the link

    def _is_lossy(self) -> bool:
        return self._repeats is not None and self._repeats.is_lossy

    def _is_quiet(self, now: int) -> bool:
        """Whether nothing has gone on nearby for some hops' time, so that a frame will hardly collide."""
        return now > self._quiet_until + 8 * self._answer_us(0)

    def _answer_us(self, size: int) -> int:
        """From the end of a data frame to the end of its usual answer."""
        node = self.node
        return node.mac.answer_us(_ACK_BYTES if node.airtime_us(size) >= self._dear_us else size)

    def _gap_us(self, hops: int) -> int:
        """A random pause, of at least so many hops' time. It doubles with each 4 of congestion."""
        congestion, aside_us = self.gradient.congestion, 0
        hop_us = self.node.mac.hop_us(self._size + self.node.overhead)
        if not self.node.sleeps and self._is_lossy() and len(self._custody.packets) > 1:
            congestion = max(0, congestion - _LOSS_ALONE)
        if self._has_alarm():
            congestion = min(congestion + 4, 12)
        elif not self.node.sleeps:
            if self.node.region and not hops:  # the next hop may be waiting for its duty cycle
                hop_us *= 64
            if self._seniority and self._seniority.behind:
                congestion = max(0, congestion - max(0, self._seniority.behind))
                aside_us = self._seniority.aside_us()
        spread_us = hop_us * (4 + congestion % 4) << congestion // 4 >> 2
        return hop_us * hops + aside_us + self.node.rng.below(spread_us)
