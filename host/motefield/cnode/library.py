"""Loads a private copy of a user's shared library."""

import functools
import os
import re
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError, RunError
from . import INCLUDE


@functools.cache
def interface() -> Any:
    """cffi's view of motefield.h."""
    try:
        import cffi
    except ImportError:
        raise RunError('C nodes need cffi. In a clone of motefield, run: pip install ".[c]"') from None
    header = (INCLUDE / "motefield.h").read_text(encoding="utf-8")
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"#ifdef __cplusplus.*?#endif|#[^\n]*|MF_EVENT", "", header, flags=re.DOTALL))
    return ffi


def load_copy(path: Path, owner: object) -> Any:
    """The library with globals of its own. It is unloaded when `owner` goes."""
    handle, copy = tempfile.mkstemp(suffix=path.suffix)
    os.close(handle)
    try:
        shutil.copyfile(path, copy)
        library = interface().dlopen(copy)
    except OSError as error:
        os.unlink(copy)
        reason = error.strerror or str(error).replace(copy, path.name).partition(".  ")[0]
        raise InputError(f"{path}: {reason}. Build it as a shared library (cc -shared -fPIC).") from None
    weakref.finalize(owner, _unload, library, copy)
    if not hasattr(library, "mf_boot"):
        raise InputError(f"{path}: no function mf_boot. Include motefield.h and define it.")
    return library


def _unload(library: Any, copy: str) -> None:
    interface().dlclose(library)
    with suppress(OSError):
        os.unlink(copy)
