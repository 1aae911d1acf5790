"""`motefield.record`: restart a mote with a tap on its node, and write down what passes."""

import json
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from motecore.trace import decode, is_event

from ...console import Disconnected, NoAnswer
from ...errors import InputError, RunError
from ...files.folders import new_file
from ..layout import ROOT
from ..ram_session import Ended, RamSession, compiled
from .file import FORMAT, KIND, Ending, Head

STOPPED = "stopped"
_MODULE = "motefw.ram_session.recorder"
_HEARTBEAT_S = 0.5


@dataclass(frozen=True)
class Recorded:
    file: Path
    node: int
    events: int
    outputs: int
    uptime_s: float  # of the last event
    ended: str  # "stopped", or what cut it short
    traceback: str | None


def record(
    port: str,
    out: str | Path,
    *,
    duration_s: float | None = None,
    note: Callable[[str], object] = lambda text: None,
) -> Recorded:
    """Record the mote at `port` from a fresh boot, until Ctrl-C or for `duration_s`.

    A crash or a lost cable ends the recording, which is whole up to there. `note` is told of its start, and
    of what the board prints.
    """
    out = Path(out)
    files = compiled(_MODULE)
    with new_file(out) as draft, draft.open("w", buffering=1, encoding="utf-8", newline="\n") as file:
        with RamSession(port) as session:
            writer = _Writer(file, session, note)
            ended, traceback = _listen(session, files, writer, duration_s or math.inf)
        if writer.node is None:
            raise RunError(f"{port}: nothing was recorded: {ended}.\n{traceback or ''}".rstrip())
        ending = Ending(ended=ended, lines=writer.events + writer.outputs, traceback=traceback)
        file.write(ending.model_dump_json() + "\n")
        file.flush()
        os.fsync(file.fileno())
    return Recorded(out, writer.node, writer.events, writer.outputs, writer.now_us / 1e6, ended, traceback)


class _Writer:
    """Takes the board's messages. Those named `about` come first, and make up the head."""

    def __init__(self, file: IO[str], session: RamSession, note: Callable[[str], object]) -> None:
        self.node: int | None = None
        self.events = self.outputs = self.now_us = 0
        self._file, self._found, self._note = file, session.found, note
        self._about = ""
        session.on_print = note

    def __call__(self, line: str) -> None:
        name, arguments = decode(line)
        if name == "about":
            self._about += arguments[0]
            return
        if self.node is None:
            self._begin()
        self._file.write(line + "\n")
        if is_event(name):
            self.events, self.now_us = self.events + 1, arguments[0]
        else:
            self.outputs += 1

    def _begin(self) -> None:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        known = {"board": self._found.board, "firmware": self._found.firmware, "started": started}
        head = Head(kind=KIND, format=FORMAT, **known, **json.loads(self._about))
        head.modules = dict(sorted(head.modules.items()))
        self._file.write(head.model_dump_json() + "\n")
        self.node = head.config["id"]
        self._note(f"Node {self.node} has restarted, and is being recorded. Ctrl-C ends the recording.")


def _listen(
    session: RamSession, files: dict[str, bytes], writer: _Writer, duration_s: float
) -> tuple[str, str | None]:
    """Why the recording ended, and the board's traceback."""
    found = session.found
    if not (found.record and found.firmware):
        raise RunError(f"{session.port} holds no firmware to record. Run motefield flash.")
    if found.is_bridge:
        raise InputError(
            f"{session.port} is a bridge, which runs two nodes. A recording holds one: record a neighbour."
        )
    session.start(_MODULE, files, writer, slot=f"{ROOT}/{found.record['slot']}")
    try:
        with _stop_requests() as stop:
            session.console.watch(False)  # any request keeps the session going; the first waits for the boot
            end_s = time.monotonic() + duration_s
            while not stop and (left_s := end_s - time.monotonic()) > 0:
                session.console.listen(min(left_s, _HEARTBEAT_S))
                session.console.watch(False)
    except Ended as end:
        return str(end), end.traceback
    except Disconnected:
        return "the connection was lost", None
    except NoAnswer:
        return "the board stopped answering", None
    return STOPPED, None


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Ctrl-C and `kill` add to this list, rather than strike between a line and its count."""
    stop: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = [signal.signal(number, lambda number, frame: stop.append(number)) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, usual, strict=True):
            signal.signal(number, handler)
