"""The `[routing]` section."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from motecore.routing.base import Routing
from motecore.routing.dbr import Dbr
from motecore.routing.eedbr import Eedbr
from motecore.routing.eerfq import Eerfq
from motecore.routing.neighbours import ONE
from motecore.routing.plus import EerfqPlus
from motecore.routing.qelar import Qelar

from .section import microseconds
from .slot import Slot

if TYPE_CHECKING:
    from .plan import Member, Plan

_LAYERS = {"dbr": Dbr, "eedbr": Eedbr, "eerfq": Eerfq, "qelar": Qelar, "eerfq-plus": EerfqPlus}
_STILL_HELLO_S = 1800


class RoutingSettings(Slot):
    """Each protocol reads its own keys and ignores the rest, so one file can compare them all."""

    slot = "routing"
    chooser = "protocol"

    protocol: str = "eerfq-plus"
    """eerfq-plus, eerfq, qelar, dbr, eedbr; or none, for nodes that all reach a sink directly."""
    drift_mps: float | None = Field(None, ge=0, le=100)
    """How fast nodes move, which sets how soon a neighbour is doubted. Left out, `field.speed_mps`."""
    queue: int = Field(32, ge=1, le=256)
    """How many packets a node keeps in memory. eerfq-plus keeps this many of its own, and 12 of others'."""
    hello_s: float | None = Field(None, ge=0.01, le=1e6)
    """eerfq, qelar, eedbr: time between hellos. Left out, it follows from the drift and the traffic."""
    expiry_s: float | None = Field(None, ge=0.01, le=1e7)
    """eerfq, qelar, eedbr: how long a silent neighbour is kept. Left out, two hello periods."""
    tries: int = Field(6, ge=1, le=16)
    """eerfq, qelar: sends of a packet before it is dropped."""
    discount: float = Field(0.9, ge=0, lt=1)
    """eerfq, qelar: the discount of Q-learning."""
    widest: int = Field(3, ge=1, le=7)
    """eerfq: the most next hops that a retry names."""
    delta_m: float | None = Field(None, ge=0.1, le=1e6)
    """dbr: a hold lasts 2 * (longest delay) * (range - rise) / delta. Left out, a tenth of the range."""
    threshold_m: float = Field(0, ge=0, le=3000)
    """dbr, eedbr: how much shallower than the sender a forwarder should be."""

    def head_bytes(self) -> int:
        """What the protocol puts before a packet."""
        return _LAYERS.get(self.protocol, Routing).head_bytes

    def settings(self, plan: "Plan", member: "Member") -> dict[str, Any]:
        drift_mps = plan.scenario.field.speed_mps if self.drift_mps is None else self.drift_mps
        depth = {"threshold_mm": round(1000 * self.threshold_m)}
        match self.protocol:
            case "eerfq-plus":
                return {"drift_mm_s": round(1000 * drift_mps), "queue": self.queue}
            case "dbr":
                return depth | {"delta_mm": round(1000 * (self.delta_m or 0))}
            case "eedbr":
                return depth | self._hellos(plan, drift_mps)
            case "eerfq" | "qelar":
                learning = {"tries": self.tries, "discount": int(ONE * self.discount), "widest": self.widest}
                return learning | {"queue": self.queue} | self._hellos(plan, drift_mps)
        return {}

    def check(self, plan: "Plan") -> None:
        if self.protocol in ("dbr", "eedbr") and not plan.link.underwater:
            raise ValueError(
                f"routing.protocol: {self.protocol} routes by depth, which a {plan.scenario.link.kind} link "
                'does not have. Use "eerfq-plus".'
            )

    def _hellos(self, plan: "Plan", drift_mps: float) -> dict[str, int]:
        hello_s = self.hello_s
        if hello_s is None:
            crossing_s = plan.link.range_m / drift_mps if drift_mps else _STILL_HELLO_S
            least_s = 200e-6 * plan.link.airtime_us(16)  # leaves most of the channel to data
            hello_s = max(min(0.8 * crossing_s, 30 * plan.interval_s, _STILL_HELLO_S), least_s)
        return {"hello_us": microseconds(hello_s), "expiry_us": microseconds(self.expiry_s or 0)}
