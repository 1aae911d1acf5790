"""A study's folder: the files that it makes, and the finished runs that it keeps for next time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..folders import MANIFEST, output_folder

STORE = "finished"


@contextmanager
def study_folder(target: Path) -> Iterator[dict[str, bytes]]:
    """Fill what this yields with file names and contents. They appear together, and only on success."""
    with output_folder(target) as scratch:
        target.mkdir(exist_ok=True)
        (target / MANIFEST).touch()  # so that an interrupted study's folder is known as ours
        files: dict[str, bytes] = {}
        yield files
        for name, content in files.items():
            (scratch / name).write_bytes(content)


def write_whole(path: Path, content: bytes) -> None:
    """Afterwards the file is either as it was or complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
