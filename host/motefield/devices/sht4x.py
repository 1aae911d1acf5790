"""The SHT4x temperature and humidity sensor, without its heater."""

import errno

from .chip import US, I2cChip, Surroundings

_MEASURE_NS = {0xFD: 8300 * US, 0xF6: 4500 * US, 0xE0: 1600 * US}
_SERIAL_NUMBER = (0x1234, 0x5678)


def _with_crc(word: int) -> bytes:
    rest = (word ^ 0xFF00) << 8
    for shift in reversed(range(16)):
        if rest >> shift & 0x100:
            rest ^= 0x131 << shift
    return (word << 8 | rest).to_bytes(3)


def _word(value: float, lowest: float, span: float) -> int:
    return min(max(round((value - lowest) / span * 65535), 0), 65535)


class Sht4x(I2cChip):
    """Senses `temperature_c` and `humidity_pct`."""

    address = 0x44

    def __init__(self, world: Surroundings) -> None:
        super().__init__(world)
        self._words: tuple[int, ...] = ()
        self._ready_ns = 0

    def write(self, data: bytes) -> None:
        self._acknowledge(self.world.now_ns() >= self._ready_ns)
        self._words = ()
        if data == b"\x89":
            self._words = _SERIAL_NUMBER
        elif len(data) == 1 and data[0] in _MEASURE_NS:
            self._ready_ns = self.world.now_ns() + _MEASURE_NS[data[0]]
            celsius, humidity = self.world.measure("temperature_c"), self.world.measure("humidity_pct")
            if celsius is not None and humidity is not None:
                self._words = _word(celsius, -45, 175), _word(humidity, -6, 125)
        elif data not in (b"", b"\x94"):
            raise OSError(errno.EIO, "the SHT4x has no such command")

    def read(self, size: int) -> bytes:
        self._acknowledge(bool(self._words) and self.world.now_ns() >= self._ready_ns)
        words, self._words = self._words, ()
        return self._deliver(b"".join(map(_with_crc, words)), size)
