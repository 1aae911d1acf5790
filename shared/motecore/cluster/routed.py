"""`elmda-plus` in which heads beyond the sink's range give their packets to the routing layer."""

from .plus import ElmdaPlus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..layer import Settings
    from ..node import Node

_RELAYING = 32  # a reason to listen
_ROUTED = 12  # packets given to routing in a round


class RoutedPlus(ElmdaPlus):
    def __init__(self, node: "Node", settings: "Settings") -> None:
        self._routing = node.routing
        super().__init__(node, settings)

    def submit(self, now: int, packet: "Packet") -> None:
        self.set_relaying(self.heads.role != 0)
        super().submit(now, packet)

    def set_relaying(self, on: bool) -> None:
        """Heads stay awake as its relays."""
        self._routing.relaying = on  # type: ignore[attr-defined]
        self.air.need(_RELAYING, on or bool(self._routing.held()))

    def route(self, now: int) -> bool:
        """Routing gets the next lot once it has delivered the last."""
        queue = self.courier.queue
        if self.uplink.sink < 0 and not self._routing.held():
            for _ in range(min(len(queue), _ROUTED)):
                self._routing.submit(now, queue.pop(0))
        return not queue
