"""The bridge slot of each half."""

from ..frame.kinds import CLOCK
from ..frame.packet import unpack
from ..layer import Layer
from ..node import DELIVERED, FULL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Protocol, TypedDict

    from ..frame.packet import Packet
    from ..layer import Settings
    from ..node import Node
    from .crossing import Crossing

    class BridgePort(Protocol):
        """What a bridge's platform has beyond `Port`."""

        def open_below(self, config: Settings) -> Node:
            """Make the sink of the second link, which the caller boots.

            That node's port stores nothing, and what it emits goes at once to `Bridge.on_emitted`.
            """

    class BridgeSettings(TypedDict):
        below: Settings  # the sink's config, without keys

    class BelowSettings(TypedDict):
        tells_time: bool  # whether motes may ask for its clock


def mote_above(sink: "Node") -> "Node":
    mote: Node = sink.config["above"]
    return mote


class Bridge(Layer):
    """In the mote. It starts before any layer has taken its values out of `stored`."""

    def __init__(self, node: "Node", settings: "BridgeSettings") -> None:
        super().__init__(node, settings)
        config: dict[str, Any] = dict(settings["below"], above=node)
        for slot in ("security", "keys"):
            if slot in config:
                config[slot] = dict(config[slot], key=node.config[slot]["key"])
        port: BridgePort = node.port  # type: ignore[assignment]
        self.below = port.open_below(config)

    def start(self, now: int) -> None:
        self.below.on_vitals(now, FULL, self.node.depth_mm)
        self.below.boot(now, dict(self.node.stored), 0)

    def on_emitted(self, now: int, data: bytes) -> None:
        """A packet is in flash when this returns, and so before the sink acknowledges it."""
        if data.startswith(DELIVERED):
            packet = unpack(now, data, 1)
            if packet.origin() != self.node.id:
                crossing: Crossing = self.node.outbox  # type: ignore[assignment]
                crossing.take(now, packet)

    def held(self) -> "Iterable[Packet]":
        return self.below.held()


class Below(Layer):
    """In the sink: the little that it needs of recovery and of health reports."""

    def __init__(self, node: "Node", settings: "BelowSettings") -> None:
        super().__init__(node, settings)
        if settings["tells_time"]:
            from ..recovery.wire import TELL_BYTES
            from ..recovery.witness import Witness

            self._witness: Witness = Witness(node, node.timer(lambda now: self._witness.wake(now)))
            node.handle(CLOCK, TELL_BYTES, lambda now, frame, level: self._witness.heard(now, frame))

    def on_stranger(self, now: int, frame: bytes) -> None:
        health = mote_above(self.node).health
        if health:
            health.on_stranger(now, frame)
