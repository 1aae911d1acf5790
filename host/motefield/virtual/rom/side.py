"""A virtual board's end of the side channel. Like all of this folder, it runs in MicroPython.

A message is four hex digits of length, then a JSON list. It carries the time that the board has spent since
the last one, and the host lets that much pass before it acts.

The interpreter counts no instructions, and this computer's clock would not repeat. So the bytes that a
program allocates, and its calls to the hardware, stand for its work. What this folder allocates is left out.
"""

import json
import os
import sys

import micropython
import vfs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# At a `timing.speed` of 1. Fitted to the firmware on an emulated RP2040 by host/benchmarks/pico.py.
_BYTE_NS = 750
_IMPORT_BYTE_NS = 1450  # in its place while modules load, whose every name must be looked up
_CALL_NS = 55_000
_READ_NS = 200  # for each byte read from flash
_MOST_AHEAD_NS = 50_000_000  # of the host

_allocated: "Callable[[], int]" = micropython.mem_total  # type: ignore[attr-defined]


class Side:
    def __init__(self, facts: "dict[str, Any]") -> None:
        self.facts = facts
        self.uart_inputs: "dict[int, bytes]" = {}
        self.uart_rooms: "dict[int, int]" = {}
        self.ticks_zero_us: int = facts["wrap_us"]  # the time at which the ticks read zero
        self.calendar_us: int = facts["calendar_us"]  # what the RTC read at the reset
        self.signalled = False  # an RP2's event flag, which keeps its next wait from sleeping
        self.garbage = 0  # bytes since the last collection
        self.most_garbage: int = facts["heap_bytes"] // 2
        self.pin_handlers: "dict[Any, Callable[[], None]]" = {}
        self.timers: "dict[Any, int]" = {}  # when to `ring` each
        self.masked = False  # no handler may run now
        self._edges: "list[Any]" = []
        self._requests = open(facts["requests"], "wb")  # noqa: SIM115
        self._replies = open(facts["replies"], "rb")  # noqa: SIM115
        self._rom: "Any" = vfs.VfsPosix(facts["rom"])  # type: ignore[attr-defined]
        self._number = 0
        self._now_us: int = facts["now_us"]
        self._spent_ns = 0  # since then
        self._told_ns = 0  # how much of that the host knows of
        self._speed_pct = round(100 * facts["timing"]["speed"])
        self._collect_ns = int(facts["timing"]["collect_ms"] * 1_000_000)
        self._in_step = True
        self._modules = 0
        self._room_for_spares: "bytes | None" = bytes(26_000)  # so that they take none of the program's heap
        self._mark = _allocated()

    def spend(self, span_ns: int) -> None:
        self._spent_ns += span_ns

    def forgive(self) -> None:
        """What it has done since its last message is the interpreter's own start, which the host charges."""
        self._spent_ns, self.garbage, self._mark = self._told_ns, 0, _allocated()

    def read_flash(self, size: int) -> None:
        self._spent_ns += size * _READ_NS * 100 // self._speed_pct

    def collected(self) -> None:
        self.garbage = 0
        self._spent_ns += self._collect_ns

    def count(self) -> None:
        """Charge the work since the last call to the hardware, and this call."""
        size = _allocated() - self._mark
        byte_ns = _BYTE_NS if len(sys.modules) == self._modules else _IMPORT_BYTE_NS
        self._modules = len(sys.modules)
        self._spent_ns += (size * byte_ns + _CALL_NS) * 100 // self._speed_pct
        garbage = min(self.garbage, self.most_garbage) + size  # the threshold may have been lowered
        while garbage >= self.most_garbage:
            garbage -= self.most_garbage
            self.collected()
        self.garbage = garbage
        self._mark = _allocated()

    def tell(self, name: str, *arguments: "Any") -> None:
        self.count()
        self._send(0, name, arguments)
        self._mark = _allocated()

    def ask(self, name: str, *arguments: "Any") -> "Any":
        self.count()
        return self._exchange(name, arguments)

    def _exchange(self, name: str, arguments: "Any") -> "Any":
        self._number += 1
        self._send(self._number, name, arguments)
        self._spent_ns = self._told_ns = 0
        number = 0
        while number != self._number:  # Ctrl-C may have left an earlier reply unread
            reply = json.loads(self._replies.read(int(self._replies.read(4), 16)))
            number, self._now_us, heard, edges, error, value = reply
            self._edges += edges
            for bus, data in heard:
                if bus in self.uart_inputs:
                    data = self.uart_inputs[bus] + bytes.fromhex(data)
                    self.uart_inputs[bus] = data[: self.uart_rooms[bus]]
        self._mark = _allocated()
        if error == "interrupt":
            raise KeyboardInterrupt
        if error:
            raise OSError(error)
        return value

    def sleep(self, span_us: int, woken_by: str = "") -> "Any":
        """It may end early for a handler. `woken_by` adds "events" for any interrupt, "spin" for the same
        at full load, or "doze" for those of light sleep."""
        if self.timers and woken_by != "doze" and not self.masked:
            span_us = max(min(span_us, min(self.timers.values()) - self.clock_us()), 0)
        value = self.ask("sleep", span_us, woken_by)
        if woken_by == "events":
            # The turns that it is spared while a message arrives would have left garbage. Any but the last
            # of it would have been collected before the message's end.
            self.garbage += min(value, self._collect_ns) // _BYTE_NS
        if woken_by != "doze":
            self.handle()
        return value

    def delay(self, span_us: int) -> None:
        end_us = self.now_us() + span_us
        self.sleep(max(span_us, 0))
        while self.clock_us() < end_us:
            self.sleep(end_us - self.clock_us())

    def look(self, most_ahead_ns: int = _MOST_AHEAD_NS) -> None:
        """Come up to date, which lets time pass for a program that polls without sleeping."""
        if not self._in_step:
            self.ask("look")
        elif self._spent_ns > most_ahead_ns:
            self.sleep(0)
        else:
            self.count()
        self.handle()

    def handle(self) -> None:
        """Call the handlers of the pins and timers that are due."""
        if (self._edges or self.timers) and not self.masked:
            self._call_handlers()

    def _call_handlers(self) -> None:
        self.masked = True
        try:
            while self._edges:
                _guarded(self.pin_handlers.get(self._edges.pop(0)))
            for timer in [timer for timer, due_us in self.timers.items() if due_us <= self.clock_us()]:
                _guarded(timer.ring)
        finally:
            self.masked = False

    def clock_us(self) -> int:
        return self._now_us + self._spent_ns // 1000 * self._in_step

    def now_us(self) -> int:
        self.look()
        return self.clock_us()

    def leave_step(self) -> None:
        """From now on, time does not wait for this board, and its work takes none."""
        self.ask("leave_step")
        self._in_step = False

    def load(self, name: str) -> "dict[str, Any]":
        """The globals of a file in spare/, which is given `side`. On a board it is built in."""
        self.count()
        names: "dict[str, Any]" = {"__name__": name, "side": self}
        self._room_for_spares = None
        before = self._spent_ns, self.garbage
        with self._rom.open("/spare/%s.py" % name, "r") as file:
            exec(file.read(), names)
        self._spent_ns, self.garbage = before
        self._mark = _allocated()
        return names

    def _send(self, number: int, name: str, arguments: "Any") -> None:
        text = json.dumps((number, self._spent_ns - self._told_ns, name, arguments))
        self._told_ns = self._spent_ns
        self._requests.write(f"{len(text):04x}{text}".encode())


def _guarded(handler: "Callable[[], None] | None") -> None:
    """A handler's error is printed, and the program goes on."""
    try:
        if handler:
            handler()
    except Exception as error:
        sys.print_exception(error)


side = Side(json.loads(os.getenv("FACTS") or ""))
