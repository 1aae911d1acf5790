"""The `[mac]` section."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from .section import microseconds
from .slot import Slot

if TYPE_CHECKING:
    from .plan import Member, Plan


class MacSettings(Slot):
    slot = "mac"

    protocol: str = "auto"
    """auto is aloha under water and csma on radio; none sends at once."""
    carrier_sense: bool = True
    """aloha: wait while the channel is busy, on links that can tell."""
    backoff_s: float | None = Field(None, ge=1e-6, le=3600)
    """aloha: the longest wait before sensing again. csma: the backoff unit. Both default from the airtime."""

    @classmethod
    def builtin(cls) -> set[str]:
        return super().builtin() | {"auto"}

    def settings(self, plan: "Plan", member: "Member") -> dict[str, Any]:
        settings: dict[str, Any] = {"carrier_sense": self.carrier_sense}
        if self.protocol == "auto":
            settings["use"] = "aloha" if plan.link.underwater else "csma"
        if self.backoff_s:
            settings["backoff_us"] = microseconds(self.backoff_s)
        return settings
