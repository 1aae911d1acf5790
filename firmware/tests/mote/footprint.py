"""What the firmware takes of a 32-bit heap. Run as a script, it prints the figures."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from motefield.boards import builtin_boards, load_board
from motefield.flash.image import installed_files
from motefield.flash.nodes import firmware_for
from motefield.interpreter import micropython
from motefield.resources import CACHE
from motefield.scenario.files import load
from motefield.scenario.plan import Plan

HERE = Path(__file__).parent
PACKAGE, VERSION = "@micropython/micropython-webassembly-pyscript", "1.29.0-6"
BATCH = 250  # packets between collections; each makes two frames to hear and one or two to send


class Footprint(NamedTuple):
    stack: int  # bytes: the core and the link's driver, with every table full
    whole: int
    per_packet: int  # bytes allocated to forward one
    growth: int  # bytes gained after the first batch
    frames: int  # heard


def firmware(board, scenario=None):
    """A relaying sensor on this board: with a built-in scenario's stack, or else with the defaults."""
    kind = load_board(board).link.kind
    link = {"kind": kind, "region": "EU868"} if kind == "lora" else {"kind": kind}
    plain = {"link": link, "board": board, "field.size_m": [20, 20, 10], "field.nodes": 2}
    plan = Plan(load(scenario) if scenario else load("harbour", plain))
    node = next(member.id for member in plan.members if member.is_source)
    return firmware_for(
        plan,
        node,
        bytes(range(16)),
        edit=lambda config: config["app"].update(first_us=2**50, interval_us=2**50),
    )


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
    stack = [name for name in built.modules if name.startswith(("motecore", "motefw.drivers"))]
    stack.remove("motecore.console")
    batch = [f"relay.prepare({BATCH})", "relay.forward()"]
    steps = [
        "from relay import relay",
        f"relay.load(*{stack})",
        f"relay.load(*{list(built.modules)}); relay.load_loader()",
        "relay.start(); relay.meet()",
        *batch * (1 + batches),
        f"assert relay.forwarded == {BATCH * (1 + batches)}, relay.forwarded\nrelay.jam()",
        "relay.shed()",
    ]
    output = _run(built, ["node", HERE / "footprint.mjs", interpreter()], json.dumps(steps))
    before, kept = zip(*(map(int, line.split()) for line in output.splitlines()), strict=True)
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
    steps = f"relay.load(*{list(built.modules)}); relay.start(); relay.meet(); "
    steps += "print(min(relay.time(200) for _ in range(5)))"
    return float(
        _run(built, [micropython(), "-X", "heapsize=440k", "-c", f"from relay import relay; {steps}"], "")
    )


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
