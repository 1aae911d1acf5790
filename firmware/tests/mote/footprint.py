"""What the firmware takes of a 32-bit heap. Run as a script, it prints the figures."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from motecore.slots import chosen
from motefield.boards import builtin_boards, load_board
from motefield.flash.image import installed_files
from motefield.flash.layout import STATE
from motefield.flash.nodes import firmware_for
from motefield.resources import CACHE
from motefield.scenario.files import load
from motefield.scenario.heap import room_kb
from motefield.scenario.plan import Plan

ON_BOARD = Path(__file__).with_name("on_board")
PACKAGE, VERSION = "@micropython/micropython-webassembly-pyscript", "1.29.0-6"
KEY = bytes(range(16))
# The largest layers and the longest frames: with the largest driver, and on the smallest heap.
LARGEST = ("greenhouse on pico-sx1262", "greenhouse on lilygo-t3")
ONE_LINK = [name for name in builtin_boards() if not load_board(name).link_below]
BUILDS = (*ONE_LINK, "harbour", "greenhouse", "vineyard", "yard", "fishfarm", *LARGEST)
BATCH = 250  # packets between collections; each makes two frames to hear and one or two to send
WORKLOADS = {"EerfqPlus": "Relay", "Tag": "Tag", "Crossing": "Bridge"}  # by the class of a layer
PRELOAD = """import sys; path = 'motefield/a/motefw/preload'; __import__(path)
sys.modules.pop(path).run('motefield/a', dict(firmware=''), False)"""
LOADER = "import motefield.loader; reserve = bytes(2048)"


class Footprint(NamedTuple):
    used: int  # bytes, with every table full
    free: float  # the share of the board's heap that this leaves
    per_packet: int  # bytes allocated to forward one
    growth: int  # bytes gained after the first batch
    update: int  # bytes more while one is under way
    frames: int  # heard


def firmware(name):
    plan = planned(name)
    return firmware_for(plan, plan.stations[-1].id, KEY)


def planned(name):
    """A board as a relaying sensor with the default stack, or a scenario's bridge or last node."""
    if name in builtin_boards():
        kind = load_board(name).link.kind
        link = {"kind": kind, "region": "EU868"} if kind == "lora" else {"kind": kind}
        plan = Plan(
            load("harbour", {"link": link, "board": name, "field.size_m": [20, 20, 10], "field.nodes": 2})
        )
    elif name in LARGEST:
        scenario, board = name.split(" on ")
        link = {"kind": "lora", "region": "US915"}
        plan = Plan(load(scenario, {"board": board, "link": link, "aggregation.clusters": True}))
    else:
        plan = Plan(load(name))
    return plan


def interpreter():
    """The MicroPython project's 32-bit build, installed from npm into the cache once."""
    prefix = CACHE / f"micropython-32-bit-{VERSION}"
    if not prefix.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", f"{scratch}/prefix"]
            subprocess.run([*command, f"{PACKAGE}@{VERSION}"], check=True)
            if not prefix.exists():
                Path(scratch, "prefix").rename(prefix)
    return prefix / "node_modules" / PACKAGE / "micropython.mjs"


def measure(built, batches=1):
    """The workload is loaded after the firmware, so that no name of the firmware is counted as its."""
    forwarded = BATCH * (1 + batches) if forwards(built) else 0
    steps = [
        "import stand_ins",
        f"{PRELOAD}; {LOADER}",
        _making_workload(built),
        "work.start()",
        *[f"work.prepare({BATCH})", "work.forward()"] * (1 + batches),
        f"assert work.forwarded == {forwarded}, work.forwarded\nwork.jam()",
        "import motecore.update.job, motefw.install.air" if "update" in built.config["node"] else "",
    ]
    before, kept = _heaps(built, steps)
    empty, with_firmware, with_workload, _, _, warm, *_ = kept
    *_, prepared, drained, jammed, updating = kept
    used = with_firmware - empty + jammed - with_workload
    return Footprint(
        used=used,
        free=1 - used / (room_kb(built.board) * 1024),  # this build cannot run code in place
        per_packet=(before[-3] - prepared) // BATCH,
        growth=drained - warm,
        update=updating - jammed,
        frames=2 * BATCH * batches,
    )


def loaded(built):
    """The bytes that each start takes, before the mote has done anything."""
    _, (empty, with_firmware) = _heaps(built, ["import stand_ins", f"{PRELOAD}; {LOADER}"])
    return with_firmware - empty


def forwards(built):
    return _workload(built) != "Tag"


def _workload(built):
    return [WORKLOADS[name] for _, _, name in chosen(built.config["node"]) if name in WORKLOADS][-1]


def _making_workload(built):
    return f"import workloads; work = workloads.{_workload(built)}()"


def _heaps(built, steps):
    """The bytes in use after each step: before a collection, and after it."""
    output = _run(built, ["node", ON_BOARD / "steps.mjs", interpreter()], json.dumps(steps))
    return zip(*(map(int, line.split()) for line in output.splitlines()), strict=True)


def _run(built, command, text):
    files = installed_files(built) | {path.name: path.read_bytes() for path in ON_BOARD.glob("*.py")}
    files[f"{STATE}/boot"] = bytes(2)  # which seeds the node
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        done = subprocess.run(command, input=text, cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-1200:]
    return done.stdout


if __name__ == "__main__":
    print("| Build | Heap, KB | Left free | An update adds, KB | Allocated a packet, bytes |")
    print("|---|--:|--:|--:|--:|")
    for name in BUILDS:
        built = firmware(name)
        found = measure(built)
        cost = f"{found.per_packet:,}" if forwards(built) else ""
        print(
            f"| {name} | {found.used / 1024:.1f} | {found.free:.0%} | {found.update / 1024:.1f} | {cost} |",
            flush=True,
        )
