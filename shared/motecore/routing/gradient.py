"""The cost gradient of `eerfq-plus`: who is near, what each charges to reach a sink, and who is cheapest.

A node's fee grows as its battery empties. Its cost is its fee plus the price of its cheapest
neighbour. A price is that neighbour's cost, plus the fee for each retry that the link is expected
to need, judged by its level, its record and how long ago it was heard.

A neighbour that charges a hop more than we lately did may be counting on us, by a cost that is out of
date. So it is not chosen until our higher cost, or our loss of a route, has had time to spread.
"""

from ..memo import remembered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..node import Node
    from .drift import Drift

HOP = 16  # the fee of a node with a full battery
NO_COST = 0xFFFF  # no route

_SIZE = 12
TICK_SHIFT = 20  # entries are dated in ticks of about a second, which stay small integers
_MOST_MISSES = 6  # frames in a row that a silent neighbour with a clean record may leave unanswered
_MOST_CONGESTION = 32
_SAFE_MARGIN = 80  # tenths of a dB above the sensitivity, from which a link counts as sound
_MOST_SHORT = 120  # of that margin. A frame from below the sensitivity came by a lucky fade

# In sixteenths of a retry.
_AGEING = 48  # for each crossing time that a neighbour has been silent
_GONE = 120  # more of the same for each miss: it has probably drifted off
_SWITCH = 3  # against any neighbour but the one in use

# An entry's fields.
_COST = 0
_HEARD = 1
_WEAKNESS = 2  # sixteenths of a retry, as its level predicts
_RECORD = 3  # and as our own sends to it do
_MISSES = 4  # since it was last heard


def fee(energy: int) -> int:
    """HOP on a full battery, and 7 times that on an empty one."""
    return HOP * 295 // (energy + 40)


@remembered
def weakness_at(level: "int | None", sensitivity: int) -> int:
    """The sixteenths of a retry that a frame's level predicts."""
    short = 0 if level is None else min(_MOST_SHORT, sensitivity + _SAFE_MARGIN - level)
    return short * short // 100 if short > 0 else 0


