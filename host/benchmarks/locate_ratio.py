"""`motefield locate` on 10,000 targets, against five-start scipy least squares, in CPU time.

The command's time includes starting Python and reading the files. Least squares is timed in this
process on the first 100 targets and scaled up.
"""

import csv
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from motefield.locate.methods import Problems, place
from motefield.locate.survey import read_survey

TARGETS, ANCHORS, SAMPLE = 10_000, 20, 100


def children_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main(folder: Path) -> None:
    rng = np.random.default_rng(1)
    places, truth = rng.uniform(0, 100, (ANCHORS, 2)), rng.uniform(0, 100, (TARGETS, 2))
    levels = -40 - 30 * np.log10(np.linalg.norm(places - truth[:, None], axis=2))
    levels += rng.normal(0, 2, levels.shape)
    anchors, readings = folder / "anchors.csv", folder / "readings.csv"
    anchors.write_text("anchor,x_m,y_m\n" + "".join(f"{k},{x},{y}\n" for k, (x, y) in enumerate(places)))
    rows = (f"{target},{anchor},{level:.1f}\n" for (target, anchor), level in np.ndenumerate(levels))
    readings.write_text("target,anchor,rssi_dbm\n" + "".join(rows))

    sample = Problems((survey := read_survey(anchors, readings)).marks(), survey.starts()).part(0, SAMPLE)
    for method in ("posterior", "lsq"):  # compile and import before timing
        place(sample.part(0, 1), method, rng)
    started = time.process_time()
    theirs, _ = place(sample, "lsq", rng)
    their_s = (time.process_time() - started) * TARGETS / SAMPLE

    started = children_s()
    command = [sys.executable, "-m", "motefield", "locate", f"--anchors={anchors}", f"--readings={readings}"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    our_s = children_s() - started
    ours = [(float(row["x_m"]), float(row["y_m"])) for row in csv.DictReader(printed.splitlines())]

    for name, seconds, fixes in (("motefield locate", our_s, ours), ("least squares", their_s, theirs)):
        error_m = np.mean([math.dist(fixes[k][:2], truth[k]) for k in range(SAMPLE)])
        print(f"{name:<17} {seconds:6.1f} s, mean error {error_m:.2f} m on the first {SAMPLE}")
    print(f"ratio {their_s / our_s:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
