"""Recovery from motes' logs, and the letters that carry its requests."""

from functools import cached_property
from typing import TYPE_CHECKING

from motecore import post
from motecore.recovery import layer
from motecore.recovery.wire import PILED_UP

from ..files.section import Section, microseconds
from .description import Description, Feature
from .member import Member

if TYPE_CHECKING:
    from motecore.recovery.layer import RecoverySettings

    from .stack import Stack

_MOST_QUEUED = 4 * PILED_UP  # a mote with fewer than PILED_UP has not loaded the code that looks
_LEAST_QUIET_S = 900
_LEAST_PATIENCE_S = 2


def wait_s(stack: "Stack") -> float:
    """How long a letter may wait at each hop for a waking."""
    return max(side.sleep.period_s if side.sleep else 0 for side in stack.sides())


class RecoveryOptions(Section):
    enabled: bool | None = None
    """Whether the sink asks motes for the readings that it lacks. Left out, it does wherever the other layers
    allow. Turn it off to measure what a protocol delivers by itself."""


class Post(Description):
    slot = "post"
    name = "none"  # it is a part of recovery, as far as a user is concerned
    layer = post.Post


class Recovery(Description):
    slot = "recovery"
    name = "from logs"
    layer = layer.Recovery
    options: RecoveryOptions

    def arrange(self) -> None:
        stack = self.stack
        if not self._against:
            stack.layers["post"] = Post(stack, Section())
        elif self.options.enabled:
            raise ValueError(f"recovery.enabled: {self._against}. Leave the key out.")
        else:
            del stack.layers[self.slot]
            stack.leave_out("recovery", self._against)

    @property
    def patience_s(self) -> float:
        """How long a gap is given to close by itself: a packet may have taken a slower way."""
        link, stack = self.network.link, self.stack
        hop_s = (link.airtime_us(link.mtu) + link.reach_us) / 1e6
        packet_s = self.network.interval_s * stack.aggregation.most_samples
        return max(packet_s / 2, 16 * hop_s, wait_s(stack), _LEAST_PATIENCE_S)

    def settings(self, member: Member) -> "RecoverySettings":
        quiet_us = microseconds(max(_LEAST_QUIET_S, 2 * wait_s(self.stack)))
        samples = self.stack.aggregation.most_samples
        packs_better = samples == 1 and not self.network.payload_bytes
        return {"samples": samples, "most_queued": _MOST_QUEUED * packs_better, "quiet_us": quiet_us}

    @cached_property
    def _against(self) -> str | None:
        stack = self.stack
        if not any(member.role == "sink" for member in self.network.members):
            return "there is no sink to ask for it"
        if stack.aggregation.means_only:
            return f"{stack.aggregation.label} delivers only means"
        if not stack.routing.keeps_keys:
            return "compact bundles leave out the counts by which a sink finds gaps"
        if Feature.FREE_SENDING in stack.mac.withdraws:
            return f"the mac {stack.mac.label} has no time for a sink's requests"
        return None
