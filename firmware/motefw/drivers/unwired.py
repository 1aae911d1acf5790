"""The driver of a mote in an emulated field, whose frames go to the host instead. It touches no chip."""

from .base import Driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .base import Clock


class Unwired(Driver):
    def poll(self) -> None:
        return None

    def next_poll_us(self) -> None:
        return None

    def pending(self) -> bool:
        return False


def create(board: "dict[str, Any]", link: "dict[str, Any]", node: int, clock: "Clock") -> Unwired:
    return Unwired(clock)
