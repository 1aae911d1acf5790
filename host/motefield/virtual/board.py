"""A virtual board: real MicroPython, a flash image, chip models and a serial port."""

import math
import os
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ..boards import Board, PinId
from ..devices.chip import MS, US, S
from . import image
from .clock import LocalClock
from .interpreter import LATER, Interpreter, Sleep
from .pins import TIMER_WAKE, Pins
from .romfs import Romfs
from .watchdog import Watchdog
from .wired import WiredBoard
from .world import World

_POWER_ON, _HARD_RESET, _WATCHDOG, _DEEP_SLEEP, _SOFT_RESET = 1, 2, 3, 4, 5
_MOST_EDGES = 8  # the depth of MicroPython's queue of handlers
_LONGEST_TIMED_US = 1 << 48
_ROM_BYTES = 70_000  # the heap that the stand-ins take
_SLEEP_PPM, _EACH_SLEEP_PPM = 0.9, 0.04  # shares of the worst: an RC oscillator's bias, and its scatter
# The stock builds' modules beyond the unix port's, and their files in rom/spare.
_MODULES = {"onewire": "one_wire", "_onewire": "one_wire", "dht": "unwired"}
_OFF_THE_PYBOARD = {"ds18x20": "thermometers", "neopixel": "unwired"}
_RADIOS = dict.fromkeys(("network", "bluetooth"), "unwired")
_PORT_MODULES = {
    "rp2": _OFF_THE_PYBOARD | {"rp2": "unwired"},
    "esp32": _OFF_THE_PYBOARD | _RADIOS | {"esp32": "esp32_port", "esp": "unwired", "espnow": "unwired"},
    "stm32": _RADIOS | {"pyb": "unwired", "stm": "unwired"},
}


