"""Times `motefield run` beside ns-3 on the same fields: python host/benchmarks/ns3_ratio.py [NAME...].

Each figure is a whole process's CPU time over its transmissions. Needs g++ and Debian's libns3-dev.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from motefield.resources import CACHE
from motefield.scenario.files import load
from motefield.scenario.plan import Plan

SOURCES = Path(__file__).parent / "ns3"
PROGRAMS = {"ns3-uan": "uan_dbr", "ns3-lrwpan": "lrwpan_beacons"}
LIBRARIES = ("uan", "lr-wpan", "spectrum", "propagation", "mobility", "network", "core")


class Workload(NamedTuple):
    scenario: str
    nodes: int
    speed_mps: int
    packets: int  # enough that our start-up is under a tenth of the run
    ns3_packets: int  # and likewise for ns-3
    target: int


WORKLOADS = {
    "uan-100": Workload("ns3-uan", 100, 0, 200_000, 5000, 5),
    "uan-500": Workload("ns3-uan", 500, 0, 8000, 50, 20),
    "uan-2000": Workload("ns3-uan", 2000, 0, 4000, 5, 60),
    "uan-100-drift": Workload("ns3-uan", 100, 1, 60_000, 1500, 5),
    "uan-500-drift": Workload("ns3-uan", 500, 1, 8000, 50, 20),
    "uan-2000-drift": Workload("ns3-uan", 2000, 1, 4000, 5, 60),
    "lrwpan-1000": Workload("ns3-lrwpan", 1000, 0, 1500, 80, 3),
    "lrwpan-5000": Workload("ns3-lrwpan", 5000, 0, 300, 10, 3),
}


def build(scenario: str) -> Path:
    """The ns-3 program for a scenario, compiled once."""
    source = SOURCES / f"{PROGRAMS[scenario]}.cc"
    digest = hashlib.sha256(source.read_bytes() + (SOURCES / "common.h").read_bytes()).hexdigest()[:12]
    program = CACHE / "ns3" / f"{source.stem}-{digest}"
    if not program.exists():
        if not Path("/usr/include/ns3/uan-module.h").exists():
            sys.exit("This needs ns-3: apt-get install g++ libns3-dev")
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_suffix(f".{os.getpid()}")
        flags = ["-std=c++17", "-O2", "-DNDEBUG", "-Wl,--as-needed", *(f"-lns3-{name}" for name in LIBRARIES)]
        subprocess.run(["g++", source, "-o", partial, *flags], check=True)
        partial.replace(program)
    return program


def timed(command: Sequence[object]) -> tuple[dict[str, Any], float]:
    """The JSON that a command prints, and the CPU seconds that its whole process took."""
    before = os.times()
    output = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout
    after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    return json.loads(output), cpu_s


def run_ns3(scenario: str, settings: dict[str, Any]) -> tuple[dict[str, Any], float]:
    """Run ns-3, in its fastest exact configuration, on the field that these settings give us."""
    plan = Plan(load(scenario, settings))
    option = f"--mobility={plan.scenario.field.speed_mps}" if scenario == "ns3-uan" else "--lists=1"
    with tempfile.TemporaryDirectory() as folder:
        field = Path(folder, "field.csv")
        rows = [",".join(map(repr, (member.id, *member.position))) for member in plan.members]
        field.write_text("\n".join(["id,x,y,depth_m", *rows, ""]))
        return timed([build(scenario), f"--file={field}", f"--packets={plan.packets}", option])


def run_ours(scenario: str, settings: dict[str, Any]) -> tuple[dict[str, Any], float]:
    """The command as a user runs it, with its files and report."""
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--set={key}={value}" for key, value in settings.items()]
        return timed(
            [sys.executable, "-m", "motefield", "run", scenario, *options, "--json", "--out", folder]
        )


def compare(name: str, work: Workload, seed: int, repeats: int) -> None:
    field = {"seed": seed, "field.nodes": work.nodes, "field.speed_mps": work.speed_mps}
    start_s = min(run_ours(work.scenario, field | {"traffic.packets": 1})[1] for _ in range(2))
    theirs, ours = [], []
    for _ in range(repeats):
        theirs.append(run_ns3(work.scenario, field | {"traffic.packets": work.ns3_packets}))
        ours.append(run_ours(work.scenario, field | {"traffic.packets": work.packets}))
    (ns3, ns3_s), (summary, cpu_s) = (min(runs, key=lambda run: run[1]) for runs in (theirs, ours))
    ns3_us, our_us = 1e6 * ns3_s / ns3["transmissions"], 1e6 * cpu_s / summary["transmissions"]
    heard = "/".join(f"{run['receptions'] / run['transmissions']:.1f}" for run in (ns3, summary))
    print(
        f"{name:15}{ns3_us:12.1f}{our_us:12.1f}{ns3_us / our_us:7.1f}{work.target:8}"
        f"{ns3['setup_cpu_s'] / ns3_s:9.0%}/{start_s / cpu_s:<4.0%}{heard:>14}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="keep each side's best of this many runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(WORKLOADS):
        parser.error(f"no workload is called {unknown.pop()}")
    print(" " * 17 + "ns-3 us/tx  ours us/tx  ratio  target      start-up      heard/tx")
    for name in arguments.names or WORKLOADS:
        compare(name, WORKLOADS[name], arguments.seed, arguments.repeats)


if __name__ == "__main__":
    main()
