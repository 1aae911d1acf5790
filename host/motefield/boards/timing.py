"""How long a microcontroller takes. Virtual boards and the emulator charge it, and guard times cover it."""

from typing import Any

from pydantic import Field

from ..files.section import Section

# The firmware's own work on an emulated RP2040 at 125 MHz.
_RELAY_MS = 12  # from a frame's last byte to the command that sends it on
_RESUME_MS = 12  # loading, restoring and saving around a deep sleep, for each KB of `scenario.heap.waking_kb`
USUAL_FIRMWARE_KB = 160

_RP2 = {"speed": 1, "start_ms": 50, "collect_ms": 20, "erase_ms": 45, "program_ms": 0.4, "tick_ms": 0}
_USUAL: dict[str, dict[str, float]] = {
    # At its 160 MHz. scruss.com's benchmark gives an S3 1.5, and the first ESP32 1.3.
    "esp32": _RP2 | {"speed": 1.5, "start_ms": 420, "collect_ms": 13, "tick_ms": 10},
    "stm32": _RP2 | {"speed": 3, "collect_ms": 7},
}


class Timing(Section):
    """What a board file leaves out is as usual for its port. An RP2040's figures stand for unknown ports."""

    speed: float = Field(ge=0.01, le=1000)
    """How fast it runs Python; an RP2040 at 125 MHz is 1."""
    start_ms: float = Field(ge=0, le=60_000)
    """From a reset to `main.py`."""
    collect_ms: float = Field(ge=0, le=2000)
    """One garbage collection, with the default stack loaded."""
    erase_ms: float = Field(ge=0, le=2000)
    """Erasing 4 KB of flash."""
    program_ms: float = Field(ge=0, le=100)
    """Writing 256 bytes of it."""
    tick_ms: float = Field(ge=0, le=100)
    """A wait for events ends only on a multiple of this, unless a pin's handler ends it."""

    @property
    def relay_us(self) -> int:
        """The work between hearing a frame and sending one."""
        return round(1000 * _RELAY_MS / self.speed)

    def resume_ms(self, firmware_kb: float) -> float:
        """What a deep sleep adds to the firmware's work. host/benchmarks/pico.py measures it."""
        return _RESUME_MS * firmware_kb / self.speed + self.erase_ms


def with_usual_timing(board: Any) -> Any:
    """A board file's table, with its [timing] filled in."""
    try:
        return board | {"timing": _USUAL.get(board["mcu"]["port"], _RP2) | board.get("timing", {})}
    except (KeyError, TypeError):  # validation will say what is wrong with it
        return board
