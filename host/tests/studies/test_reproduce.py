import sys
import types
from pathlib import Path

import pytest

from motefield.errors import InputError
from motefield.studies import Claim, Findings, more, ratio, reproduce


def study_of_loss(study):
    results = study.runs(
        "small.toml", {"protocol": study.contenders("none"), "link.loss": [0, 0.5]}, [1, 2, 3]
    )
    lossy, clear = (results.where({"protocol": "none", "link.loss": loss}) for loss in (0.5, 0))
    kept = ratio(lossy.values("delivered"), clear.values("delivered"))
    claims = [Claim("Loss helps", str(kept), more(kept, null=1))]
    return Findings(
        "Loss", "Nobody", claims, [results.figure("Delivered", "link.loss", "delivered", by="protocol")]
    )


@pytest.fixture
def paper(project, monkeypatch):
    module = types.SimpleNamespace(SLOT="routing.protocol", reproduce=study_of_loss)
    monkeypatch.setitem(sys.modules, "motefield.studies.eerfq", module)
    return module


def test_claims_are_printed_and_a_users_class_joins_the_figures(paper, succeed):
    pytest.importorskip("matplotlib")
    printed = succeed("reproduce", "eerfq", "--with", "mine.py:Repeat", "--figures", "svg")
    assert "does not hold Loss helps" in " ".join(printed.out.split())
    folder = Path("runs/reproduce-eerfq")
    curves = [line.split(",")[0] for line in (folder / "delivered.csv").read_text().splitlines()]
    assert curves == ["curve", "none", "none", "Repeat", "Repeat"]
    assert "Repeat" in (folder / "delivered.svg").read_text("utf-8")
    assert "<h3>Loss helps</h3>" in (folder / "report.html").read_text("utf-8")


def test_what_cannot_be_reproduced_is_refused(paper):
    with pytest.raises(InputError, match="Did you mean eerfq"):
        reproduce("eerf")
    with pytest.raises(InputError, match=r"FILE\.py:Class"):
        reproduce("eerfq", own=["mine.py"])
    paper.SLOT = None
    with pytest.raises(InputError, match="no place"):
        reproduce("eerfq", own=["mine.py:Repeat"])
