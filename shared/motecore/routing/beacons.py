"""When a node of `eerfq-plus` speaks without a packet to send. There is no periodic hello.

It announces a route that is new or much cheaper, answers a node that asks, and volunteers to one
that it hears paying too much. Each hello waits a random time, and is called off if enough
neighbours have meanwhile offered as good a cost.
"""

from ..compat import const
from ..frame import header, sender_of
from ..port import NEVER
from .gradient import HOP, NO_COST, T

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..node import Node
    from .plus import EerfqPlus

_HELLO = const(0x44)
_ASK = const(0x45)
_BYTES = const(5)
_LONGEST_WAIT_US = const(600_000_000)


class Backoff:
    """A wait that doubles while it keeps being needed, and starts afresh once it has not been."""

    def __init__(self, least_us: int, most_us: int) -> None:
        self._least_us = least_us
        self._most_us = max(most_us, least_us)
        self._wait_us = 0
        self.until = 0

    def begin(self, now: int) -> int:
        """Start a wait, and return its length."""
        again = now < self.until + 2 * self._wait_us
        self._wait_us = min(2 * self._wait_us, self._most_us) if again else self._least_us
        self.until = now + self._wait_us
        return self._wait_us


class Beacons:
    def __init__(self, node: "Node", routing: "EerfqPlus", crossing_us: int) -> None:
        self._node = node
        self._routing = routing
        link = node.link
        # Long enough for a neighbourhood to answer one at a time.
        self.window_us = T.get("win", 12) * (2 * node.airtime_us(_BYTES) + link.reach_us + link.turnaround_us)
        self.longest_us = max(4 * self.window_us, min(crossing_us // 5 or _LONGEST_WAIT_US, _LONGEST_WAIT_US))
        self._asking = Backoff(4 * self.window_us, self.longest_us)
        self._shy_us = T.get("shy", 16) * self.window_us
        self._most_shy_us = max(crossing_us or 144 * _LONGEST_WAIT_US, self._shy_us)
        self._spurned = 0  # times that this node has volunteered since it was last given a packet
        self._said = NO_COST
        self._said_at = -self._shy_us
        self._rivals = 0  # how many more offers as good as ours call off the waiting hello
        self._timer = node.timer(self.speak)
        node.handle(_HELLO, _BYTES, self._heard_hello)
        node.handle(_ASK, _BYTES, self._heard_ask)

    def start(self, now: int) -> None:
        if self._node.is_sink:
            self._plan(now, 0, 255)
        elif self._node.boot_number > 1:  # the field is probably running, and will not announce itself
            self._plan(now, self.window_us, 255)

    def head(self, now: int, kind: int) -> bytes:
        """The start of every frame: its kind, our id and our cost."""
        self._said = self._routing.cost(now)
        self._said_at = now
        self._timer.stop()
        return header(kind, self._node.id) + self._said.to_bytes(2, "big")

    def speak(self, now: int) -> None:
        """Say our cost, or ask for a route if we have none."""
        if self._routing.gradient.rank(now) == NO_COST:
            self.ask(now)
        else:
            self._node.mac.send(now, self.head(now, _HELLO))

    def ask(self, now: int) -> None:
        self._asking.begin(now)
        self._node.mac.send(now, self.head(now, _ASK))

    def chosen(self) -> None:
        self._spurned = 0

    def volunteer(self, now: int, price: int, level: "int | None") -> None:
        """A neighbour was heard paying `price` for its next hop."""
        if now - self._said_at < min(self._shy_us << self._spurned, self._most_shy_us):
            return
        gradient = self._routing.gradient
        gain = price - self._routing.cost(now) - gradient.weakness(level)
        fee = gradient.fee(self._node.energy)
        if gain > fee * T.get("margin", 4) >> 4 and self._timer.due == NEVER:
            self._spurned = min(self._spurned + 1, 20)
            self._plan(now, self.window_us * fee // (fee + 4 * gain), 1)

    def announce(self, now: int) -> None:
        """Pass on good news: a first route, or one far cheaper than our neighbours know of."""
        cost = self._routing.cost(now)
        if cost < NO_COST and (self._said == NO_COST or cost + 2 * HOP < self._said * T.get("news", 8) >> 4):
            self._plan(now, 0, 3)

    def _plan(self, now: int, after_us: int, rivals: int) -> None:
        if self._timer.due == NEVER:
            self._rivals = rivals
            self._timer.start(now + after_us + self._node.rng.below(self.window_us))

    def _heard_hello(self, now: int, frame: bytes, level: "int | None") -> None:
        cost = self._routing.learn(now, frame, level)
        if self._timer.due != NEVER and cost <= self._routing.cost(now) < NO_COST:
            self._rivals -= 1
            if self._rivals <= 0:
                self._timer.stop()
                self._said = self._routing.cost(now)
                return
        self.announce(now)

    def _heard_ask(self, now: int, frame: bytes, level: "int | None") -> None:
        routing = self._routing
        routing.gradient.forget(sender_of(frame))
        if not routing.relaying:
            return
        cost = routing.cost(now)
        if cost < NO_COST:
            self._plan(now, 0, 255 if self._node.is_sink else 2)
        elif now >= self._asking.until:
            self._plan(now, self.window_us, 255)
