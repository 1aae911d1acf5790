"""Waiting for the next deadline, frame or request, as frugally as the chip allows.

Light sleep stops the console on most chips, so a mote dozes only once nobody has spoken to it for a
while. A reset opens that window again. A sink never dozes.
"""

import io
import select
import sys
import time

import machine

from . import pins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from motecore.link import Link

    from .clock import Clock
    from .drivers.base import Driver

WINDOW_US = 600_000_000
_LEAST_DOZE_MS = 20  # the clocks take a few milliseconds to start again
_POLL_REQUEST = 3
_NAP_US = 2000
_ENDLESS_MS = 1 << 29


def steady_clocks() -> None:
    """Call it before any bus is opened.

    An RP2 boots with its UARTs and SPI on a 48 MHz clock, but wakes from light sleep with them on the
    processor's, which would turn 9600 baud into 25,000. So they are put on the processor's from the start.
    """
    if sys.platform == "rp2":
        _set_clocks(machine.freq())


def _set_clocks(hz: int) -> None:
    rp2: "Any" = machine  # no other port takes the peripherals' clock
    rp2.freq(hz, hz)


class _Attention(io.IOBase):
    """A stream that is readable while the link has something to say."""

    def __init__(self, driver: "Driver") -> None:
        self._driver = driver

    def ioctl(self, request: int, events: int) -> int:
        return select.POLLIN if request == _POLL_REQUEST and self._driver.pending() else 0


class Idle:
    """A poll may end up to `tick_us` late. `counters` are the sensors that must go on counting in a doze."""

    kept = ()  # through a deep sleep

    def __init__(
        self,
        clock: "Clock",
        driver: "Driver",
        link: "Link",
        tick_us: int,
        dozes: bool,
        counters: "list[Any]",
    ) -> None:
        self._clock = clock
        self._driver = driver
        self._tick_us = tick_us
        self._dozes = dozes
        self._counters = counters
        self._poll = select.poll()
        self._poll.register(sys.stdin, select.POLLIN)
        self.attend(driver)
        self._listening_doze_ms = 0  # the longest doze that misses no frame
        if driver.wake_pin:
            self._listening_doze_ms = _arm(driver.wake_pin, link, dozes)

    def attend(self, driver: "Driver") -> None:
        """Asking an RP2's UART from Python would signal an event each time, and so keep the poll spinning."""
        self._poll.register(driver.stream or _Attention(driver), select.POLLIN)

    def wait(self, until_us: int, may_doze: bool, listening: bool) -> None:
        """Return by `until_us`, or as soon as there may be something to do."""
        left_us = until_us - self._clock.now()
        on_air = self._driver.is_on_air
        doze_ms = min(left_us // 1000 - 5, self._listening_doze_ms if listening or on_air else _ENDLESS_MS)
        for counter in self._counters if may_doze else ():
            doze_ms = min(doze_ms, counter.before_sleep())
        if may_doze and self._dozes and doze_ms >= _LEAST_DOZE_MS and (on_air or self._driver.can_doze()):
            if not self._poll.poll(0):
                self._doze(doze_ms)
            return
        while left_us > _NAP_US:
            poll_ms = max((left_us - self._tick_us) // 1000 - 1, 0)
            if self._poll.poll(poll_ms):
                return
            if not poll_ms:  # it would have waited for a whole tick
                time.sleep_us(_NAP_US - 500)
            left_us = until_us - self._clock.now()
        if left_us > 0:
            time.sleep_us(left_us)

    def _doze(self, span_ms: int) -> None:
        before_us, calendar_ns = self._clock.now(), time.time_ns()
        hz = machine.freq() if sys.platform == "rp2" else 0
        pins.hold(True)
        try:
            machine.lightsleep(span_ms)
        finally:
            pins.hold(False)
        if hz and hz != machine.freq():  # an RP2 wakes at its build's speed, whatever boot.py had chosen
            _set_clocks(hz)
        if sys.platform == "pyboard":  # an STM32 stops its ticks, but not its RTC
            self._clock.catch_up(before_us + (time.time_ns() - calendar_ns) // 1000)
        elif sys.platform == "esp32" and self._driver.wake_pin:
            self._driver.wake_pin.init(machine.Pin.IN)  # takes the pin back from the RTC
        for counter in self._counters:
            counter.after_sleep(False)


def _arm(pin: "Any", link: "Link", dozes: bool) -> int:
    """Let the pin end a wait, and a doze where it can. Gives the longest doze that is then safe."""
    if sys.platform == "esp32" and dozes:
        esp32: "Any" = __import__("esp32")
        try:
            esp32.wake_on_ext0(pin, True)
        except (ValueError, AttributeError):  # no RTC pin, or a chip without any
            if hasattr(esp32, "wake_on_gpio"):  # since MicroPython 1.27
                # It makes the interrupt level-triggered, so a handler would be called without end.
                # With none, a poll sees the pin at its next tick.
                esp32.wake_on_gpio((pin,), True)
                return _ENDLESS_MS
            dozes = False
    pin.irq(lambda pin: None, machine.Pin.IRQ_RISING)  # the interrupt itself ends a wait
    if sys.platform == "rp2":
        # A timed doze stops the pins' clock. An acoustic modem holds its pin high for a whole frame,
        # so looking often enough will do.
        return link.airtime_us(2) // 1000 * 3 // 4 if link.underwater else 0
    return _ENDLESS_MS * dozes
