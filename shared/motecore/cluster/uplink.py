"""A mote's own way towards a sink: straight there, or through a cluster whose beacons it follows.

A member sleeps until it has a packet. It then wakes for its cluster's beacon, whoever sends that by
now, and again for a slot. With no way at all it searches: it listens until it hears a beacon.
"""

from ..port import NEVER
from ..sync import Sync
from .frames import APPOINT, DATA, FULL, NO_RANK, OPEN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..layer import Settings
    from .plus import ElmdaPlus

_LISTENING = 4  # a reason to listen

# What the timer is running for.
_IDLE = 0  # nothing
_WAKE = 1  # the earliest that the beacon can come
_BEACON = 2  # the latest
_SLOT = 3
_SEARCH = 4  # the end of a search
_REST = 5  # the start of the next

_MISSES = 7  # beacons or errands in a row, before a parent is given up
_OPEN_ROUNDS = 8  # between the frames after which a member waits for a call
FIRST_WAITS = 2  # windows that pass between a cluster's first beacon and its slots
TAIL_SLOTS = 16  # after the last slot, for retries


class Uplink:
    def __init__(self, layer: "ElmdaPlus", settings: "Settings") -> None:
        air = layer.air
        self.sync = Sync(air.round_us, settings["clock_ppm"], air.slot_us, air.round_us // 4)
        self.sink = -1  # one that we can reach
        self.sink_cut = 0
        self.near = False  # whether that sink is too near for a cluster to pay
        self.parent = -1  # the head of the cluster that we are a member of
        self.parent_rank = NO_RANK
        self.lost_at = NEVER  # since when we have had no way
        self._layer = layer
        self._direct_level: int = settings["direct_level"]
        self.search_us: int = settings["search_us"]
        self._state = _IDLE
        self._cut = self._misses = self._failures = self._closes_at = self._open_at = 0
        self._timer = layer.node.timer(self._wake)

    def is_direct(self) -> bool:
        return self.sink >= 0 and (self.near or self._layer.heads.role != 0)

    def rank(self) -> int:
        """The rank that we would have as a transmit head."""
        if self.sink >= 0:
            return 1
        return min(self.parent_rank + 1, NO_RANK) if self.parent >= 0 else NO_RANK

    def relies_on(self, now: int, level: "int | None") -> bool:
        """A weak link will do only once a search has found no better."""
        air = self._layer.air
        return level is None or level >= air.good or 0 <= self.lost_at < now - 2 * air.round_us

    def review(self, now: int) -> None:
        """Our role or our parents have changed: start afresh."""
        self._enter(_IDLE, NEVER)
        self._misses = self._failures = self._closes_at = 0
        if self.is_direct() or self.parent >= 0 or self._layer.heads.role:
            self.lost_at = NEVER
            self.kick(now)
        else:
            self.lost_at = now
            self._enter(_SEARCH, now + self.search_us)
            self._layer.heads.stand(now)

    def kick(self, now: int, even_empty: bool = False) -> None:
        """There may be something to send."""
        layer = self._layer
        if self._state != _IDLE or layer.courier.ended or layer.heads.carries(now):
            return
        if not (layer.courier.queue or even_empty):
            return
        if now < self._closes_at:
            self._send(now)
        elif self.is_direct():
            self._take_slot(now)  # other motes may have sampled at the same instant
        elif self.parent >= 0:
            self._enter(_WAKE, max(now, self.sync.window(now)[0]))

    def heard_sink(self, now: int, sink: int, level: "int | None") -> None:
        if self.sink < 0 and self.relies_on(now, level):
            self.sink = sink
            self.sink_cut = self._layer.air.spare_db(level)
            self.near = level is None or level >= self._direct_level or not self.relies_on(0, level)
            if self.near and self.lost_at != NEVER:
                self._take_slot(now)
            elif self.lost_at != NEVER:
                self._layer.heads.stand(now)

    def heard_cluster(
        self, now: int, head: int, rank: int, level: "int | None", began: int, is_first: bool
    ) -> None:
        heads = self._layer.heads
        if self._state == _BEACON:
            welcome = head == self.parent or not heads.role or rank <= self.parent_rank
        else:
            welcome = self._state == _SEARCH or (heads.rank() == NO_RANK and rank < heads.last_rank - 1)
        if not welcome or not (head == self.parent or self.relies_on(now, level)):
            return
        if rank < NO_RANK or head == self.parent:
            self.sync.heard(began)
        if rank < NO_RANK:
            air = self._layer.air
            self.parent, self.parent_rank = head, rank
            self._cut = air.cluster_cut + air.spare_db(level)
            # Answering a first beacon late makes a new field's clusters spread ring by ring.
            self._take_slot(now + is_first * FIRST_WAITS * air.slots * air.slot_us)

    def _take_slot(self, now: int) -> None:
        air = self._layer.air
        if self.lost_at != NEVER:
            self.lost_at = NEVER
            self._open_at = 0  # others may be searching too
        self._misses = 0
        self._closes_at = now + (air.slots + TAIL_SLOTS) * air.slot_us
        slots = max(
            air.slots >> 2, air.slots - 3 * len(self._layer.courier.queue)
        )  # a load needs an early start
        self._enter(_SLOT, now + air.slot_us + self._layer.node.rng.below(slots * air.slot_us))

    def _enter(self, state: int, until: int) -> None:
        self._state = state
        self._layer.air.need(_LISTENING, state in (_BEACON, _SEARCH))
        if until != self._timer.due:
            self._timer.start(until)

    def _wake(self, now: int) -> None:
        layer, state = self._layer, self._state
        air = layer.air
        if state == _WAKE and self.sync.holds(now):
            self._enter(_BEACON, self.sync.window(now - air.round_us // 2)[1] + air.slot_us)
        elif state == _SLOT:
            self._state = _IDLE
            if not layer.courier.ended:
                self._send(now)
        elif state == _SEARCH:
            self._enter(_REST, now + layer.node.rng.between(4, 20) * air.round_us)
        elif state == _REST:
            self._enter(_SEARCH, now + air.round_us * 9 // 8)
        elif state == _BEACON and self._misses + 1 < _MISSES:
            self._misses += 1
            self._enter(_IDLE, NEVER)
            self.kick(now)
        else:
            self._give_up(now)

    def _send(self, now: int) -> None:
        layer = self._layer
        kind = DATA
        if now >= self._open_at and not layer.heads.role:
            kind = OPEN
            self._open_at = now + _OPEN_ROUNDS * layer.air.round_us
        if self.is_direct():
            layer.courier.begin(now, kind, self.sink, self.sink_cut, now + layer.air.round_us, self._ended)
        else:
            layer.courier.begin(now, kind, self.parent, self._cut, self._closes_at, self._ended)

    def _ended(self, now: int, answer: bytes) -> None:
        layer = self._layer
        if answer:
            self._failures = 0
            if answer[0] == FULL:
                self._closes_at = 0
            if answer[0] == APPOINT and self.sink >= 0 and not layer.heads.role:
                layer.heads.serve(now, self.parent, self.sync.beacon_us or 0)
        elif self._state == _IDLE:
            self._failures += 1
            self._closes_at = 0
            if self._failures >= _MISSES:
                self._give_up(now)
            elif self.is_direct():
                longest_us = layer.air.round_us >> _MISSES - 1 - self._failures
                self._enter(_SLOT, now + layer.node.rng.between(longest_us // 2, longest_us))
        self.kick(now)

    def _give_up(self, now: int) -> None:
        self._layer.node.count("parents_lost")
        if self.is_direct():
            self.sink = -1
        self.parent = -1
        self.review(now)
