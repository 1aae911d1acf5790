"""The quantities that a node senses, and how its integer values become numbers."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

from motecore.frame.reading import CODE_BYTES


@dataclass(frozen=True)
class Layout:
    quantities: tuple[str, ...]
    decimals: tuple[int, ...]  # a value on the wire counts steps of 10**-decimals

    @classmethod
    def of_board(cls, quantities: list[str], steps_micro: list[int]) -> "Layout":
        """Firmware has each step in millionths."""
        return cls(tuple(quantities), tuple(6 - round(math.log10(step)) for step in steps_micro))

    @cached_property
    def crc(self) -> int:
        described = ",".join(map("{}/{}".format, self.quantities, self.decimals))
        return zlib.crc32(described.encode())

    @cached_property
    def whole_code(self) -> bytes:
        """What tells this layout from all others. A message starts with it, or with its first bytes."""
        return self.crc.to_bytes(CODE_BYTES, "little")

    @property
    def code(self) -> int:
        """The first of those bytes."""
        return self.crc & 255

    def text(self, sensor: int, value: int | None) -> str:
        return value_text(value, self.decimals[sensor])


@lru_cache(1 << 14)
def value_text(value: int | None, decimals: int) -> str:
    """A value written exactly, or nothing for a failed read."""
    return "" if value is None else f"{value / 10**decimals:.{decimals}f}"
