"""A study's folder: its finished runs, and the files made from them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from ..errors import InputError

FORMAT = 1
INDEX = "study.json"


def write_whole(path: Path, content: bytes) -> None:
    """Afterwards the file is either as it was or complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class StudyFolder:
    """Takes a folder that is new, empty or an earlier study's. It replaces only the files that it wrote."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs = path / "runs"
        self._files: list[str] = []
        if (path / INDEX).is_file():
            self._files = self._read_index()
        elif path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(
                f"{path} holds other files. Give --out a new folder, or that of an earlier study."
            )
        self._write_index()

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Put these files, by their paths within the folder, in place of the earlier study's."""
        for name in files:
            if name not in self._files and (self.path / name).exists():
                raise InputError(f"{self.path / name} is not from a study. Move it, and run this again.")
        for name in self._files:
            (self.path / name).unlink(missing_ok=True)
        self._files = list(files)
        self._write_index()
        for name, content in files.items():
            write_whole(self.path / name, content)

    def _read_index(self) -> list[str]:
        try:
            index = json.loads((self.path / INDEX).read_bytes())
            inside = self.path.resolve()
            if index["format"] == FORMAT:
                return [name for name in index["files"] if (inside / name).resolve().is_relative_to(inside)]
        except (ValueError, KeyError, TypeError):
            pass
        raise InputError(
            f"{self.path / INDEX} is not from this version of motefield. Give --out a new folder."
        )

    def _write_index(self) -> None:
        write_whole(
            self.path / INDEX, json.dumps({"format": FORMAT, "files": self._files}, indent=2).encode()
        )
