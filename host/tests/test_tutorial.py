"""Follows the tutorials and the page on users' code, with the very files and commands that they show."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from common import eventually, rows_of
from gateway import desk

DOCS = Path(__file__).parents[2] / "docs"
PROTOCOLS = ("hops.py:Hops", "eerfq", "eerfq-plus")
BLOCK = re.compile(r"(?:`(?P<file>[\w.]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```", re.M | re.S)
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
LEFT_RUNNING = {"motefield virtual": "Running.", "motefield gateway": "Reading the sink"}  # and when ready
PATIENCE_S = 900


def follow(page, folder, before=lambda commands, folder: None):
    """Save each block that has a name before it, and run each shell block. Gives what was printed."""
    printed = ""
    with ExitStack() as terminals:
        for block in BLOCK.finditer((DOCS / page).read_text(encoding="utf-8")):
            text = block["text"]
            if block["language"] != "sh":
                if block["file"]:
                    (folder / block["file"]).write_text(text, encoding="utf-8")
            elif ready := LEFT_RUNNING.get(" ".join(text.split()[:2])):
                leave_running(text, ready, folder, terminals)
            else:
                before(text, folder)
                printed += run(text, folder)
                folder = folder.joinpath(*re.findall(r"^cd (.*)", text, re.M))
    return printed


def run(commands, folder):
    shell = ["sh", "-e", "-c", commands]
    done = subprocess.run(
        shell, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode == 0, commands + done.stdout + done.stderr
    return done.stdout


def leave_running(command, ready, folder, terminals):
    log = folder / f"{command.split()[1]}.log"
    with log.open("w") as file:
        shell = ["sh", "-c", f"exec {command}"]
        process = subprocess.Popen(shell, cwd=folder, env=ENVIRONMENT, stdout=file, stderr=file)
    terminals.enter_context(process)
    terminals.callback(process.terminate)
    eventually(lambda: ready in log.read_text() or process.poll() is not None, ready, PATIENCE_S)
    assert process.poll() is None, log.read_text()


@pytest.mark.validate
def test_the_tutorial(tmp_path):
    printed = follow("tutorial.md", tmp_path)
    assert len((tmp_path / "hops.py").read_text().splitlines()) < 60
    assert "unheard" in json.loads((tmp_path / "runs/first/summary.json").read_text())["lost"]
    assert (tmp_path / "sweep/delivery.pdf").read_bytes().startswith(b"%PDF")
    rows = rows_of(tmp_path / "sweep/results.csv")
    runs = {name: [row for row in rows if row["routing.protocol"] == name] for name in PROTOCOLS}
    assert [len({row["seed"] for row in some}) for some in runs.values()] == [10, 10, 10]
    assert "lost.unaccounted" not in rows[0]
    for column in ("delivered", "mean_delay_s"):  # as the page says: sooner, and fewer
        hops, *others = [sum(float(row[column]) for row in some) for some in runs.values()]
        assert 0 < hops < min(others)
    assert re.search(r"^Lost at node \d+: unheard", printed, re.M)  # by `why`
    assert "1 passed" in printed


@pytest.mark.validate
def test_own_app_mac_and_aggregation(tmp_path):
    follow("own-code.md", tmp_path)
    summary = json.loads((tmp_path / "runs/mine/summary.json").read_text())
    assert summary["generated"] == summary["delivered"] == 5 * 12
    assert summary["mean_delay_s"] > 1.5 * 1800  # in bursts of four, readings wait 0, 1, 2 and 3 intervals
    rows = rows_of(tmp_path / "runs/gauge/messages.csv")
    assert [(row["message"], json.loads(row["fields"])) for row in rows] == [("gauge", {"charge": 1.0})] * 60


def firmware_by_node(folder):
    query = "SELECT node, count(DISTINCT firmware) FROM health WHERE firmware IS NOT NULL GROUP BY node"
    return dict(desk.rows(folder / "field.db", query))


@pytest.mark.validate
@pytest.mark.skipif(sys.platform != "linux", reason="virtual boards need Linux")
def test_the_vineyard(tmp_path):
    def wait_for_reports(commands, folder):
        if commands.startswith("motefield status"):  # the page says to repeat it until then
            eventually(lambda: len(firmware_by_node(folder)) == 5, "every report", PATIENCE_S)

    printed = follow("vineyard.md", tmp_path, wait_for_reports)
    assert re.search(r"On one relay +3 on node 1\nRelays to add +1 ", printed)
    summary = json.loads((tmp_path / "runs/vineyard/summary.json").read_text())
    assert summary["delivered"] == summary["due"] == 3 * 192
    assert re.search(r"^done +0, 1, 2, 3, 4$", printed, re.M)
    assert firmware_by_node(tmp_path / "site") == dict.fromkeys(range(5), 2)  # the old and the new
    rows = rows_of(tmp_path / "site/hollow.csv")
    assert {row["name"] for row in rows} == {"hollow"}
    assert sum(row["quantity"] == "temperature_c" for row in rows) > 4
    assert len((tmp_path / "site/gateway.log").read_text().splitlines()) < 20
