"""A virtual board's interpreter, kept in step with the world's time: its console and its requests."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from ..errors import RunError
from .cable import Cable
from .process import Process
from .world import World

LATER = object()  # what a request gives when its reply is yet to come, or never will
_PATIENCE_S = 5  # real seconds without a word, after which time stops waiting for a board
_INTERRUPT_S = 1
_RAW_PROMPT, _PROMPT = b"raw REPL; CTRL-B", b"\n>>> "


class Sleep(NamedTuple):
    request: int
    woken_by: str
    since_ns: int
    timed: bool


class Interpreter:
    """`requests` carry out what it asks of the hardware, and `news` gives what goes with each reply.

    `on_exit` is called when Ctrl-D has ended it.
    """

    def __init__(
        self,
        world: World,
        serial: Cable,
        requests: Mapping[str, Callable[..., Any]],
        news: Callable[[], tuple[object, ...]],
        on_exit: Callable[[], None],
    ) -> None:
        self.asleep: Sleep | None = None
        self.is_raw = False  # its REPL, which stays so through a soft reset
        self._world, self._serial, self._news, self._on_exit = world, serial, news, on_exit
        self._requests = {**requests, "leave_step": self._leave_step}
        self._process: Process | None = None
        self._run = 0  # counts the ends of processes, so that what an earlier one waited for is void
        self._number = 0  # of the request in hand
        self._reached_ns = 0  # the time of its latest request
        self._queued = 0  # requests that time has yet to catch up with
        self._in_step = self._stalled = False
        self._heard_s: float | None = None  # when a board that is computing last spoke
        self._after_interrupt: bytes | None = None  # the input behind a Ctrl-C that is yet to strike
        self._typed = False  # since its last reply
        self._recent = b""

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def start(self, heap_bytes: int, facts: dict[str, Any]) -> None:
        scripts = ["boot.py"] if self.is_raw else ["boot.py", "main.py"]
        process = self._process = Process(heap_bytes, facts | {"scripts": scripts})
        self._world.watch(process.requests, self._serve)
        self._world.watch(process.output, self._pass_output)
        self._in_step = True
        self._heard_s = time.monotonic()
        if self.is_raw:
            process.type(b"\x01")

    def end(self) -> None:
        self._run += 1
        if process := self._process:
            self._pass_output()
            self._world.unwatch(process.requests)
            if not self._stalled:
                self._world.unwatch(process.output)
            process.end()
        self._process = self.asleep = self._heard_s = self._after_interrupt = None
        self._stalled = False
        self._reached_ns = self._queued = 0

    def forget_prompt(self) -> None:
        self.is_raw, self._recent = False, b""

    def later(self, at_ns: int, action: Callable[[], None]) -> None:
        """Unless `end` comes first."""
        run = self._run
        self._world.call_at(at_ns, lambda: action() if run == self._run else None)

    def computing(self) -> bool:
        """Must time wait for it? One that keeps Ctrl-C waiting is interrupted now."""
        if self._heard_s is None:
            return False
        silent_s = time.monotonic() - self._heard_s
        if self._process and self._after_interrupt is not None and silent_s > _INTERRUPT_S:
            self._process.interrupt()
            self._type_the_rest()
        return silent_s < _PATIENCE_S

    # Sleep

    def fall_asleep(self, woken_by: str, timed: bool) -> Sleep:
        """The request in hand waits for `resume`."""
        self._pass_output()
        self.asleep = Sleep(self._number, woken_by, self._world.now_ns, timed)
        return self.asleep

    def is_roused(self) -> bool:
        """Does what has been typed end its sleep?"""
        sleep = self.asleep
        return bool(sleep and (self._after_interrupt is not None or (sleep.woken_by and self._typed)))

    def resume(self, sleep: Sleep, outcome: object) -> None:
        self.asleep = None
        self._reply(sleep.request, outcome, None if self._after_interrupt is None else "interrupt")
        self._type_the_rest()

    # The console

    def stall(self) -> None:
        if self._process and not self._stalled:
            self._world.unwatch(self._process.output)
            self._stalled = True

    def type(self, data: bytes) -> None:
        process = self._process
        if not process:
            return
        if b"\x03" in data and process.takes_interrupts():
            data = data.rpartition(b"\x03")[2]
            # A signal would strike anywhere, even inside littlefs, so it is the last resort.
            if self.asleep or self._queued or self.computing():
                self._after_interrupt = b""
            else:
                process.interrupt()
        self._typed = True
        if self._after_interrupt is None:
            process.type(data)
        else:
            self._after_interrupt += data

    def _type_the_rest(self) -> None:
        if self._process and self._after_interrupt:
            self._process.type(self._after_interrupt)
        self._after_interrupt = None

    def _pass_output(self) -> None:
        if self._process and not self._stalled and (data := self._process.printed()):
            seen = self._recent + data
            if (raw := seen.rfind(_RAW_PROMPT)) != (friendly := seen.rfind(_PROMPT)):
                self.is_raw = raw > friendly
            self._recent = seen[-400:]
            self._serial.from_board(data)

    # The side channel

    def _serve(self) -> None:
        process = self._process
        if not process:
            return
        for number, spent_ns, name, arguments in process.asked():
            self.asleep = None
            self._heard_s = time.monotonic() if self._in_step and not number else None
            if self._in_step:
                self._reached_ns = max(self._reached_ns, self._world.now_ns) + spent_ns
                self._queued += 1
                self.later(self._reached_ns, partial(self._carry_out, number, name, arguments))
            else:
                self._carry_out(number, name, arguments)
            if process is not self._process:
                return
        if process.ended:
            self._exited()

    def _carry_out(self, number: int, name: str, arguments: list[Any]) -> None:
        process, self._number = self._process, number
        self._queued -= self._in_step
        try:
            value = self._requests[name](*arguments)
        except OSError as error:
            self._reply(number, error=error.errno)
        else:
            if process is self._process and value is not LATER:
                self._reply(number, value)

    def _reply(self, number: int, value: object = None, error: object = None) -> None:
        if self._process and number:
            news = self._news()
            self._typed = False
            self._heard_s = time.monotonic() if self._in_step else None
            self._process.reply(number, *news, error, value)

    def _leave_step(self) -> None:
        self._in_step = False
        self._type_the_rest()
        self._heard_s = None

    def _exited(self) -> None:
        """That is what Ctrl-D does to the unix port."""
        self._pass_output()
        if self._in_step:
            raise RunError(f"a virtual board's interpreter died: {self._recent.decode(errors='replace')}")
        self._on_exit()
