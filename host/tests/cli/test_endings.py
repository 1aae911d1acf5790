"""How the command ends when it is cut short."""

import os
import subprocess
import sys

import motefield.running


def test_a_closed_pipe_ends_it_in_silence(tmp_path):
    read, write = os.pipe()
    os.close(read)
    command = [sys.executable, "-m", "motefield", "new", tmp_path / "site", "--from", "harbour"]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, stdout=write, stderr=subprocess.PIPE, text=True, env=buffered)
    os.close(write)
    assert done.returncode == 1
    assert "Error" not in done.stderr


def test_ctrl_c_gives_one_line(monkeypatch, cli):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(motefield.running, "run", interrupt)
    status, _, err = cli("run", "harbour")
    assert (status, err) == (130, "motefield: interrupted.\n")
