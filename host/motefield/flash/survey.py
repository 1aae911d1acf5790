"""What a board is and holds, and whether firmware can go on it."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from ..boards import Board
from ..boards.interpreter import VERSION
from . import layout
from .build import Firmware
from .repl import Repl
from .scripts import script

_TO_LITTLEFS = (
    "import pyb, vfs; vfs.umount('/flash'); vfs.VfsLfs2.mkfs(pyb.Flash(start=0))"  # from MicroPython's manual
)


@dataclass(frozen=True)
class Survey:
    """The answer of motefw/install/survey.py."""

    chip_id: str
    machine: str
    version: list[int]
    fat: bool
    room_bytes: int  # free, or holding motefield's own files
    main: Literal["absent", "ours", "foreign"]
    record: dict[str, Any] | None
    field: str | None
    node: int | None
    board: str | None
    firmware: str | None
    is_bridge: bool
    has_booted: bool
    has_readings: bool  # in its log or a queue
    slots: list[dict[str, Any]]  # the active one first
    layouts: list[list[Any]]
    orders: str  # the stored values, in hexadecimal
    overruled: str
    journals: dict[str, list[tuple[str, int]]]  # each segment's name and blocks, the oldest first

    @property
    def interpreter(self) -> str:
        return ".".join(map(str, self.version))

    def has_chip_of(self, board: Board) -> bool:
        """Is the board's chip named, and not merely a longer name that starts alike (ESP32, ESP32S3)?"""
        named = self.machine.upper().replace("ESP32-", "ESP32").rpartition(" WITH ")[2]
        chip = board.mcu.chip.upper()
        return chip in named and (chip != "ESP32" or not named.partition(chip)[2][:1].isalpha())

    def obstacle(self, firmware: Firmware | None) -> str | None:
        """Why this firmware, or without it any, cannot go here, and the cure."""
        board = firmware and firmware.board
        if board and not self.has_chip_of(board):
            return (
                f"wrong board: this is a {self.machine}, but the firmware is for {board.name} "
                f"({board.mcu.chip}). Check the port, or change the board in the scenario."
            )
        if tuple(self.version) < VERSION:
            return (
                f"MicroPython {self.interpreter} is too old. Download {VERSION[0]}.{VERSION[1]} or later "
                "from micropython.org/download, and give the file to motefield flash with --image."
            )
        if self.fat:
            return (
                "its files are on FAT, which a power cut can corrupt. Take out any SD card, copy off what "
                f'you need, and format it as littlefs: mpremote exec "{_TO_LITTLEFS}" reset'
            )
        if self.record and self.record["format"] != layout.FORMAT:
            return f"a newer motefield flashed it (layout {self.record['format']}). Upgrade motefield."
        if firmware and self.room_bytes < firmware.flash_bytes:
            return (
                f"it has room for {self.room_bytes // 1024} KB, and two slots with a full log take "
                f"{firmware.flash_bytes // 1024} KB. Remove files of your own, or for a shorter log use a "
                "copy of the board file with a lower flash_kb."
            )
        return None


def survey(repl: Repl) -> Survey:
    answer = repl.run(f"{script('survey')}\nsurvey({layout.MAIN_MARK.encode()!r})")
    total, _, text = answer.strip().partition(" ")
    if total != str(sum(text.encode())):
        raise ConnectionError("a garbled answer")
    try:
        return Survey(**json.loads(text))
    except TypeError as error:
        raise ConnectionError("a garbled question") from error
