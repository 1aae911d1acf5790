"""A result is whole or absent, and never takes the place of a user's work."""

import errno
from pathlib import Path

import pytest

from motefield import InputError, RunError, new, run
from motefield.files.folders import new_file, output_folder, write_whole
from motefield.learn import training
from motefield.locate import page as survey_map
from motefield.report import write_report

FULL = OSError(errno.ENOSPC, "No space left on device")
TINY = {"field.nodes": 3, "run.duration_s": 1000}


def write(target, text, error=None):
    with output_folder(target) as scratch:
        (scratch / "nodes.csv").write_text(text)
        if error:
            raise error


def contents(folder):
    return {path: path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(("error", "seen"), [(FULL, RunError), (KeyboardInterrupt, KeyboardInterrupt)])
@pytest.mark.parametrize("target", ["earlier", "new/deeper"])
def test_a_failure_changes_nothing(tmp_path, target, error, seen):
    write(tmp_path / "earlier", "first")
    before = contents(tmp_path)
    with pytest.raises(seen):
        write(tmp_path / target, "second", error)
    assert contents(tmp_path) == before


def test_a_result_is_replaced_until_its_user_edits_it(tmp_path):
    write(tmp_path, "first")
    write(tmp_path, "second")
    assert (tmp_path / "nodes.csv").read_text() == "second"
    (tmp_path / "nodes.csv").write_text("moved by me")
    with pytest.raises(InputError, match=r"nodes\.csv has been edited"):
        write(tmp_path, "third")
    assert (tmp_path / "nodes.csv").read_text() == "moved by me"


def test_every_file_of_a_run_is_safe_once_edited(tmp_path):
    run("greenhouse", settings=TINY, out=tmp_path)
    paths = list(tmp_path.glob("[!.]*"))
    assert {"report.html", "summary.json", "timeline.json"} < {path.name for path in paths}
    for path in paths:
        written = path.read_bytes()
        path.write_bytes(written + b"\n")
        with pytest.raises(InputError, match=f"{path.name} has been edited"):
            run("greenhouse", settings=TINY, out=tmp_path)
        assert path.read_bytes() == written + b"\n"
        path.write_bytes(written)


def test_a_rebuilt_report_is_no_edit_and_replaces_none(tmp_path, monkeypatch):
    run("greenhouse", settings=TINY, out=tmp_path)
    monkeypatch.setattr("motefield.report.run_page.render_page", lambda *_: "another page")
    page = write_report(tmp_path)
    assert page.read_text() == "another page"
    run("greenhouse", settings=TINY, out=tmp_path)
    page.write_text("mine")
    with pytest.raises(InputError, match="has been edited"):
        write_report(tmp_path)
    (tmp_path / ".motefield").write_text("{")
    with pytest.raises(InputError, match="would be replaced"):
        write_report(tmp_path)
    assert page.read_text() == "mine"


@pytest.mark.parametrize("make", [lambda path: new(path, "harbour"), lambda path: write_whole(path, b"page")])
def test_a_full_disk_leaves_no_project_and_no_file(tmp_path, monkeypatch, make):
    def fill_up(path, data):
        path.write_text("half")
        raise FULL

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(RunError, match="No space left on device"):
        make(tmp_path / "new/site")
    assert not contents(tmp_path)


def test_a_map_does_not_replace_a_users_page(tmp_path, cli):
    page = tmp_path / "index.html"
    page.write_text("<h1>Mine</h1>")
    printed = cli("locate", "--anchors", "a.csv", "--readings", "r.csv", "--map", page)
    assert "not motefield's" in printed.err
    assert page.read_text() == "<h1>Mine</h1>"


def test_a_link_to_nowhere_is_not_replaced(tmp_path):
    (tmp_path / "latest.csv").symlink_to("unmounted/all.csv")
    with pytest.raises(InputError, match="exists"), new_file(tmp_path / "latest.csv") as draft:
        draft.write_text("ours")


def test_a_map_does_not_replace_a_page_made_meanwhile(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("anchor,x_m,y_m\na,0,0\nb,20,0\nc,0,20\n")
    Path("r.csv").write_text("target,anchor,rssi_dbm\nt,a,-70\nt,b,-72\nt,c,-74\n")
    page = Path("map.html")
    monkeypatch.setattr(survey_map, "survey_page", lambda located: page.write_text("mine") and "ours")
    printed = cli("locate", "--anchors", "a.csv", "--readings", "r.csv", "--method", "lsq", "--map", page)
    assert printed.status == 2
    assert page.read_text() == "mine"


def test_training_does_not_replace_a_file_made_meanwhile(tmp_path, monkeypatch):
    out = tmp_path / "policy.json"
    learned = [0] * training.NETWORK_OF["qsps"], {"experiences": 10**6}
    monkeypatch.setattr(training, "_table", lambda *_: out.write_text("mine") and learned)
    with pytest.raises(InputError, match="appeared"):
        training.train("highway", out=out)
    assert out.read_text() == "mine"
