"""A bridge: a mote of the field above, joined to a sink of the field below."""

from typing import TYPE_CHECKING, Any

from motecore.bridge import crossing, keys, layer, letters, nonces, orders, packages
from motecore.layer import Layer
from motecore.mac.base import Mac

from .description import Description, use_of
from .member import Member

if TYPE_CHECKING:
    from motecore.bridge.layer import BelowSettings

    from .stack import Stack

# The classes that take the place of the usual ones in each half.
_IN_THE_MOTE: dict[str, type[Layer]] = {
    "keys": keys.BridgeKeys,
    "outbox": crossing.Crossing,
    "post": letters.Letters,
    "downlink": orders.Orders,
}
_IN_THE_SINK: dict[str, type[Layer]] = {
    "security": nonces.SecurityBelow,
    "downlink": orders.OrdersBelow,
    "update": packages.Packages,
}
_LEFT_TO_THE_MOTE = ("recovery", "alarms", "health", "outputs", "app")


class Bridge(Description):
    """It is in the stack above. `Stack.across` is the one below."""

    slot = "bridge"
    layer = layer.Bridge

    @property
    def label(self) -> str:
        return f"from {self._below.network.link_kind}"

    @property
    def _below(self) -> "Stack":
        assert self.stack.across
        return self.stack.across

    def check(self) -> None:
        below, stack = self._below, self.stack
        if "outbox" not in stack.layers:
            raise ValueError("traffic.backlog: a bridge keeps its packets there. Make it more than 0.")
        if below.aggregation.means_only:
            raise ValueError(
                f"aggregation.scheme: {below.aggregation.label} cannot cross a bridge. Choose another."
            )
        if getattr(below.mac.own or below.mac.layer, "pause_at", None) is not Mac.pause_at:
            raise ValueError(
                f'mac.protocol: a bridge is too busy for the slots of {below.mac.label}. Set it to "auto".'
            )
        if "downlink" in below.layers and below.layers["downlink"].own:
            raise ValueError(
                'downlink.protocol: only the built-in orders cross a bridge. Set it to "orders".'
            )
        if (size := _packet_bytes(below)) > (room := _packet_bytes(stack)):
            raise ValueError(
                f"above.link: packets from below have up to {size} bytes, and this link carries {room}. "
                "Choose a faster one."
            )

    def layer_for(self, member: Member) -> type[Layer] | None:
        return self.layer if member.role == "bridge" else None

    @staticmethod
    def joined(mote: dict[str, Any], sink: dict[str, Any]) -> dict[str, Any]:
        """A bridge's config, from those that its halves would have as nodes of their own."""
        below: BelowSettings = {"tells_time": "recovery" in sink}
        sink = {key: value for key, value in sink.items() if key not in _LEFT_TO_THE_MOTE}
        sink["bridge"] = {"use": use_of(layer.Below), **below}
        sink["seed"] += 1
        if not mote["sensors"]:  # so it has no log to answer from
            mote.pop("recovery", None)
        for config, classes in ((mote, _IN_THE_MOTE), (sink, _IN_THE_SINK)):
            for slot in classes.keys() & config.keys():
                config[slot]["use"] = use_of(classes[slot])
        for slot in sink.keys() & {"security", "keys"}:
            del sink[slot]["key"]
        mote["bridge"]["below"] = sink
        return mote


def _packet_bytes(stack: "Stack") -> int:
    return stack.network.mtu - stack.aggregation.head_bytes()
