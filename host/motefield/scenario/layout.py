"""The quantities that a node senses, and how its integer values become numbers."""

import zlib
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Layout:
    quantities: tuple[str, ...]
    decimals: tuple[int, ...]  # a value on the wire counts steps of 10**-decimals

    @cached_property
    def code(self) -> int:
        """The byte that readings carry, by which a sink can tell that a mote has other sensors."""
        described = ",".join(map("{}/{}".format, self.quantities, self.decimals))
        return zlib.crc32(described.encode()) & 255

    def text(self, sensor: int, value: int | None) -> str:
        """A value written exactly, or nothing for a failed read."""
        decimals = self.decimals[sensor]
        return "" if value is None else f"{value / 10**decimals:.{decimals}f}"
