"""Output folders that appear whole or not at all, and that never replace a user's own files."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

MANIFEST = ".motefield"  # lists the files that we wrote into a folder


@contextmanager
def output_folder(target: Path) -> Iterator[Path]:
    """A scratch folder whose files move to `target` on success, in place of an earlier result's.

    Other files in `target` stay. If one of them has the name of a result, nothing is moved.
    """
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file. Give --out a folder.")
    manifest = target / MANIFEST
    if target.exists() and not manifest.exists() and any(target.iterdir()):
        raise InputError(
            f"{target} holds files that motefield did not write. Give --out a new or empty folder."
        )
    ours = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.resolve().name}-unfinished-", dir=target.parent))
    try:
        yield scratch
        names = {path.name for path in scratch.iterdir()}
        for name in sorted(names - ours):
            if (target / name).exists():
                raise InputError(
                    f"{target / name} is not motefield's. Move it, or give --out another folder."
                )
        target.mkdir(exist_ok=True)
        manifest.write_text("\n".join(sorted(names | ours)), encoding="utf-8")
        for path in list(target.iterdir()):  # first, so that old and new never stand side by side
            if path.name in ours:
                path.unlink()
        for name in sorted(names, key=lambda name: name == "summary.json"):  # the summary marks it whole
            shutil.move(scratch / name, target / name)
        manifest.write_text("\n".join(sorted(names)), encoding="utf-8")
    finally:
        shutil.rmtree(scratch)
