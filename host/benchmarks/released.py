"""The last release, installed from this repository's history into the cache."""

import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from motefield.resources import CACHE

COMMIT = "127f255"  # 0.1.0


def released_python() -> Path:
    """An interpreter that has it, with its own dependencies. It is our build of Python: some are faster."""
    folder = CACHE / f"released-{COMMIT}-{zlib.crc32(sys.version.encode()):08x}"
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "motefield.tar.gz")
            command = ["git", "archive", "--prefix=motefield/", "-o", archive, COMMIT]
            subprocess.run([str(word) for word in command], cwd=Path(__file__).parents[2], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", archive], check=True)
        done.touch()
    return python
