"""When a node of `eerfq-plus` sends a frame without a packet. There is no periodic hello.

A node advertises a route that is new or much cheaper, and answers a node that asks for one. A node
that overhears a costlier route advertises its own. Each hello waits a random time, and is cancelled
if enough neighbours have meanwhile offered as good a cost.
"""

from ..port import NEVER
from .gradient import HOP, NO_COST, TICK_SHIFT, fee, weakness_at
from .plus_frames import ASK, HELLO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame import Frame
    from ..node import Node
    from .sender import Sender

_LONGEST_WAIT_US = 600_000_000
_DAY_S = 86_400
_ALWAYS = 255  # more rivals than will be heard
_MOST_COPIES = 6
_CHEAP_WINDOW_US = 500_000  # on slower links, airtime is too dear to say anything twice
_CROWD = 3  # known neighbours, from which a relay may nap


class Backoff:
    """A wait that doubles while it keeps being needed, and starts afresh once it has not been."""

    def __init__(self, least_us: int) -> None:
        self._least_us = least_us
        self._wait_us = 0
        self.until = 0

    def start(self, now: int, most_us: int) -> int:
        """Returns the wait's length."""
        again = now < self.until + 2 * self._wait_us
        self._wait_us = min(2 * self._wait_us, most_us) if again else self._least_us
        self.until = now + self._wait_us
        return self._wait_us


