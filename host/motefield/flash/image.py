"""A file-system image with firmware already installed, as `flash` would leave it."""

import posixpath
from pathlib import Path

from littlefs import LittleFS

from . import layout
from .build import Firmware


def installed_files(firmware: Firmware) -> dict[str, bytes]:
    """All that a board holds once `firmware` has passed its trial. Each call draws a fresh epoch."""
    slot = layout.SLOTS[0]
    return {
        layout.LOADER: firmware.loader,
        layout.RECORD: layout.boot_record(slot),
        **layout.fresh_state(new_node=True),
        **{f"{layout.ROOT}/{slot}/{path}": data for path, data in firmware.files.items()},
    }


def write_image(firmware: Firmware, path: Path, block_count: int | None = None) -> None:
    """Write a littlefs image, by default as large as the board's file system."""
    block_count = block_count or firmware.board.mcu.flash_kb * 1024 // layout.BLOCK_BYTES
    image = LittleFS(block_size=layout.BLOCK_BYTES, block_count=block_count, prog_size=256)
    for name, data in installed_files(firmware).items():
        if folder := posixpath.dirname(name):
            image.makedirs(folder, exist_ok=True)
        with image.open(name, "wb") as file:
            file.write(data)
    path.write_bytes(image.context.buffer)