class Gradient:
    def __init__(self, node: "Node") -> None:
        self._node = node
        self._crossing = 0  # in ticks
        if not node.sleeps:
            self.drift: Drift | None = None
        self.entries: dict[int, list[int]] = {}
        self.used = -1  # the neighbour last sent to
        self.congestion = 0  # rises with each unanswered frame
        self.next_hop = -1  # as of the last `rank`
        self.cost = 0 if node.is_sink else NO_COST
        self._lowest = NO_COST  # of the costs that we have lately stated
        self._lost_at = -1  # since when we have stated that we have no route
        self.floor = 0  # no price is below this, so our cost is above it
        self._fee = HOP
        self._rival = 0  # no neighbour but `next_hop` has a price below this. Time only raises prices
        self._bar = NO_COST  # in a still crowd, a price that has been found too high for a place in the table
        self._ranked = -1  # the tick of the last ranking, or -1 if an entry has changed since

    def set_crossing(self, crossing_us: int) -> None:
        self._crossing = crossing_us and max(1, crossing_us >> TICK_SHIFT)
        self._ranked = self._rival = -1
        self._bar = NO_COST

    def hear(self, now: int, peer: int, cost: int, level: "int | None") -> None:
        entries = self.entries
        entry = entries.get(peer)
        if not entry and cost >= self._bar:
            return
        weakness = 0 if level is None else weakness_at(level, self._node.link.sensitivity)
        tick = now >> TICK_SHIFT
        if entry:
            if not self._node.sleeps and (peer == self.used or entry[_MISSES]) and self.drift:
                self.drift.heard(tick, tick - entry[_HEARD], entry[_MISSES])
            if cost > entry[_COST]:
                self._bar = NO_COST
            entry[_COST] = cost
            entry[_HEARD] = tick
            entry[_WEAKNESS] = weakness = (entry[_WEAKNESS] + weakness) >> 1
            entry[_MISSES] = 0
        elif cost + weakness >= self._bar or peer == self._node.id or self._node.is_sink:
            return
        elif len(entries) < _SIZE or self._make_room(now, peer, cost + weakness + _SWITCH):
            entries[peer] = [cost, tick, weakness, 0, 0]
        else:
            return
        self._ranked = -1
        if cost < self.floor:
            self.floor = cost
        if cost < self._rival and peer != self.next_hop:
            self._rival = min(self._rival, cost + weakness + _SWITCH * (peer != self.used))

    def _make_room(self, now: int, peer: int, price: int) -> bool:
        """Forget the costliest neighbour, if a new one is cheaper and could become the next hop."""
        sleep = self._node.sleep
        if peer in (sleep.leader, sleep.candidate) if sleep else price < self.rank(now) + HOP:
            highest, costliest = max([(self._price(one, now >> TICK_SHIFT), one) for one in self.entries])
            if price < highest:
                del self.entries[costliest]
                return True
        if not (self._node.sleeps or self._crossing):
            self._bar = price - _SWITCH
        return False

    def state(self, now: int, cost: int, spread_us: int) -> None:
        """Neighbours are being told this cost. Those behind us all know it within `spread_us`."""
        if self._node.sleeps:  # sleep has its own rule against loops
            return
        if cost < NO_COST:
            self._lost_at = -1
            if self.drift or not self._crossing:  # drift outdates it, but what was learnt may be only fading
                self._lowest = min(self._lowest, cost)
        elif self._lost_at < 0:
            self._lost_at = now
        elif now - self._lost_at > spread_us:
            self._lowest = NO_COST
            self._ranked = -1

    def patience(self) -> int:
        """How many more frames than usual the neighbour in use may miss, going by its record."""
        entry = self.entries.get(self.used)
        return max(0, entry[_RECORD] - 2 * entry[_MISSES]) if entry else 0

    def pardon(self, peer: int) -> None:
        """Let a silent neighbour be tried a few times more."""
        entry = self.entries.get(peer)
        if entry:
            entry[_MISSES] = max(0, entry[_MISSES] - 2 * _MOST_MISSES)
            self._ranked = self._rival = -1

    def is_unanswered(self) -> bool:
        """Whether a neighbour offered a route, and has since been silent to our frames."""
        return any(entry[_COST] < NO_COST and entry[_MISSES] for entry in self.entries.values())

    def use(self, peer: int) -> None:
        """The next `judge` is of a frame to this neighbour; -1 if no neighbour is to blame."""
        if peer != self.used:
            self.used, self._rival = peer, 0

    def judge(self, now: int, answered: bool) -> None:
        """How a frame sent to `used` fared. A miss counts for little, as it is most often a collision."""
        most = _MOST_CONGESTION // 2 if self._node.sleeps else _MOST_CONGESTION  # a pause must fit a waking
        if self.congestion or self.used != self.next_hop:
            self._rival = 0
        if not answered:
            self._bar = NO_COST
        self.congestion = self.congestion * 5 // 8 if answered else min(self.congestion + 2, most)
        entry = self.entries.get(self.used)
        if entry:
            entry[_RECORD] = entry[_RECORD] * 3 // 4 if answered else min(entry[_RECORD] + 2, 255)
            entry[_MISSES] = 0 if answered else entry[_MISSES] + 1
            if not self._node.sleeps and self.drift and not answered:
                tick = now >> TICK_SHIFT
                self.drift.missed(tick, tick - entry[_HEARD], entry[_MISSES])
        if not self._node.sleeps and answered and self._lowest < self.cost:
            self._lowest += self.cost - self._lowest + 7 >> 3
        self._ranked = -1

    def rank(self, now: int) -> int:
        """Bring `next_hop` and `cost` up to date, and return the cost."""
        tick = now >> TICK_SHIFT
        if self._ranked == tick or self._node.is_sink:
            return self.cost
        self._ranked = tick
        own = fee(self._node.energy)
        if own != self._fee:
            self._fee, self._rival = own, 0
        price = self._price(self.next_hop, tick) if self._rival > 0 else NO_COST
        if price >= self._rival or price >= NO_COST - own:
            price = self._choose(tick)
        self.cost = own + price
        return self.cost

    def _choose(self, tick: int) -> int:
        """Make the cheapest safe neighbour the next hop, and return its price."""
        sleep = self._node.sleep
        cheapest, rival, best = NO_COST - self._fee, NO_COST, -1
        for peer in (sleep.leader, sleep.candidate) if sleep else self.entries:  # no other is awake
            price = self._price(peer, tick)
            # Ties go by id, never by the table's order.
            if (price < cheapest or (price == cheapest and peer < best)) and (
                self._node.sleeps or peer == self.next_hop or self.entries[peer][_COST] < self._lowest + HOP
            ):
                price, cheapest, best = cheapest, price, peer
            if price < rival:
                rival = price
        self.next_hop, self._rival = best, 0 if sleep else rival
        if not self._node.sleeps:
            self.floor = min([entry[_COST] for entry in self.entries.values()] or [0])
        return cheapest

    def _price(self, peer: int, tick: int) -> int:
        entry = self.entries.get(peer)
        if not entry:
            return NO_COST
        price, heard, retries, record, misses = entry
        sleep = self._node.sleep
        age = self._crossing and ((tick - heard) << 8) // self._crossing  # in 256ths of a crossing
        most_misses = 2 * _MOST_MISSES if self._node.sleeps else _MOST_MISSES  # no other neighbour is awake
        if age > 512 or (misses and misses >= most_misses + max(0, record - 2 * misses)):
            return NO_COST
        retries += record + (age * (_AGEING + _GONE * misses) >> 8)
        if peer != self.used:  # under congestion, each further path only adds collisions
            retries += _SWITCH + self.congestion // 2
        price += self._fee * retries >> 4
        return price + sleep.surcharge(peer) if sleep else price
