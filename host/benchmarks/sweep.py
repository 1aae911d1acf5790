"""How much faster a sweep is on two processes than on one. It needs two idle cores."""

import os
import subprocess
import sys
import tempfile
import time

SWEEP = "sweep harbour --vary routing.protocol=eerfq,eerfq-plus"


def timed(seeds: str, workers: int) -> tuple[float, float]:
    """The whole command's wall time, and the CPU time of all its processes (zero on Windows)."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "motefield", *SWEEP.split(), "--seeds", seeds, "--out", out]
        started, before = time.perf_counter(), os.times()
        subprocess.run([*command, "--workers", str(workers)], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    seeds = sys.argv[1] if len(sys.argv) > 1 else "10"
    timed("1", 1)  # fills numba's cache
    (one_s, one_cpu_s), (two_s, two_cpu_s) = timed(seeds, 1), timed(seeds, 2)
    print(f"motefield {SWEEP} --seeds {seeds}")
    print(f"one process    {one_s:6.1f} s, {one_cpu_s:6.1f} s of CPU")
    print(f"two processes  {two_s:6.1f} s, {two_cpu_s:6.1f} s of CPU")
    print(f"speed-up       {one_s / two_s:6.2f}")


if __name__ == "__main__":
    main()
