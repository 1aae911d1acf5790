"""A node's inputs and outputs as lines of JSON, and running the inputs again.

Every answer reaches a node as an event, so its inputs decide its outputs. A line is a list: the name
of a `Node` event or a `Port` call, then a list of its arguments. Bytes are written as {"x": hex}, and
a dict as {"d": pairs}.
"""

import json

from .frame.packet import Packet
from .node import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from .layer import Settings
    from .security.ccm import Ccm

    Write = Callable[[str], object]


class Tap:
    """Stands for a node or a port, and writes a line for each event or call before passing it on."""

    def __init__(self, target: "Any", write: "Write") -> None:
        self._target = target
        self._write = write

    def __getattr__(self, name: str) -> "Any":
        found = getattr(self._target, name)
        if not (is_event(name) or name in _CALLS):
            return found

        def tapped(*arguments: object) -> object:
            self._write(json.dumps([name, _plain(arguments)]))
            return found(*arguments)

        setattr(self, name, tapped)
        return tapped


# `cipher` is left out: its argument is the key.
_CALLS = (
    "send",
    "sense",
    "ping",
    "listen",
    "tune",
    "sample",
    "set_alarm",
    "store",
    "enqueue",
    "fetch",
    "dequeue",
    "emit",
    "drop",
)


def is_event(name: str) -> bool:
    return name == "boot" or name.startswith("on_")


def traced(config: "Settings", port: "Any", write: "Write") -> "Any":
    """A node that writes all that it is told and does."""
    tapped: Any = Tap(port, write)
    return Tap(Node(config, tapped), write)


class Divergence(Exception):
    """Holds the line number from 1, the recorded output and the replayed one. Either may be None."""


class _Nowhere:
    def __init__(self, cipher: "Callable[[bytes], Ccm]") -> None:
        self.cipher = cipher

    def __getattr__(self, name: str) -> "Callable[..., None]":
        return lambda *arguments: None


def replay(config: "Settings", lines: "Iterable[str]", cipher: "Callable[[bytes], Ccm]") -> int:
    """Give a new node the recorded events, and return how many outputs matched. Raises Divergence."""
    made: list[str] = []
    port: Any = Tap(_Nowhere(cipher), made.append)
    node = Node(config, port)
    matched = 0
    for number, line in enumerate(lines, 1):
        name, arguments = recorded = json.loads(line)
        if made or not is_event(name):
            output = made.pop(0) if made else None
            if output is None or json.loads(output) != recorded:
                raise Divergence(number, None if is_event(name) else line.strip(), output)
            matched += 1
        else:
            getattr(node, name)(*_rich(arguments))
    return matched


def _plain(value: "Any") -> "Any":
    if isinstance(value, (bytes, bytearray)):
        return {"x": value.hex()}
    if isinstance(value, Packet):
        return _plain(value.key + value.message)
    if isinstance(value, dict):
        return {"d": [[key, _plain(value[key])] for key in sorted(value)]}
    return [_plain(item) for item in value] if isinstance(value, (list, tuple)) else value


def _rich(value: "Any") -> "Any":
    if isinstance(value, dict):
        return bytes.fromhex(value["x"]) if "x" in value else {key: _rich(item) for key, item in value["d"]}
    return [_rich(item) for item in value] if isinstance(value, list) else value
