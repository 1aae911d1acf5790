"""Times the last release beside this one, on five fields: python host/benchmarks/release_ratio.py [NAME...].

Each figure is a whole process's CPU time over its readings. Both run the same nodes file.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from ns3_ratio import timed
from released import released_python

# The scenario and its settings, and whether motes stay awake.
WORKLOADS: dict[str, tuple[str, dict[str, Any], bool]] = {
    "harbour": ("harbour", {"field.nodes": 200, "traffic.packets": 96}, True),
    "greenhouse": ("greenhouse", {"field.nodes": 500, "traffic.packets": 216}, True),
    "clusters": ("greenhouse", {"field.nodes": 500, "traffic.packets": 216}, False),
}
FIELDS = range(1, 6)


def run(python: object, scenario: str, settings: dict[str, Any], out: Path, *more: object) -> float:
    """CPU microseconds a reading."""
    options = [f"--set={key}={value}" for key, value in settings.items()]
    summary, cpu_s = timed(
        [python, "-m", "motefield", "run", scenario, *options, *more, "--json", "--out", out]
    )
    return float(1e6 * cpu_s / summary["generated"])


def compare(name: str, seed: int) -> tuple[float, float]:
    scenario, settings, is_awake = WORKLOADS[name]
    settings = settings | {"seed": seed}
    awake = {"power.sleep": "false"} if is_awake else {}
    # Only clusters slept then. In a scenario without aggregation, that key would turn on batching.
    was_awake = {"aggregation.clusters": "false"} if is_awake and scenario == "greenhouse" else {}
    with tempfile.TemporaryDirectory() as folder:
        now, then = Path(folder, "now"), Path(folder, "then")
        present_us = run(sys.executable, scenario, settings | awake, now)
        del settings["field.nodes"]
        nodes = "--nodes", now / "nodes.csv"
        return run(released_python(), scenario, settings | was_awake, then, *nodes), present_us


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    names = parser.parse_args().names or WORKLOADS
    with tempfile.TemporaryDirectory() as folder:  # so that both have numba's cache warm
        for python in (released_python(), sys.executable):
            run(
                python,
                "harbour",
                {"field.nodes": 5, "traffic.packets": 1},
                Path(tempfile.mkdtemp(dir=folder)),
            )
    print(" " * 12 + "released us/reading  present  median ratio  worst")
    for name in names:
        times = [compare(name, seed) for seed in FIELDS]
        ratios = [then / now for then, now in times]
        then, now = map(statistics.median, zip(*times, strict=True))
        print(
            f"{name:12}{then:19.0f}{now:9.0f}{statistics.median(ratios):14.2f}{min(ratios):7.2f}", flush=True
        )


if __name__ == "__main__":
    main()
