"""One board on one port, kept open: asked through its console if it runs, else through its REPL."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from ..console import Console, Disconnected, NoAnswer, open_port
from ..errors import RunError
from .repl import Repl, ScriptFailed, Silent
from .survey import Survey, survey

ANSWER_S = 1.5
BOOT_S = 20.0
_GAVE_UP = "motefield: safe mode"  # as the boot loader prints it


class Attached:
    """Closing it restarts a board that had to be interrupted."""

    def __init__(self, port: str) -> None:
        self.port = port
        self.status: dict[str, Any] | None = None  # of a running mote
        self._open()
        self._closed = False
        self._stopped: tuple[Repl, Survey] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._closed = True
        with suppress(OSError, RunError):
            if self._stopped and error is not KeyboardInterrupt:  # then another thread may be in mid-message
                self._stopped[0].restart()
        self._serial.close()

    def _open(self) -> None:
        self._serial = open_port(self.port)
        self.console = Console(self._serial, self.port)

    def identify(self) -> dict[str, Any]:
        """Its chip_id, and the field, node, board and firmware that it holds. A running mote runs on."""
        if not (self.status or self._stopped):
            with self.explained(), suppress(NoAnswer):
                self.status = self.console.status(ANSWER_S)
        known = self.status or vars(self.stop()[1])
        return {key: known.get(key) for key in ("chip_id", "field", "node", "board", "firmware")}

    def has_readings(self) -> bool:
        """In its log or a queue, as of `identify` or `stop`."""
        if self.status:
            return any(self.status[journal] for journal in ("logged", "queued", "emitted"))
        return self.stop()[1].has_readings

    def stop(self, *, again: bool = False) -> tuple[Repl, Survey]:
        if again or not self._stopped:
            self.status = None
            with self.explained():
                repl = Repl(self._serial)
                self._stopped = repl, survey(repl)
        return self._stopped

    def enter_bootloader(self) -> None:
        with suppress(OSError):
            self.stop()[0].enter_bootloader()
        self._stopped = None

    def restart(self) -> dict[str, Any] | None:
        """Reset the board. The status of the mote that then runs, if one does."""
        socket = usb_socket(self.port)
        with self.explained():
            self.stop()[0].restart()
        self._stopped = None
        self.console.heard = ""
        deadline = time.monotonic() + BOOT_S
        while not (self.status or self._closed) and time.monotonic() < deadline:
            try:
                if not self._serial.is_open:
                    self.port = _port_at(socket) if socket else self.port
                    self._open()
                self.status = self.console.status(0.25)
            except NoAnswer as silence:
                if _GAVE_UP in silence.heard:
                    break
            except (OSError, RunError):  # it has left the bus, and may come back under another name
                self._serial.close()
                time.sleep(0.1)
        return self.status

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns what can go wrong on the way to a board into one message that names the port."""
        try:
            yield
        except Silent as error:
            raise Silent(
                f"{self.port}: {error}. Check the port, and reset the board: a mote may be dozing. If it "
                "has no MicroPython, get that from micropython.org/download and give the file to "
                "motefield flash with --image."
            ) from None
        except ScriptFailed as error:
            full = "ENOSPC" in str(error) or str(error).endswith(" 28")
            cause = (
                "its flash is full. Remove some of your own files"
                if full
                else f"the transfer failed ({error}). Check the cable"
            )
            raise RunError(f"{self.port}: {cause}, and run this again.") from None
        except (OSError, Disconnected) as error:
            self._stopped = None
            raise RunError(
                f"{self.port}: lost contact with the board. Check its cable and power, and run this again: "
                "it still holds whole firmware, if it had any."
            ) from error


def usb_socket(port: str) -> str | None:
    device = os.path.realpath(port) if os.path.exists(port) else port
    return next((found.location for found in list_ports.comports() if found.device == device), None)


def port_of(socket: str | None, usb_ids: Collection[str]) -> str | None:
    """The port of one of these devices at a USB socket, on whichever of its interfaces."""
    for found in list_ports.comports() if socket else ():
        if usb_id(found) in usb_ids and (found.location or "").split(":")[0] == str(socket).split(":")[0]:
            return found.device
    return None


def usb_id(port: ListPortInfo) -> str:
    return f"{port.vid or 0:04X}:{port.pid or 0:04X}"


def _port_at(socket: str) -> str:
    for found in list_ports.comports():
        if found.location == socket:
            return found.device
    raise ConnectionError(f"nothing is at USB {socket}")