class VirtualBoard(WiredBoard):
    """`sleep_ppm` is its clock's error in its sleep, where that is not the crystal's."""

    def __init__(
        self,
        world: World,
        board: Board,
        flash: Path,
        port: Path | None = None,
        baud: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(world, board, flash, port, baud, seed)
        self.flash_operations = 0
        self.reset_ns = 0  # when the latest began
        self.dozed_s = 0.0  # in light sleep
        self.waited_s = 0.0  # for an interrupt, with its clocks running
        self._drift = random.Random(self.chip_id)
        bias_ppm = self._drift.uniform(-1, 1) * _SLEEP_PPM * board.mcu.worst_clock_ppm
        self.sleep_ppm = None if board.mcu.sleeps_on_crystal else bias_ppm
        self._cut_at = math.inf
        self._clock = LocalClock()
        self._crystal_ppm = 0.0  # `clock_ppm` as of the last reset
        self._stirred = False  # something has happened since its last reply
        self.pins = Pins(self.hardware)
        self.romfs = Romfs(board.mcu.romfs)
        self._watchdog = Watchdog(world, board.mcu.port, partial(self._reset, _WATCHDOG))
        requests = self._request_table() | self.romfs.requests()
        self._interpreter = Interpreter(world, self.serial, requests, self._news, self._start_again)
        self._woken: tuple[int, list[PinId]] = 0, []  # what ended its last deep sleep
        self._calendar_us = 0  # what its RTC reads at the next start
        self._sleeps_deeply = False

    @property
    def state(self) -> Literal["off", "deep", "starting", "dozing", "awake"]:
        """Of its microcontroller."""
        if not self.powered:
            return "off"
        if self._switched_off or self._sleeps_deeply:
            return "deep"
        if not self._interpreter.is_running:
            return "starting"
        sleep = self._interpreter.asleep
        return "dozing" if sleep and sleep.woken_by == "doze" else "awake"

    def reset(self) -> None:
        with self._world.paused():
            self._button_held = True
            self._reset(_HARD_RESET if self.board.mcu.port == "stm32" else _POWER_ON)

    def panic(self) -> None:
        """An ESP32's interpreter crashes. The chip tells that from no `machine.reset`."""
        with self._world.paused():
            self._reset(_HARD_RESET)

    def cut_after(self, operations: int | None) -> None:
        """Lose power halfway through the Nth flash operation from now. None calls that off."""
        self._cut_at = math.inf if operations is None else self.flash_operations + operations

    def stall(self) -> None:
        """Until the next reset, take no more of its output: a USB host that has the port open and hangs."""
        with self._world.paused():
            self._interpreter.stall()

    # For the world and the chips

    def computing(self) -> bool:
        return self._interpreter.computing()

    def _type(self, data: bytes) -> None:
        self._interpreter.type(data)
        if self._interpreter.is_roused():
            self._resume_soon()

    def wake(self) -> None:
        """Bytes have come, or a chip has changed one of its outputs."""
        self._stirred = True
        sleep, port = self._interpreter.asleep, self.board.mcu.port
        if self._sleeps_deeply:
            if self.pins.waking():
                self._wake_from_deep_sleep()
        elif sleep and sleep.woken_by == "doze":
            if port == "stm32" or (port == "rp2" and not sleep.timed):  # elsewhere the pins' clock stops
                self.pins.scan()
            if self.pins.edges or self.pins.waking():
                self._resume_soon()
        else:
            self.pins.scan()
            if self.pins.edges:
                self._resume_soon()
            elif sleep and sleep.woken_by:
                self._world.call_at(self._end_of(0, "events"), lambda: self._resume(sleep))

    # Resets

    def _switched(self) -> None:
        self._reset(_POWER_ON)

    def _write_pin(self, pin: PinId, level: int | None) -> None:
        self.pins.write(pin, level)
        self._follow_supply()

    def _sleep_deeply(self, span_us: int, calendar_us: int) -> None:
        """An ESP32's."""
        self.pins.sleep_deeply()
        self._doze(True)
        end_ns = self._clock.true_ns(self._local_us() + span_us)
        self._end()
        self._watchdog.stop()
        self._calendar_us, self._sleeps_deeply = calendar_us, True
        if self.serial.native_usb:
            self.serial.vanish()
        self._interpreter.later(end_ns, self._wake_from_deep_sleep)
        self.wake()

    def _wake_from_deep_sleep(self) -> None:
        woken, calendar_us = self.pins.waking() or (TIMER_WAKE, []), self._calendar_us + self._local_us()
        self._reset(_DEEP_SLEEP)
        self._woken, self._calendar_us = woken, calendar_us + round(self.board.timing.start_ms * 1000)

    def _reset(self, cause: int, after_ns: int = 0) -> None:
        self._end()
        self.reset_ns = self._world.now_ns
        self.pins.reset(cause == _POWER_ON)
        self._watchdog.stop()
        self._calendar_us = 0
        self._woken = 0, []
        self._sleeps_deeply = False
        self._interpreter.forget_prompt()
        if self.serial.native_usb:
            self.serial.vanish()
        if self.powered and not self._switched_off:
            start_ns = round(self.board.timing.start_ms * MS)
            self._interpreter.later(self._world.now_ns + after_ns + start_ns, lambda: self._boot(cause))
        self._let_go()

    def _boot(self, cause: int) -> None:
        self.resets += 1
        self._crystal_ppm = self.clock_ppm
        self._clock = LocalClock(self._world.now_ns, self.clock_ppm)
        self.serial.appear()
        self._spawn(cause)

    def _spawn(self, cause: int) -> None:
        mcu = self.board.mcu
        heap_bytes = 2 * mcu.heap_kb * 1024  # objects are twice as large in this 64-bit interpreter
        facts = {
            "image": str(self.image.resolve()),
            "blocks": self.image.stat().st_size // image.BLOCK_BYTES,
            "chip_id": self.chip_id,
            "platform": "pyboard" if mcu.port == "stm32" else mcu.port,
            "machine": f"Virtual {self.board.title} with {mcu.chip}",
            "reset_cause": cause,
            "woken": self._woken,
            "heap_bytes": heap_bytes,
            "romfs_bytes": len(self.romfs.data),
            "timing": self.board.timing.model_dump(),
            "modules": _MODULES | _PORT_MODULES.get(mcu.port, {}),
            "now_us": self._local_us(),
            "calendar_us": self._calendar_us,
            "wrap_us": round(self.wrap_in_s * 1e6),
        }
        self._interpreter.start(heap_bytes + _ROM_BYTES + len(self.romfs.data), facts)

    def _end(self) -> None:
        self._interpreter.end()

    def _start_again(self) -> None:
        self._end()
        self.pins.reset(False)
        self.serial.from_board(b"MPY: soft reboot\r\n")
        self._spawn(_POWER_ON if self.board.mcu.port == "rp2" else _SOFT_RESET)

    def _local_us(self) -> int:
        return self._clock.local_us(self._world.now_ns)

    # What the interpreter asks for

    def _news(self) -> tuple[object, ...]:
        """Its time, what its UARTs have heard, and the pins whose handlers are due."""
        self.pins.scan()
        edges, self.pins.edges = self.pins.edges[:_MOST_EDGES], []
        heard = [(bus, chip.read()[:4096].hex()) for bus, chip in self.hardware.uarts.items() if chip.output]
        self._stirred = False
        return self._local_us(), heard, edges

    def _request_table(self) -> dict[str, Callable[..., Any]]:
        hardware = self.hardware
        return {
            "look": lambda: None,
            "sleep": self._sleep,
            "reset": self._reset_itself,
            "deep_sleep": self._sleep_deeply,
            "hold_deeply": partial(setattr, self.pins, "holds_deeply"),
            "watchdog": self._watchdog.start,
            "feed": self._watchdog.feed,
            "soft_reset": self._start_again,
            "wake_on": self.pins.wake_on,
            "random": lambda size: self._random.randbytes(size).hex(),
            "program": lambda at, data: self._write_flash(at, bytes.fromhex(data)),
            "erase": lambda at: self._write_flash(at, image.ERASED),
            "pin_read": hardware.pin_read,
            "pin_write": self._write_pin,
            "pin_hold": self.pins.hold,
            "pin_watch": self.pins.watch,
            "pin_pull": hardware.pin_pull,
            "adc_read": hardware.adc_read,
            "uart_open": hardware.uart_open,
            "uart_write": lambda bus, data: hardware.uart_write(bus, bytes.fromhex(data)),
            "uart_break": lambda bus, span_us: hardware.uart_break(bus, span_us * US),
            "wire_reset": lambda pin: hardware.wire(pin).reset(),
            "wire_bits": lambda pin, sent, count: hardware.wire(pin).exchange(sent, count),
            "wire_scan": lambda pin: [rom.hex() for rom in hardware.wire(pin).scan()],
            "spi": lambda data: hardware.spi(bytes.fromhex(data)).hex(),
            "i2c_scan": lambda: sorted(sensor.address for sensor in hardware.sensors.values()),
            "i2c_write": lambda address, data: hardware.i2c(address).write(bytes.fromhex(data)),
            "i2c_read": lambda address, size: hardware.i2c(address).read(size).hex(),
        }

    def _sleep(self, span_us: int, woken_by: str) -> object:
        sleep = self._interpreter.fall_asleep(woken_by, span_us < _LONGEST_TIMED_US)
        self.pins.scan()
        if woken_by == "doze":
            self._doze(True)
        at_once = self._interpreter.is_roused()
        self._world.call_at(0 if at_once else self._end_of(span_us, woken_by), lambda: self._resume(sleep))
        if self._stirred or self.pins.edges or woken_by == "doze":
            self.wake()
        return LATER

    def _end_of(self, span_us: int, woken_by: str) -> int:
        end_us = self._local_us() + span_us
        if woken_by == "events" and (tick_us := round(self.board.timing.tick_ms * 1000)):
            end_us += -end_us % tick_us
        return self._clock.true_ns(end_us)

    def _doze(self, on: bool) -> None:
        self.pins.sleep(on)
        ppm = self._crystal_ppm
        if on and self.sleep_ppm is not None:
            ppm = (
                self.sleep_ppm + self._drift.uniform(-1, 1) * _EACH_SLEEP_PPM * self.board.mcu.worst_clock_ppm
            )
        self._clock.set_error(self._world.now_ns, ppm)

    def _resume_soon(self) -> None:
        sleep = self._interpreter.asleep
        self._world.call_at(0, lambda: self._resume(sleep))

    def _resume(self, sleep: Sleep | None) -> None:
        if not sleep or sleep is not self._interpreter.asleep:
            return
        outcome: object = None  # what ended a doze, or for how many ns of a wait it would have run
        slept_s = (self._world.now_ns - sleep.since_ns) / S
        if sleep.woken_by == "doze":
            self.dozed_s += slept_s
            outcome = self.pins.waking() or (TIMER_WAKE, [])
            self._doze(False)
            if self.pins.storms():
                return self._reset(_WATCHDOG)
        elif sleep.woken_by == "events":
            # A real UART ends the wait every few bytes, so a loop runs for as long as a message arrives.
            line_s = sum(len(chip.output) * 10 / chip.host_baud for chip in self.hardware.uarts.values())
            self.waited_s += max(slept_s - line_s, 0)
            outcome = round(min(line_s, slept_s) * S)
        self._interpreter.resume(sleep, outcome)

    def _reset_itself(self, cause: int, after_us: int) -> None:
        """An RP2 resets through its watchdog, and reports it so."""
        self._reset(_WATCHDOG if self.board.mcu.port == "rp2" else cause, after_us * US)

    def _write_flash(self, at: int, data: bytes) -> None:
        self.flash_operations += 1
        cut = self.flash_operations >= self._cut_at
        os.pwrite(self._flash, data[: len(data) // 2] if cut else data, at)
        if cut:
            self._cut_at = math.inf
            self.power(False)
