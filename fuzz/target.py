"""What a fuzz target is, and a way to run a module without its hardware or its files."""

import importlib.util
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple


class Target(NamedTuple):
    """`start` makes a fresh parser, and returns a function that gives it one input.

    That function may keep state between inputs, as a mote does. It raises only for a bug, and returns
    something true if the input was understood, which shows that the seeds reach the parser.
    """

    seeds: list[bytes]
    start: Callable[[], Callable[[bytes], object]]
    most_bytes: int


def private(name, **stand_ins):
    """A copy of a module, in which some of its global names mean something else."""
    spec = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    sys.modules["machine"] = SimpleNamespace()
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules["machine"]
    vars(module).update(stand_ins)
    return module