class Beacons:
    def __init__(self, node: "Node", routing: "Sender", naps: bool) -> None:
        self._node = node
        self._routing = routing
        link = node.link
        # Long enough for a neighbourhood to answer one at a time.
        self.window_us = 12 * (2 * node.airtime_us(HELLO.size) + link.reach_us + link.turnaround_us)
        self._ignored_offers = 0  # unasked hellos since this node was last offered a packet
        self._asking = Backoff(4 * self.window_us)
        self._stated = NO_COST
        self._stated_at = -_DAY_S * 1_000_000
        self._rivals = 0  # how many more offers as good as ours cancel the waiting hello
        self._timer = node.timer(self.advertise)
        self._answered = -1, b""  # the neighbour last answered, and the key of its packet if it had one
        self._answered_at = self._repeats = 0
        self._copies = 1  # of the waiting hello
        self.is_cheap = not node.region and self.window_us < _CHEAP_WINDOW_US
        self._naps = None
        if not node.sleeps and naps:
            from .naps import Naps  # it takes heap, so only relays that nap load it

            self._naps = Naps(routing, self.window_us // 2)
        node.handle(HELLO.kind, HELLO.size, self._heard_hello)
        node.handle(ASK.kind, ASK.size, self._heard_ask)

    def set_crossing(self, crossing_us: int) -> None:
        self.longest_us = max(4 * self.window_us, min(crossing_us // 5 or _LONGEST_WAIT_US, _LONGEST_WAIT_US))
        self.soon_us = max(4 * self.window_us, self.longest_us >> 4)
        self._most_us = crossing_us or _DAY_S * 1_000_000  # between two unasked hellos
        if not self._node.sleeps and self._naps:
            self._naps.longest_us = crossing_us // 5

    def start(self, now: int) -> None:
        if self._node.is_sink:
            self._plan(now, 0, _ALWAYS)
        elif self._node.boot_number > 1:  # the field is probably running, and will not announce itself
            self._plan(now, self.window_us, _ALWAYS)

    def state_cost(self, now: int) -> int:
        """Our cost, for a frame that is about to go. That frame stands in for any waiting hello."""
        self._stated = self._routing.cost(now)
        self._routing.gradient.state(now, self._stated, 8 * self.window_us)
        self._stated_at = now
        self._timer.stop()
        if not self._node.sleeps and self._naps:
            self._naps.stay_up(now, True)
        return self._stated

    def advertise(self, now: int) -> None:
        """State our cost, or ask for a route if we have none."""
        if self._routing.gradient.rank(now) == NO_COST:
            self.ask(now)
        else:
            hello = self._bare(now, HELLO)
            for _ in range(self._copies):
                self._node.mac.send(now, hello)
        self._copies = 1

    def ask(self, now: int) -> None:
        self._asking.start(now, self.longest_us)
        self._node.mac.send(now, self._bare(now, ASK))

    def stop(self) -> None:
        self._timer.stop()

    def copies(self, now: int, peer: int, key: bytes) -> int:
        """How often to send an answer. A neighbour that keeps repeating itself hears few of them."""
        if (peer, key) != self._answered or now > self._answered_at + 4 * self.longest_us:
            self._answered = peer, key
            self._repeats = 0
        self._answered_at = now
        self._repeats += 1
        return min(max(1, self._repeats - 1), _MOST_COPIES if self.is_cheap else 1)

    def was_chosen(self) -> None:
        """A neighbour has made us its next hop."""
        self._ignored_offers = 0

    def overheard(self, now: int, price: int, level: "int | None") -> None:
        """A neighbour was heard paying `price` for its next hop."""
        if self._timer.due != NEVER:
            return
        gradient = self._routing.gradient
        if not self._node.sleeps and self._naps and len(gradient.entries) >= _CROWD:
            self._naps.overheard(now)
        if price <= gradient.floor + HOP and not self._node.is_sink:  # the usual case, told without ranking
            return
        if now - self._stated_at < min(8 * self.window_us << self._ignored_offers, self._most_us):
            return
        own = fee(self._node.energy)
        gain = price - self._routing.cost(now) - weakness_at(level, self._node.link.sensitivity)
        if 16 * gain > 3 * own:
            self._ignored_offers = min(self._ignored_offers + 1, 20)
            self._plan(now, self.window_us * own // (own + 4 * gain), 1)  # the best offer tends to come first

    def _bare(self, now: int, layout: "Frame") -> bytes:
        frame = layout.pack(self._node.id, self.state_cost(now))
        if not self._node.sleeps and (drift := self._routing.gradient.drift):
            frame += drift.word(now >> TICK_SHIFT)
        return frame

    def _read(self, now: int, frame: bytes, level: "int | None") -> "tuple[int, int]":
        """Learn from a hello or an ask, and give its sender and cost."""
        _, sender, cost = HELLO.unpack(frame)
        if not self._node.sleeps and len(frame) > HELLO.size and (drift := self._routing.gradient.drift):
            drift.hear_word(now >> TICK_SHIFT, frame[HELLO.size])
        self._routing.learn(now, sender, cost, level, True)
        return sender, cost

    def _plan(self, now: int, wait_us: int, rivals: int) -> None:
        if self._timer.due == NEVER:
            self._rivals = rivals
            self._timer.start(now + wait_us + self._node.rng.below(self.window_us))
            if not self._node.sleeps and self._naps:
                self._naps.stay_up(now, False)

    def _heard_hello(self, now: int, frame: bytes, level: "int | None") -> None:
        _, theirs = self._read(now, frame, level)
        cost = self._routing.cost(now)
        if cost == NO_COST:
            return
        if self._timer.due == NEVER:
            if self._stated == NO_COST or 2 * (cost + 2 * HOP) < self._stated:
                self._plan(now, 0, 3)
        elif theirs <= cost:
            self._rivals -= 1
            if not self._rivals:
                self._timer.stop()
                self._stated = cost

    def _heard_ask(self, now: int, frame: bytes, level: "int | None") -> None:
        routing = self._routing
        sender, _ = self._read(now, frame, level)
        if routing.cost(now) < NO_COST:
            self._copies = self.copies(now, sender, b"")
            self._plan(now, 0, _ALWAYS if self._node.is_sink else 2)
        elif routing.relaying and now >= self._asking.until:
            self._plan(now, self.window_us, _ALWAYS)
