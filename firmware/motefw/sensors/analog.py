"""A voltage on a pin, turned into a quantity by a calibration table."""

from .base import Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from machine import ADC

    from .base import Sleep

_SAMPLES = 8
_REFERENCE_UV = 3_300_000


def microvolts(adc: "ADC") -> int:
    """The mean of a few samples. An ESP32's counts are far from linear, so it converts them itself."""
    if hasattr(adc, "read_uv"):
        return sum(adc.read_uv() for _ in range(_SAMPLES)) // _SAMPLES
    return sum(adc.read_u16() for _ in range(_SAMPLES)) * _REFERENCE_UV // (65535 * _SAMPLES)


class Analog(Sensor):
    """`points` are two or more (millivolts, thousandths of the unit), by rising voltage.

    Values lie on straight lines between the points, and the outer two lines run on.
    """

    def __init__(self, adc: "ADC", quantity: str, points: "list[tuple[int, int]]") -> None:
        self.quantities = (quantity,)
        self._adc = adc
        self._points = points

    def _measure(self) -> "tuple[int, ...]":
        uv = microvolts(self._adc)
        upper = 1
        while upper < len(self._points) - 1 and uv > self._points[upper][0] * 1000:
            upper += 1
        (low_mv, low), (high_mv, high) = self._points[upper - 1], self._points[upper]
        return (low + (high - low) * (uv - low_mv * 1000) // ((high_mv - low_mv) * 1000),)


def create(board: "dict[str, Any]", settings: "dict[str, Any]", sleep_us: "Sleep") -> Sensor:
    """`settings` holds pin, quantity and points."""
    from machine import ADC, Pin

    return Analog(ADC(Pin(settings["pin"])), settings["quantity"], settings["points"])
