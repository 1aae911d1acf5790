"""Compiles modules for MicroPython, and keeps the results on disk."""

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from ..errors import InputError
from ..resources import CACHE, CORE, FIRMWARE
from .slim import slimmed
from .slim.sources import Sources
from .slim.spared import spared_in

OURS = {"motecore": CORE.parent, "motefw": FIRMWARE}


@cache
def compile_users(source: Path, path: str, text: bytes) -> bytes:
    text = text.removeprefix(b"\xef\xbb\xbf")
    return cached((b"user's", path.encode(), text), lambda: _compile(source, path, text))


@cache
def compile_ours(module: str, mentioned: frozenset[str]) -> bytes:
    """`mentioned` is what the users' modules beside it mention."""
    sources = _sources()
    spared = spared_in(sources.texts[module], mentioned)
    # In tracebacks it goes by a name that the board holds already.
    return cached(
        (b"ours", module.encode(), " ".join(sorted(spared)).encode()),
        lambda: _compile(module, module, slimmed(sources, module, spared).encode()),
    )


def cached(inputs: Iterable[bytes], make: Callable[[], bytes]) -> bytes:
    """What `make` gives, which must follow from `inputs`, motefield's own code and the compiler."""
    entry = CACHE / "mpy" / hashlib.sha256(b"\0".join([_tools(), *inputs])).hexdigest()[:32]
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            Path(scratch, "entry").write_bytes(make())
            Path(scratch, "entry").replace(entry)
    return entry.read_bytes()


@cache
def _sources() -> Sources:
    texts, packages = {}, set()
    for top, base in OURS.items():
        for file in sorted((base / top).rglob("*.py")):
            module = ".".join(file.relative_to(base).with_suffix("").parts)
            texts[module.removesuffix(".__init__")] = file.read_bytes()
            if file.stem == "__init__":
                packages.add(module.removesuffix(".__init__"))
    return Sources(texts, packages)


@cache
def _tools() -> bytes:
    import mpy_cross

    compiler = Path(mpy_cross.mpy_cross).stat()
    here = Path(__file__)
    steps = [here, here.with_name("modules.py"), *sorted(here.with_name("slim").glob("*.py"))]
    parts = [b"%d %d" % (compiler.st_size, compiler.st_mtime_ns), *map(Path.read_bytes, steps)]
    return hashlib.sha256(b"\0".join([*parts, *_sources().texts.values()])).digest()


def _compile(source: Path | str, name: str, text: bytes) -> bytes:
    import mpy_cross

    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in.py").write_bytes(text)
        process = mpy_cross.run("-s", name, "-o", "out.mpy", "in.py", cwd=scratch, stderr=subprocess.PIPE)
        complaint = process.communicate()[1].decode(errors="replace").strip()
        if process.returncode:
            line = "".join(re.findall(r", line \d+", complaint)[-1:])
            raise InputError(
                f"{source}{line}: MicroPython cannot compile this ({complaint.splitlines()[-1]}). Write it "
                "without match, [*a], {**d}, positional-only arguments, a parenthesised with or native code."
            )
        return Path(scratch, "out.mpy").read_bytes()
