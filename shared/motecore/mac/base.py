"""The medium-access slot, and its do-nothing version: send each frame as soon as the link is free."""

from ..frame import BROADCAST
from ..layer import Layer
from ..port import NEVER, QUEUE_FULL, TOO_LONG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..frame.packet import Packet
    from ..layer import Settings
    from ..node import Node

    Done = Callable[[int, str, Packet | None], None]

_QUEUE = 8
_ALARM_ROOM = 4  # beyond that
_USUAL_BYTES = 64


class Mac(Layer):
    """A subclass overrides `access`, and ends each access with `transmit` or `finish`."""

    __slots__ = ("_duty_timer", "_urgent", "queue")

    senses_first = False  # whether `access` always waits for `on_sensed`

    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self.mtu = node.link.mtu  # the longest frame that it takes, once the wrappers have added to it
        # Each is `send`'s head, packet, done and to. The first is being sent.
        self.queue: list[tuple[bytes, Packet | None, Done | None, int]] = []
        self._urgent: list[bytes] = []  # the heads of the urgent ones, under a duty cycle
        self._duty_timer = node.timer(self._begin)

    def latency_us(self, size: int) -> int:
        """How long a frame may wait for its turn on a quiet channel. Routing adds it to its timeouts."""
        return 0

    def hop_us(self, size: int = _USUAL_BYTES) -> int:
        """From the start of a frame until a neighbour could send. `size` includes what wrappers add."""
        link = self.node.link
        return link.airtime_us(min(size, self.mtu)) + link.reach_us + link.turnaround_us

    def answer_us(self, size: int) -> int:
        """From the end of a frame to the end of a neighbour's answer of this size."""
        node = self.node
        return node.link.round_trip_us + self.latency_us(size) + node.airtime_us(size)

    def pause_at(self, now: int, span_us: int) -> int:
        """The first time from `now` at which the platform may be busy for so long and miss no slot."""
        return now

    def send(
        self,
        now: int,
        head: bytes,
        packet: "Packet | None" = None,
        done: "Done | None" = None,
        to: int = BROADCAST,
        urgent: bool = False,
    ) -> None:
        """Send `head` followed by `packet`, then call `done(now, outcome, packet)`.

        Every neighbour may hear the frame; `to` tells the MAC which one must. The packet is packed at
        the last moment, so its age includes the wait here. An urgent frame, or an alarm, goes ahead of
        those waiting, and may use the duty cycle's reserve.
        If the frame is refused, `done` is called before this returns.
        """
        queue = self.queue
        too_long = len(head) + (packet.size() if packet else 0) > self.node.mtu()
        is_alarm = packet is not None and packet.is_alarm()
        if too_long or len(queue) >= _QUEUE + _ALARM_ROOM * is_alarm:
            outcome = TOO_LONG if too_long else QUEUE_FULL
            self.node.count(outcome)
            if done:
                done(now, outcome, packet)
            return
        entry = head if type(head) is bytes else bytes(head), packet, done, to  # a bytearray could change
        urgent |= is_alarm
        if urgent and self.node.region:
            self._urgent.append(entry[0])
        if not queue:
            queue.append(entry)
            # Sleep asks routing about each frame that goes, which from here is too deep for a Pico's stack.
            if self.node.sleep and not self.senses_first:
                self._duty_timer.start(now)
            else:
                self._begin(now)
        elif urgent and self._duty_timer.due != NEVER:
            queue.insert(0, entry)
            self._duty_timer.stop()
            self._begin(now)
        else:
            queue.insert(1 if urgent else len(queue), entry)

    def access(self, now: int) -> None:
        """The first frame of the queue may go, as far as the duty cycle is concerned."""
        self.transmit(now)

    def transmit(self, at_us: int) -> None:
        head, packet, _, _ = self.queue[0]
        self.node.transmit(head + packet.pack(at_us) if packet else head, at_us)

    def finish(self, now: int, outcome: str) -> None:
        packet, done = self.remove(0)
        self._duty_timer.stop()  # a MAC with a schedule may end a frame that waits for airtime
        if self.queue:
            self._begin(now)
        if done:
            done(now, outcome, packet)

    def remove(self, at: int) -> "tuple[Packet | None, Done | None]":
        """Take a frame from the queue, without telling its sender."""
        head, packet, done, _ = self.queue.pop(at)
        if head in self._urgent:
            self._urgent.remove(head)
        return packet, done

    def on_sent(self, now: int, outcome: str) -> None:
        self.finish(now, outcome)

    def on_sensed(self, now: int, busy: bool, level: "int | None") -> None:
        """The answer to `Port.sense`."""

    def held(self) -> "list[Packet]":
        return [packet for _, packet, _, _ in self.queue if packet]

    def _begin(self, now: int) -> None:
        region = self.node.region
        if region:
            head, packet, _, _ = self.queue[0]
            at_us = region.clear_at(now, len(head) + (packet.size() if packet else 0), head in self._urgent)
            if at_us > now:
                self._duty_timer.start(at_us)
                return
        self.access(now)
