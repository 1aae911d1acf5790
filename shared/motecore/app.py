"""The application slot: when to sample, and what to do with each sample."""

from .layer import Layer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .frame.reading import Values
    from .layer import Settings
    from .node import Node


class App(Layer):
    """Samples at a fixed interval and reports every reading. A project's `app.py` may subclass it."""

    __slots__ = ("_due", "_left", "_timer", "interval_us")

    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self.interval_us: int = settings.get("interval_us", 0)  # 0: this node is no source
        self._first_us: int = settings.get("first_us", 0)
        self._left: int = settings.get("packets", -1)  # negative: no end
        self._due = 0
        self._timer = node.timer(self._sample)

    def start(self, now: int) -> None:
        if self.interval_us:
            self._plan(max(now, self._first_us))

    def on_sample(self, now: int, stamp_us: int, values: "Values") -> None:
        self.node.aggregation.add(now, stamp_us, values)
        if not self._left:
            self.node.aggregation.flush(now)

    def change(self, now: int, name: str, sensor: int, value: int) -> None:
        if name == "interval_us" and self.interval_us and value > 0:
            due = self._due + value - self.interval_us
            self.interval_us = value
            self._plan(due if due > now else now + self.node.rng.below(value))

    def _plan(self, due: int) -> None:
        if self._left:
            self._due = due
            self._timer.start(due)

    def _sample(self, now: int) -> None:
        due = now - (now - self._due) % self.interval_us  # slots that a stalled mote missed are skipped
        self._left -= 1
        self.node.port.sample(due)
        self._plan(due + self.interval_us)
