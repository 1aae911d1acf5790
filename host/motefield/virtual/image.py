"""A board's flash as one file: a littlefs image that MicroPython and the host can both mount."""

import fcntl
import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

from littlefs import LittleFS, UserContext

from ..errors import RunError

BLOCK_BYTES = 4096
ERASED = b"\xff" * BLOCK_BYTES


def blank(path: Path, size_kb: int) -> None:
    path.touch(0o600)  # once flashed, it holds the key
    path.write_bytes(ERASED * (size_kb * 1024 // BLOCK_BYTES))


def claim(path: Path) -> int:
    """A descriptor to write the image through, which only one board at a time can have."""
    descriptor = os.open(path, os.O_WRONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise RunError(
            f"{path} belongs to a running virtual board. Stop it, or use another folder."
        ) from None
    return descriptor


def write_files(path: Path, files: Mapping[str, bytes]) -> None:
    """Add files to an image, or replace them. A blank image is formatted first."""
    image = _mount(path)
    for name, data in files.items():
        if folder := posixpath.dirname(name).strip("/"):
            image.makedirs(folder, exist_ok=True)
        with image.open(name, "wb") as file:
            file.write(data)
    path.write_bytes(image.context.buffer)


def read_files(path: Path) -> dict[str, bytes]:
    """Every file of an image, by its path from the root."""
    image = _mount(path)
    files = {}
    for folder, _, names in image.walk("/"):
        for name in names:
            with image.open(posixpath.join(folder, name), "rb") as file:
                files[posixpath.join(folder, name).lstrip("/")] = file.read()
    return files


def _mount(path: Path) -> LittleFS:
    content = bytearray(path.read_bytes())
    blocks = len(content) // BLOCK_BYTES
    return LittleFS(UserContext(buffer=content), block_size=BLOCK_BYTES, block_count=blocks, prog_size=256)
