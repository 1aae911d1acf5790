"""What a modem or radio can do, as the layers need to know it."""

from .memo import remembered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .layer import Settings


class Link:
    __slots__ = (
        "__dict__",
        "airtime_us",
        "mtu",
        "own_csma",
        "reach_us",
        "round_trip_us",
        "sensitivity",
        "turnaround_us",
    )

    def __init__(self, settings: "Settings") -> None:
        self.mtu: int = settings["mtu"]  # the longest frame, in bytes
        self.range_m: int = settings["range_m"]  # where delivery falls off
        self.reach_us: int = settings["reach_us"]  # propagation over that range
        self.late_us: int = settings.get("late_us", 0)  # the most that a busy board delays a send or a stamp
        self.turnaround_us: int = settings["turnaround_us"]  # the least from hearing a frame to sending one
        self.round_trip_us: int = 2 * (self.reach_us + self.turnaround_us)  # an answer's wait, less airtime
        self.sensitivity: int = settings.get("sensitivity", 0)  # the weakest useful level, tenths of a dBm
        self.channels: int = settings.get("channels", 1)
        self.has_level: bool = settings.get("has_level", False)  # frames come with an RSSI
        self.senses: bool = settings.get("senses", False)  # `Port.sense` can tell a busy channel
        self.own_csma: bool = settings.get("own_csma", False)  # the module backs off by itself
        self.pings: bool = settings.get("pings", False)
        self.underwater: bool = settings.get("underwater", False)  # depth says something about routes
        self.airtime_us = airtimes(0, *settings["airtime"])  # of a frame of so many bytes


@remembered
def airtimes(
    overhead: int, start_us: int, block_us: int, block_bits: int, extra_bits: int
) -> "Callable[[int], int]":
    """A fixed start, then whole blocks of bits. This one shape fits every supported link."""
    extra_bits += 8 * overhead + block_bits - 1

    @remembered
    def airtime_us(size: int) -> int:
        blocks = (8 * size + extra_bits) // block_bits
        return start_us + block_us * blocks if blocks > 0 else start_us

    return airtime_us
