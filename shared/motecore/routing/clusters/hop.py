"""One acknowledged hop: a transfer empties the queue to one node, several packets to a frame."""

from ...port import NEVER
from .frames import ACK, APPOINT, DATA, FULL, OPEN, RANK_MASK, SERIAL_MASK, SERIAL_STEP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ...frame import Frame
    from ...frame.packet import Packet
    from .layer import Clusters

    Ended = Callable[[int, int, int], None]

NO_ANSWER = 0  # in place of an answer's kind
LINGER_SLOTS = 6

_TRIES = 7
_ASKS = 3  # for orders, in a row without getting one
_LINGERING = "lingering"  # holds the receiver


class HopSender:
    def __init__(self, clusters: "Clusters") -> None:
        node = clusters.node
        self._clusters = clusters
        self._ended: Ended | None = None  # while a transfer is under way
        self._layout = DATA
        self._loaded = True
        self._to = self._attenuation_db = self._until = 0
        self._serial = self._tries = self._count = 0
        self._answer = NO_ANSWER, 0  # the latest one's kind and rank
        self._their_orders = self._asks = self._asked_with = 0  # catching up with the downlink
        self._timer = node.timer(self._retry)
        self._linger = node.timer(self._catch_up)
        for answer in (ACK, APPOINT, FULL):
            node.handle(answer.kind, answer.size, self._heard_answer)

    def is_busy(self) -> bool:
        return self._ended is not None

    def sending(self) -> int:
        """How many of the queue's first packets are in the frame that awaits its answer."""
        return self._count if self._ended else 0

    def begin(
        self,
        now: int,
        layout: "Frame",
        to: int,
        attenuation_db: int,
        until: int,
        ended: "Ended",
        loaded: bool = True,
    ) -> None:
        """Send at least one frame, or unless `loaded` just one empty one.

        Then call `ended(now, kind, rank)` with the last answer's.
        """
        self._layout, self._to, self._attenuation_db, self._until = layout, to, attenuation_db, until
        self._ended, self._loaded = ended, loaded
        self._answer = NO_ANSWER, 0
        self._clusters.node.radio.hold(self, True)
        self._next(now)

    def _next(self, now: int) -> None:
        self._serial = self._serial + SERIAL_STEP & SERIAL_MASK
        self._tries = self._count = 0
        self._send(now)

    def _send(self, now: int) -> None:
        clusters = self._clusters
        node, queue = clusters.node, clusters.queue
        is_fresh = self._loaded and not self._tries  # a repeat keeps its serial, so it must keep its packets
        packets = queue if is_fresh else queue[: self._count]
        data, self._count = clusters.bundles.bundle(now, node.id, packets, clusters.mtu - DATA.size)
        attenuation_db = max(0, self._attenuation_db - max(0, self._tries - 2))
        bid = 0 if clusters.heads.role else clusters.bid()
        head = self._layout.pack(
            node.id, self._to, self._serial | clusters.uplink.rank(), bid, attenuation_db
        )
        clusters.power.send(now, head + data, attenuation_db, None, self._sent, self._to)
        self._tries += 1

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        if self._ended:
            node, slot_us = self._clusters.node, self._clusters.slot_us
            self._timer.start(now + node.mac.latency_us(ACK.size) + slot_us + node.rng.below(slot_us))

    def _retry(self, now: int) -> None:
        if self._tries < _TRIES and now < self._until:
            self._clusters.node.count("retries")
            self._send(now)
        else:
            self._end(now)

    def _heard_answer(self, now: int, frame: bytes, level: "int | None") -> None:
        if self._timer.due == NEVER:
            return
        node, queue = self._clusters.node, self._clusters.queue
        kind, sender, to, serial_rank, orders = ACK.unpack(frame)
        if to != node.id or sender != self._to or serial_rank & SERIAL_MASK != self._serial:
            return
        if node.post and len(frame) > ACK.size:
            node.post.bag().open(now, frame[ACK.size :])
        self._timer.stop()
        self._answer = kind, serial_rank & RANK_MASK
        if kind == FULL.kind:
            self._count = self._until = 0
        while self._count:
            self._count -= 1
            node.handed_on(now, queue.pop(0))
        if queue and self._loaded and now < self._until:
            self._next(now)
            return
        self._their_orders = orders
        self._asks = _ASKS
        if self._layout is OPEN or orders != self._clusters.orders_version():
            self._stay(now)
        self._end(now)

    def _end(self, now: int) -> None:
        ended, self._ended = self._ended, None
        self._clusters.node.radio.hold(self, False)
        if ended:
            ended(now, *self._answer)

    def _stay(self, now: int) -> None:
        """Listen a little longer: for a call, or for the orders that the other end has and we lack."""
        clusters = self._clusters
        node = clusters.node
        node.radio.hold(_LINGERING, True)
        self._linger.start(now + LINGER_SLOTS * clusters.slot_us)
        if node.downlink and self._their_orders != clusters.orders_version():
            self._asked_with = clusters.orders_version()
            node.downlink.advertise(now)

    def _catch_up(self, now: int) -> None:
        node, version = self._clusters.node, self._clusters.orders_version()
        self._asks = self._asks - 1 if self._asked_with == version else _ASKS
        if self._asks > 0 and self._their_orders != version and node.downlink:
            self._stay(now)
        else:
            node.radio.hold(_LINGERING, False)
