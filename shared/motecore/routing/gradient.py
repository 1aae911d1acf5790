"""The cost gradient of `eerfq-plus`: who is near, what each charges to reach a sink, and who is cheapest.

A node's fee is HOP times its full charge over what is left. Its cost is its fee plus the price of
its cheapest neighbour. A price is that neighbour's cost, plus the fee for each retry that the link
is expected to need, judged by its level, its record and how long ago it was heard.
"""

from ..compat import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..node import Node

HOP = 16  # the fee of a node with a full battery
NO_COST = 0xFFFF  # no route

_SIZE = const(12)
_TICK_SHIFT = const(20)  # entries are dated in ticks of about a second, which stay small integers
_MOST_MISSES = const(4)  # unanswered frames in a row that end an entry
_SAFE_MARGIN = const(80)  # tenths of a dB above the sensitivity, from which a link counts as sound

# An entry's fields. Doubt and weakness are expected retries, in sixteenths.
_COST = const(0)
_HEARD = const(1)
_WEAKNESS = const(2)
_DOUBT = const(3)
_MISSES = const(4)

T: "dict[str, int]" = {}


class Gradient:
    def __init__(self, node: "Node", crossing_us: int) -> None:
        """`crossing_us` is how long a node takes to drift one range; 0 in a field that stands still."""
        self._node = node
        self._crossing = crossing_us and max(1, crossing_us >> _TICK_SHIFT)
        self._entries: dict[int, list[int]] = {}
        self.next_hop = -1  # as of the last `rank`
        self.price = 0 if node.is_sink else NO_COST
        self._dearest = -1
        self._dearest_price = NO_COST
        self._ranked = -1  # the tick of the last ranking, or -1 if an entry has changed since

    def fee(self, energy: int) -> int:
        return HOP * 255 // max(energy, 5)

    def weakness(self, level: "int | None") -> int:
        """The retries, in sixteenths, to expect of a link that delivers this level."""
        if level is None:
            return 0
        short = min(_SAFE_MARGIN, self._node.link.sensitivity + _SAFE_MARGIN - level)
        return short * short // 100 if short > 0 else 0

    def hear(self, now: int, peer: int, cost: int, level: "int | None") -> None:
        entries = self._entries
        entry = entries.get(peer)
        tick = now >> _TICK_SHIFT
        if cost == NO_COST:
            self.forget(peer)
        elif entry:
            entry[_COST] = cost
            entry[_HEARD] = tick
            entry[_WEAKNESS] = (entry[_WEAKNESS] + self.weakness(level)) >> 1
            entry[_DOUBT] = entry[_DOUBT] * T.get("heal", 8) >> 4
            entry[_MISSES] = 0
            self._ranked = -1
        else:
            weakness = self.weakness(level)
            if len(entries) >= _SIZE:
                self.rank(now)
            if len(entries) >= _SIZE:
                if cost + weakness >= self._dearest_price:
                    return
                del entries[self._dearest]
            entries[peer] = [cost, tick, weakness, 0, 0]
            self._ranked = -1

    def miss(self, peer: int) -> None:
        """A frame sent to this neighbour went unanswered."""
        entry = self._entries.get(peer)
        if entry:
            entry[_MISSES] += 1
            entry[_DOUBT] = min(2 * entry[_DOUBT] + T.get("doubt", 8), 255)
            self._ranked = -1
            if entry[_MISSES] >= T.get("misses", _MOST_MISSES):
                self.forget(peer)

    def forget(self, peer: int) -> None:
        if self._entries.pop(peer, None):
            self._ranked = -1

    def rank(self, now: int) -> int:
        """Bring `next_hop` and `price` up to date, and return this node's cost."""
        node = self._node
        if node.is_sink:
            return 0
        fee = self.fee(node.energy)
        tick = now >> _TICK_SHIFT
        if self._ranked != tick:
            self._ranked = tick
            self._rank(tick, fee)
        return min(fee + self.price, NO_COST)

    def _rank(self, tick: int, fee: int) -> None:
        crossing = self._crossing
        cheapest = NO_COST << 16
        dearest = 0
        expired = []
        ageing = T.get("age", 20)
        for peer, (cost, heard, weakness, doubt, _) in self._entries.items():
            retries = weakness + doubt
            if crossing:
                if tick - heard > 2 * crossing:
                    expired.append(peer)
                    continue
                retries += ageing * (tick - heard) // crossing
            order = cost + (fee * retries >> 4) << 16 | peer  # ties go by id, never by the table's order
            if order < cheapest:
                cheapest = order
            if order > dearest:
                dearest = order
        for peer in expired:
            del self._entries[peer]
        self.price = cheapest >> 16
        self.next_hop = cheapest & 0xFFFF if self.price < NO_COST else -1
        self._dearest_price = dearest >> 16
        self._dearest = dearest & 0xFFFF
