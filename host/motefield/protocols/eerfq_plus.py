"""`eerfq-plus`, the default routing."""

from functools import cached_property
from typing import TYPE_CHECKING

from motecore.frame.packet import KEY_BYTES
from motecore.routing import plus
from motecore.routing.plus_frames import ACK, DEAR

from ..files.section import microseconds
from .description import Feature
from .member import Member
from .routing import RoutingDescription
from .routing_options import DriftOptions, QueueOptions

if TYPE_CHECKING:
    from motecore.routing.sender import PlusSettings


class PlusOptions(QueueOptions, DriftOptions):
    naps: bool = True
    """eerfq-plus: let the relays of a drifting field sleep through traffic that does not need them."""


class EerfqPlus(RoutingDescription):
    name = "eerfq-plus"
    layer = plus.EerfqPlus
    offers = (Feature.ROUTES, Feature.OPTIONAL_RELAYING)
    options: PlusOptions

    def ack_us(self) -> float:
        """Motes that sleep do not hear the answers to others, and so cannot share one."""
        keys = 1 if "sleep" in self.stack.layers else 1 + plus.MOST_OWED
        return self.network.airtime_us(ACK.size + keys * KEY_BYTES) / keys

    def check(self) -> None:
        drifts = self.options.drift_in(self.network)
        has_relays = any(member.role == "relay" for member in self.network.members)
        if self.options.naps and drifts and has_relays and self._against_naps:
            self.stack.leave_out("the relays' naps", self._against_naps)

    def settings(self, member: Member) -> "PlusSettings":
        settings: PlusSettings = {
            "drift_mm_s": round(1000 * self.options.drift_in(self.network)),
            "queue": self.options.queue,
        }
        if "sleep" not in self.stack.layers:
            settings["naps"] = self.options.naps and member.role == "relay" and not self._against_naps
            settings["repeats"] = self._repeats
            settings["grace_us"] = self._grace_us
        return settings

    @cached_property
    def _grace_us(self) -> int:
        """A batch bears the stamp of its first sample, and is late once the next batch is due."""
        interval_s = max(member.interval_s for member in self.network.members)
        return microseconds((2 * self.stack.aggregation.most_samples - 1) * interval_s)

    @cached_property
    def _repeats(self) -> bool:
        """Copies pay where acks are short, and a retry must wait for sound to go there and back."""
        network = self.network
        if not network.link.underwater:
            return False
        ack_us = network.airtime_us(ACK.size + KEY_BYTES)
        return DEAR * ack_us <= network.link.airtime_us(max(map(self.stack.frame_bytes, network.members)))

    @cached_property
    def _against_naps(self) -> str | None:
        if self.stack.routing is not self:
            return "the routing above it decides when they sleep"
        if "sleep" in self.stack.layers:
            return "they sleep between wakings"
        return self.stack.needed_by_another(type(self), [Feature.OVERHEARING])
