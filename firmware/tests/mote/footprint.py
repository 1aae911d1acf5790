"""What the firmware takes of a 32-bit heap. Run as a script, it prints the figures."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from motecore.slots import chosen
from motefield.boards import builtin_boards, load_board
from motefield.flash.image import installed_files
from motefield.flash.nodes import firmware_for
from motefield.interpreter import micropython
from motefield.resources import CACHE
from motefield.scenario.files import load
from motefield.scenario.plan import Plan

HERE = Path(__file__).parent
PACKAGE, VERSION = "@micropython/micropython-webassembly-pyscript", "1.29.0-6"
KEY = bytes(range(16))
SCENARIOS = ("harbour", "greenhouse", "yard")
BATCH = 250  # packets between collections; each makes two frames to hear and one or two to send


class Footprint(NamedTuple):
    stack: int  # bytes: the core and the link's driver, with every table full
    whole: int
    per_packet: int  # bytes allocated to forward one
    growth: int  # bytes gained after the first batch
    frames: int  # heard


def firmware(board):
    """A relaying sensor on this board, with the default stack."""
    kind = load_board(board).link.kind
    link = {"kind": kind, "region": "EU868"} if kind == "lora" else {"kind": kind}
    plain = {"link": link, "board": board, "field.size_m": [20, 20, 10], "field.nodes": 2}
    return firmware_for(Plan(load("harbour", plain)), 1, KEY)


def last_node_of(scenario):
    plan = Plan(load(scenario))
    return firmware_for(plan, plan.members[-1].id, KEY)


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
    stack = ["motecore.node", "motecore.security.ccm", f"motefw.drivers.{built.board.link.driver}"]
    stack += [module for _, module, _ in chosen(built.config["node"])]
    batch = [f"relay.prepare({BATCH})", "relay.forward()"]
    steps = [
        "from relay import relay",
        f"relay.load(*{stack})",
        f"relay.load(*{_around_the_core(built)}); relay.load_loader()",
        "relay.start(); relay.meet()",
        *batch * (1 + batches),
        f"assert relay.forwarded == {BATCH * (1 + batches)}, relay.forwarded\nrelay.jam()",
        "relay.shed()",
    ]
    before, kept = zip(*_on_32_bits(built, steps), strict=True)
    empty, core_code, all_code, _, _, warm, *_ = kept
    *_, prepared, drained, jammed, shed = kept
    return Footprint(
        stack=shed - empty - (all_code - core_code),
        whole=jammed - empty,
        per_packet=(before[-3] - prepared) // BATCH,
        growth=drained - warm,
        frames=2 * BATCH * batches,
    )


def seconds_per_packet(built):
    """CPU time to forward a packet on the 64-bit unix port, with real AES."""
    steps = "relay.load('motefw.mote'); relay.start(); relay.meet(); "
    steps += "print(min(relay.time(200) for _ in range(5)))"
    return float(
        _run(built, [micropython(), "-X", "heapsize=440k", "-c", f"from relay import relay; {steps}"], "")
    )


def after_boot(built):
    """The whole firmware's bytes an hour after boot, alone in the field. This suits any stack."""
    start = "relay.load('motefw.mote'); relay.load_loader(); relay.start(); relay.run(3_600_000_000)"
    (_, empty), (_, used) = _on_32_bits(
        built, ["from relay import relay", f"{start}; del relay.link.sent[:]"]
    )
    return used - empty


def _around_the_core(built):
    return [name for name in built.modules if name.startswith(("motefw.mote", "motefw.sensors"))]


def _on_32_bits(built, steps):
    output = _run(built, ["node", HERE / "footprint.mjs", interpreter()], json.dumps(steps))
    return [tuple(map(int, line.split())) for line in output.splitlines()]


def _run(built, command, text):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in (
            installed_files(built) | {"relay.py": (HERE / "footprint_relay.py").read_bytes()}
        ).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        done = subprocess.run(command, input=text, cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stdout[-1000:] + "\n".join(
        line[:200] for line in done.stderr.splitlines()
    )
    return done.stdout


if __name__ == "__main__":
    print("| Build | Stack, KB | Whole, KB | Allocated a packet, bytes | CPU a packet, us |")
    print("|---|---|---|---|---|")
    for name in builtin_boards():
        built = firmware(name)
        found = measure(built)
        sizes = f"{found.stack / 1024:.1f} | {found.whole / 1024:.1f} | {found.per_packet:,}"
        print(f"| {name} | {sizes} | {seconds_per_packet(built) * 1e6:.0f} |", flush=True)
    for name in SCENARIOS:
        print(f"{name}, an hour after boot: {after_boot(last_node_of(name)) / 1024:.1f} KB")
