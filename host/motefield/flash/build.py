"""The files of one node's firmware."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from motecore.slots import SLOTS, chosen

from ..boards import Board
from ..boards.timing import USUAL_FIRMWARE_KB
from ..sink.rawlog import log_bytes, segment_blocks
from . import layout
from .modules import Module, linked, load_order, loader, own_sources

BLOCK_BYTES = 4096
# Where a build has these, every boot imports them, and preloading takes a quarter of the time.
_AT_BOOT = ("motecore.recovery.repair", "motecore.recovery.witness", "motecore.routing.seniority")


@dataclass(frozen=True, repr=False)  # the config holds the key
class Firmware:
    board: Board
    config: dict[str, Any]
    modules: dict[str, Module]
    files: dict[str, bytes]  # by path inside a slot
    loader: bytes
    floor: int = 0  # the number of the last tickets that it must refuse

    @property
    def hash(self) -> str:
        return str(self.config["firmware"])

    @property
    def field(self) -> str:
        return str(self.config["field"])

    @property
    def node(self) -> int:
        return int(self.config["node"]["id"])

    @property
    def fixed_bytes(self) -> int:
        """About how much a board needs for two slots and a full queue."""
        return _fixed_bytes(self.files)

    @property
    def flash_bytes(self) -> int:
        """About how much a board needs for two slots, a full log and a full queue."""
        return int(self.config["log_bytes"]) + self.fixed_bytes


def _fixed_bytes(files: Mapping[str, bytes]) -> int:
    folders = {path.rpartition("/")[0] for path in files}
    slot = 2 * len(folders) + sum(round(len(data) / BLOCK_BYTES + 0.4) for data in files.values())
    cache = sum(map(len, files.values())) // BLOCK_BYTES + 1  # of the running slot's modules
    return (2 * slot + cache + 24) * BLOCK_BYTES


def build(
    node: Mapping[str, Any],
    board: Board,
    sensors: Sequence[Mapping[str, Any]] = (),
    folders: Sequence[Path] = (),
    sleeps_deeply: Callable[[list[Path]], bool] = lambda sources: False,
    firmware_kb: float = USUAL_FIRMWARE_KB,
    **extra: Any,
) -> Firmware:
    """Firmware for the core config `node`, with only the modules that it uses.

    A sensor's `driver` is a built-in one's name or a `module:function`. The user's modules are in `folders`.
    `sleeps_deeply` is asked with their files. `extra` goes into the config as it is.
    """
    roots = ["motefw.mote", f"motefw.drivers.{board.link.driver}"]
    nodes = [node, node["bridge"]["below"]] if "bridge" in node else [node]
    layers = [layer for config in nodes for layer in chosen(config)]
    roots += [module for _, module, _ in layers]
    if "bridge" in node and board.link_below:
        roots += ["motefw.bridge", f"motefw.drivers.{board.link_below.driver}"]
    for sensor in sensors:
        module, custom, _ = sensor["driver"].partition(":")
        roots += [module, "motefw.sensors.own"] if custom else [f"motefw.sensors.{module}"]
    roots += ["motefw.cipher"] * ("security" in node)
    described, own = board.for_mote(firmware_kb), own_sources(roots, folders)
    if described["deep_sleep"] and sleeps_deeply(list(own.values())):
        roots += ["motefw.deep_sleep", f"motefw.switches.{described['deep_sleep']['switch']}"]
        extra["own_modules"] = list(own)
    elif board.clock_chip:
        roots += [f"motefw.switches.{board.clock_chip.driver}"]
    passing = ["motefw.preload", *["motefw.low_battery"] * ("battery" in node)]  # loaded only for a while
    passing += ["motefw.in_place"] * board.mcu.romfs
    modules = linked([*roots, *passing], folders, {name for _, _, name in layers}, facts_of(nodes))
    files = {module.file: module.code for module in modules.values()}
    files[layout.LOAD_ORDER] = load_order(modules, roots if "own_modules" in extra else [*roots, *_AT_BOOT])

    config = {
        "node": node,
        "board": described,
        "sensors": sensors,
        "log_bytes": log_bytes(board, _fixed_bytes(files | {layout.CONFIG: bytes(BLOCK_BYTES)})),
        "segment_blocks": segment_blocks(board),
    } | extra
    contents = {path: digest(data) for path, data in files.items()}
    config["firmware"] = digest(_json([config, contents, digest(loader())]))
    files[layout.CONFIG] = _json(config)
    return Firmware(board, config, modules, files, loader())


def facts_of(nodes: Iterable[Mapping[str, Any]]) -> dict[str, bool | None]:
    """The attributes that are fixed, and alike, in the `Node`s of these configs.

    A slot that will be filled is not among them, since it is empty at first.
    """

    def fixed(node: Mapping[str, Any]) -> set[tuple[str, bool | None]]:
        filled = {slot for slot, _, _ in chosen(node)}
        empty = {(slot, None) for slot in SLOTS if slot not in filled}
        return {("is_sink", node["role"] == "sink"), ("sleeps", "sleep" in filled), *empty}

    return dict(sorted(set.intersection(*map(fixed, nodes))))


def digest(data: bytes) -> str:
    """How a file is known, here and on a board."""
    return hashlib.sha256(data).hexdigest()[:16]


def _json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
