"""A virtual microcontroller's watchdog."""

import errno
import math
from collections.abc import Callable

from ..devices.chip import MS
from .world import World

_LONGEST_MS = {"rp2": 8388, "stm32": 32_768}


class Watchdog:
    def __init__(self, world: World, port: str, bite: Callable[[], None]) -> None:
        self._world, self._bite = world, bite
        self._longest_ms = _LONGEST_MS.get(port, math.inf)
        self._timeout_ns = self._fed_ns = 0
        self._planned = object()  # the latest check

    def start(self, timeout_ms: int) -> None:
        if timeout_ms > self._longest_ms:
            raise OSError(errno.EINVAL, "too long for this watchdog")
        self._timeout_ns = timeout_ms * MS
        self.feed()
        self._check()

    def stop(self) -> None:
        self._timeout_ns = 0

    def feed(self) -> None:
        self._fed_ns = self._world.now_ns

    def _check(self) -> None:
        if not self._timeout_ns:
            return
        due_ns = self._fed_ns + self._timeout_ns
        if self._world.now_ns >= due_ns:
            self._bite()
        else:
            planned = self._planned = object()
            self._world.call_at(due_ns, lambda: self._check() if planned is self._planned else None)
