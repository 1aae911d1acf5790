"""The interface of every sensor."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from machine import SoftI2C

    Sleep = Callable[[int], None]  # microseconds


class Sensor:
    """Measures one or more quantities, each as an integer count of thousandths of its unit."""

    quantities: "tuple[str, ...]" = ()
    fault: "str | None" = None  # why the last read failed

    def read(self) -> "tuple[int | None, ...]":
        """One value a quantity, or None for each if the read failed. Takes at most about 25 ms."""
        try:
            values = self._measure()
        except OSError as error:
            self.fault = str(error)
            return (None,) * len(self.quantities)
        self.fault = None
        return values

    def _measure(self) -> "tuple[int, ...]":
        """Raises OSError if there is no answer, or none to trust."""
        raise NotImplementedError


def open_i2c(board: "dict[str, Any]") -> "SoftI2C":
    """The board's sensor bus. The software bus is the same on every port and takes any pins."""
    from machine import Pin, SoftI2C

    return SoftI2C(scl=Pin(board["i2c"]["scl"]), sda=Pin(board["i2c"]["sda"]), freq=100_000)
