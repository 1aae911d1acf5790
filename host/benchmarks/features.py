"""Each protocol, scenario and command, small and large, to find what scales worst.

python host/benchmarks/features.py [WORD]... runs the rows whose names hold a word. It needs Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir

import samples

import motefield
from motefield.gateway.database import Database
from motefield.gateway.history import history
from motefield.gateway.live import live_parts
from motefield.gateway.silence import Sinks
from motefield.gateway.watcher import Watcher
from motefield.report import render_parts, write_report
from motefield.scenario.plan import Plan

SEED = "77"  # nothing was tuned on it
CUBE = "eerfq-reference traffic.packets=100 traffic.interval_s=10 field.size_for_nodes=100"
ROWS = {
    **{
        name: (f"{CUBE} field.grows_deeper=true routing.protocol={name}", 100, 1000)
        for name in ("eerfq-plus", "eerfq", "qelar", "dbr", "eedbr", "vbf", "flooding")
    },
    "harbour": ("harbour traffic.packets=12", 50, 500),
    "harbour, no security": ("harbour traffic.packets=12 security.enabled=false", 50, 500),
    "harbour, awake": ("harbour traffic.packets=12 power.sleep=false", 50, 500),
    "vineyard": ("vineyard traffic.packets=96", 26, 260),
    "fishfarm": ("fishfarm traffic.packets=96", 10, 26),
    "greenhouse": ("greenhouse traffic.packets=72", 50, 500),
    "yard": ("yard traffic.packets=10", 24, 240),
    "factory": ("factory run.duration_s=300", 20, 100),
    "highway": ("highway run.duration_s=10", 100, 400),
}


def timed(*arguments: str) -> tuple[float, str]:
    """The CPU seconds of one command, and what it printed."""
    before = os.times()
    done = subprocess.run([sys.executable, "-m", "motefield", *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return sum(os.times()[2:4]) - sum(before[2:4]), done.stdout


def measure(row: str, nodes: int, with_why: bool) -> str:
    scenario, *settings = row.split()
    changes = [f"--set={setting}" for setting in (*settings, f"field.nodes={nodes}")]
    with tempfile.TemporaryDirectory() as out:
        whole_s, printed = timed("run", scenario, *changes, "--seed", SEED, "--out", out, "--json")
        summary = json.loads(printed)
        frames = summary["transmissions"] + summary["receptions"]
        cells = f"{nodes:5} {whole_s:6.1f} s {summary['cpu_s'] / frames * 1e6:6.1f} us"
        if with_why:
            last_s = 0.8 * summary["duration_s"]
            cells += f" (why {timed('why', out, '--node', str(nodes - 1), '--time', str(last_s))[0]:.1f} s)"
    return cells


def command(line: str) -> float:
    return timed(*line.split())[0]


def call(work: Callable[[], object]) -> float:
    """The CPU seconds of a call in this process, which has done its imports."""
    before_s = time.process_time()
    work()
    return time.process_time() - before_s


def on_a_site(nodes: int) -> Iterator[tuple[str, float]]:
    field = f"vineyard --set=field.nodes={nodes} --set=seed={SEED}"
    hours = "--set=traffic.packets=12 --out=run"
    yield "run, three hours", command(f"run {field} {hours}")
    yield "  write_report()", call(lambda: write_report("run"))
    samples.site("run/nodes.csv")
    yield "  with --links", command(f"run vineyard {hours} --nodes=nodes.csv --links=links.csv")
    yield "  with waypoints", command(f"run {field} {hours} --set=field.waypoints=waypoints.csv")
    hills = "--nodes=nodes.csv --set=field.terrain=hills.tif"
    yield "  over a terrain", command(f"run vineyard {hours} {hills}")
    yield "plan", command(f"plan {field} --out=plan")
    yield "  with --links", command("plan vineyard --nodes=nodes.csv --links=links.csv --out=plan")
    yield "  over a terrain", command(f"plan vineyard {hills} --out=plan")


def upkeep(nodes: int) -> Iterator[tuple[str, float]]:
    """Of a field with a month in its database."""
    yield "new", command(f"new . --from=vineyard --region=EU868 --set=field.nodes={nodes} --set=seed={SEED}")
    plan = Plan(motefield.load("field.toml"))
    with samples.database("field.db", plan, days=30) as database:
        yield "check", command("check field.toml")
        yield "update, whole", command("update field.db field.toml")
        samples.finish_update(database)
        with open("app.py", "a") as app:
            app.write("EDITED = True\n")
        yield "update, an edit", command("update field.db field.toml")
        yield "rekey", command("rekey field.db field.toml")
        yield "set", command("set field.db traffic.interval_s=1800")
        yield "status", command("status field.db")
        yield "  field_status()", call(lambda: motefield.field_status("field.db"))
        yield "export, all", command("export field.db")
        yield "export, one mote", command("export field.db --node=7")
        yield "plan --links DB", command("plan field.toml --links=field.db --out=plan")
        yield from _watching(database, plan)


def _watching(database: Database, plan: Plan) -> Iterator[tuple[str, float]]:
    now_ms = round(1000 * time.time())
    yield "page, each 2 s", call(lambda: render_parts(live_parts(database, plan, Sinks(), now_ms)))
    yield "page, a history", call(lambda: history(database, 7, 0, now_ms))
    yield "alerts, each 5 s", call(lambda: Watcher(database, plan, Sinks()).review(now_ms))


def sweeps(runs: int) -> Iterator[tuple[str, float]]:
    tiny = "harbour --set=field.nodes=4 --set=traffic.packets=4"
    line = f"sweep {tiny} --vary=link.loss=0,0.1 --seeds={runs // 2} --workers=1 --out=sweep"
    yield "sweep of tiny runs", command(line)
    yield "  resumed", command(line)


COMMANDS = {"site": (on_a_site, 26, 500), "upkeep": (upkeep, 26, 500), "sweeps": (sweeps, 10, 500)}


def main() -> None:
    def is_chosen(name: str) -> bool:
        return any(word in name for word in sys.argv[1:] or [""])

    print("nodes, CPU of the whole command, and the emulation's CPU for each frame sent or decoded")
    for name in filter(is_chosen, ROWS):
        row, *sizes = ROWS[name]
        cells = (measure(row, nodes, name == "harbour") for nodes in sizes)
        print(f"{name:22}", *cells, sep="  ", flush=True)
    for name in filter(is_chosen, COMMANDS):
        rows, *sizes = COMMANDS[name]
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                for label, cpu_s in rows(size):
                    print(f"{label:22}  {size:5} {cpu_s:6.2f} s", flush=True)


if __name__ == "__main__":
    main()
