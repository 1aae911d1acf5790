"""A virtual board: real MicroPython, a flash image, chip models and a serial port."""

import errno
import math
import os
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..boards import Board, PinId
from ..devices.chip import MS, US, S
from ..errors import RunError
from . import image
from .clock import LocalClock
from .pins import TIMER_WAKE, Pins
from .process import Process
from .romfs import Romfs
from .wired import WiredBoard
from .world import World

_POWER_ON, _HARD_RESET, _WATCHDOG, _DEEP_SLEEP, _SOFT_RESET = 1, 2, 3, 4, 5
_PATIENCE_S = 5  # real seconds without a word, after which time stops waiting for a board
_INTERRUPT_S = 1
_MOST_EDGES = 8  # the depth of MicroPython's queue of handlers
_LONGEST_TIMED_US = 1 << 48
_ROM_BYTES = 70_000  # the heap that the stand-ins take
_LONGEST_WATCHDOG_MS = {"rp2": 8388, "stm32": 32_768}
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
_RAW_PROMPT, _PROMPT = b"raw REPL; CTRL-B", b"\n>>> "
_LATER = object()  # what a request gives when its reply is yet to come, or never will


class _Sleep(NamedTuple):
    request: int
    woken_by: str
    since_ns: int
    timed: bool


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
        self._process: Process | None = None
        self._run = 0  # counts the ends of processes, so that what an earlier one waited for is void
        self._clock = LocalClock()
        self._crystal_ppm = 0.0  # `clock_ppm` as of the last reset
        self._reached_ns = 0  # the time of its latest request
        self._queued = 0  # requests that time has yet to catch up with
        self._stirred = False  # something has happened since its last reply
        self._in_step = False
        self._heard_s: float | None = None  # when a board that is computing last spoke
        self._asleep: _Sleep | None = None
        self._after_interrupt: bytes | None = None  # the input behind a Ctrl-C that is yet to strike
        self._watchdog_ns = self._fed_ns = 0
        self._raw = self._stalled = False
        self._typed = False  # since its last reply
        self._recent = b""
        self._number = 0
        self._check = object()  # the latest that is planned of the watchdog
        self.pins = Pins(self.hardware)
        self.romfs = Romfs(board.mcu.romfs)
        self._requests = self._request_table() | self.romfs.requests()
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
        if not self._process:
            return "starting"
        return "dozing" if self._asleep and self._asleep.woken_by == "doze" else "awake"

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
            if self._process and not self._stalled:
                self._world.unwatch(self._process.output)
                self._stalled = True

    # For the world and the chips

    def computing(self) -> bool:
        """Must time wait for this board? One that keeps Ctrl-C waiting is interrupted now."""
        if self._heard_s is None:
            return False
        silent_s = time.monotonic() - self._heard_s
        if self._process and self._after_interrupt is not None and silent_s > _INTERRUPT_S:
            self._process.interrupt()
            self._type_the_rest()
        return silent_s < _PATIENCE_S

    def wake(self) -> None:
        """Bytes have come, or a chip has changed one of its outputs."""
        self._stirred = True
        sleep, port = self._asleep, self.board.mcu.port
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
        self._watchdog_ns, self._calendar_us, self._sleeps_deeply = 0, calendar_us, True
        if self.serial.native_usb:
            self.serial.vanish()
        self._later(end_ns, self._wake_from_deep_sleep)
        self.wake()

    def _wake_from_deep_sleep(self) -> None:
        woken, calendar_us = self.pins.waking() or (TIMER_WAKE, []), self._calendar_us + self._local_us()
        self._reset(_DEEP_SLEEP)
        self._woken, self._calendar_us = woken, calendar_us + round(self.board.timing.start_ms * 1000)

    def _reset(self, cause: int, after_ns: int = 0) -> None:
        self._end()
        self.reset_ns = self._world.now_ns
        self.pins.reset(cause == _POWER_ON)
        self._watchdog_ns = self._calendar_us = 0
        self._woken = 0, []
        self._raw = self._sleeps_deeply = False
        self._recent = b""
        if self.serial.native_usb:
            self.serial.vanish()
        if self.powered and not self._switched_off:
            start_ns = round(self.board.timing.start_ms * MS)
            self._later(self._world.now_ns + after_ns + start_ns, lambda: self._boot(cause))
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
            "scripts": ["boot.py"] if self._raw else ["boot.py", "main.py"],
        }
        process = self._process = Process(heap_bytes + _ROM_BYTES + len(self.romfs.data), facts)
        self._world.watch(process.requests, self._serve)
        self._world.watch(process.output, self._pass_output)
        self._in_step = True
        self._heard_s = time.monotonic()
        if self._raw:
            process.type(b"\x01")

    def _end(self) -> None:
        self._run += 1
        if process := self._process:
            self._pass_output()
            self._world.unwatch(process.requests)
            if not self._stalled:
                self._world.unwatch(process.output)
            process.end()
        self._process = self._asleep = self._heard_s = self._after_interrupt = None
        self._stalled = False
        self._reached_ns = self._queued = 0

    def _soft_reset(self) -> None:
        """The interpreter has exited, which is what Ctrl-D does to the unix port."""
        self._pass_output()
        if self._in_step:
            raise RunError(f"a virtual board's interpreter died: {self._recent.decode(errors='replace')}")
        self._start_again()

    def _start_again(self) -> None:
        self._end()
        self.pins.reset(False)
        self.serial.from_board(b"MPY: soft reboot\r\n")
        self._spawn(_POWER_ON if self.board.mcu.port == "rp2" else _SOFT_RESET)

    def _later(self, at_ns: int, action: Callable[[], None]) -> None:
        run = self._run
        self._world.call_at(at_ns, lambda: action() if run == self._run else None)

    def _local_us(self) -> int:
        return self._clock.local_us(self._world.now_ns)

    # The console

    def _type(self, data: bytes) -> None:
        process = self._process
        if not process:
            return
        if b"\x03" in data and process.takes_interrupts():
            data = data.rpartition(b"\x03")[2]
            # A signal would strike anywhere, even inside littlefs, so it is the last resort.
            if self._asleep or self._queued or self.computing():
                self._after_interrupt = b""
            else:
                process.interrupt()
        self._typed = True
        if self._after_interrupt is None:
            process.type(data)
        else:
            self._after_interrupt += data
        if self._asleep and (self._asleep.woken_by or self._after_interrupt is not None):
            self._resume_soon()

    def _type_the_rest(self) -> None:
        if self._process and self._after_interrupt:
            self._process.type(self._after_interrupt)
        self._after_interrupt = None

    def _pass_output(self) -> None:
        if self._process and not self._stalled and (data := self._process.printed()):
            seen = self._recent + data
            if (raw := seen.rfind(_RAW_PROMPT)) != (friendly := seen.rfind(_PROMPT)):
                self._raw = raw > friendly
            self._recent = seen[-400:]
            self.serial.from_board(data)

    # The side channel

    def _serve(self) -> None:
        process = self._process
        if not process:
            return
        for number, spent_ns, name, arguments in process.asked():
            self._asleep = None
            self._heard_s = time.monotonic() if self._in_step and not number else None
            if self._in_step:
                self._reached_ns = max(self._reached_ns, self._world.now_ns) + spent_ns
                self._queued += 1
                self._later(self._reached_ns, partial(self._carry_out, number, name, arguments))
            else:
                self._carry_out(number, name, arguments)
            if process is not self._process:
                return
        if process.ended:
            self._soft_reset()

    def _carry_out(self, number: int, name: str, arguments: list[Any]) -> None:
        process, self._number = self._process, number
        self._queued -= self._in_step
        try:
            value = self._requests[name](*arguments)
        except OSError as error:
            self._reply(number, error=error.errno)
        else:
            if process is self._process and value is not _LATER:
                self._reply(number, value)

    def _reply(self, number: int, value: object = None, error: object = None) -> None:
        if self._process and number:
            self.pins.scan()
            edges, self.pins.edges = self.pins.edges[:_MOST_EDGES], []
            heard = [
                (bus, chip.read()[:4096].hex()) for bus, chip in self.hardware.uarts.items() if chip.output
            ]
            self._stirred = self._typed = False
            self._heard_s = time.monotonic() if self._in_step else None
            self._process.reply(number, self._local_us(), heard, edges, error, value)

    def _request_table(self) -> dict[str, Callable[..., Any]]:
        hardware = self.hardware
        return {
            "look": lambda: None,
            "leave_step": self._leave_step,
            "sleep": self._sleep,
            "reset": self._reset_itself,
            "deep_sleep": self._sleep_deeply,
            "hold_deeply": partial(setattr, self.pins, "holds_deeply"),
            "watchdog": self._set_watchdog,
            "feed": lambda: setattr(self, "_fed_ns", self._world.now_ns),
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

    def _leave_step(self) -> None:
        self._in_step = False
        self._type_the_rest()
        self._heard_s = None

    def _sleep(self, span_us: int, woken_by: str) -> object:
        self._pass_output()
        sleep = self._asleep = _Sleep(self._number, woken_by, self._world.now_ns, span_us < _LONGEST_TIMED_US)
        self.pins.scan()
        if woken_by == "doze":
            self._doze(True)
        at_once = self._after_interrupt is not None or (woken_by and self._typed)
        self._world.call_at(0 if at_once else self._end_of(span_us, woken_by), lambda: self._resume(sleep))
        if self._stirred or self.pins.edges or woken_by == "doze":
            self.wake()
        return _LATER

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
        sleep = self._asleep
        self._world.call_at(0, lambda: self._resume(sleep))

    def _resume(self, sleep: _Sleep | None) -> None:
        if not sleep or sleep is not self._asleep:
            return
        self._asleep = None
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
        self._reply(sleep.request, outcome, None if self._after_interrupt is None else "interrupt")
        self._type_the_rest()

    def _reset_itself(self, cause: int, after_us: int) -> None:
        """An RP2 resets through its watchdog, and reports it so."""
        self._reset(_WATCHDOG if self.board.mcu.port == "rp2" else cause, after_us * US)

    def _set_watchdog(self, timeout_ms: int) -> None:
        if timeout_ms > _LONGEST_WATCHDOG_MS.get(self.board.mcu.port, math.inf):
            raise OSError(errno.EINVAL, "too long for this watchdog")
        self._fed_ns = self._world.now_ns
        self._watchdog_ns = timeout_ms * MS
        self._check_watchdog()

    def _check_watchdog(self) -> None:
        if not self._watchdog_ns:
            return
        due_ns = self._fed_ns + self._watchdog_ns
        if self._world.now_ns >= due_ns:
            self._reset(_WATCHDOG)
        else:
            check = self._check = object()
            self._world.call_at(due_ns, lambda: self._check_watchdog() if check is self._check else None)

    def _write_flash(self, at: int, data: bytes) -> None:
        self.flash_operations += 1
        cut = self.flash_operations >= self._cut_at
        os.pwrite(self._flash, data[: len(data) // 2] if cut else data, at)
        if cut:
            self._cut_at = math.inf
            self.power(False)
