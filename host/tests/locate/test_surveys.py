"""The real surveys, with no settings of their own. Run with -s to see the figures."""

import csv
import math

import numpy as np
import pytest

from motefield.locate.api import locate
from motefield.studies import Study
from motefield.studies.nagt import reproduce

pytestmark = pytest.mark.validate


def score(folder, scored, **options):
    """The mean error, the share within the radius, and the median radius over the 90th-percentile error."""
    fixes = {
        fix.target: fix for fix in locate(folder / "anchors.csv", folder / "readings.csv", **options).fixes
    }
    errors = np.array([math.dist((fixes[t].x_m, fixes[t].y_m), (float(x), float(y))) for t, x, y in scored])
    radii = np.array([fixes[target].radius_m for target, _, _ in scored])
    return errors.mean(), np.mean(errors <= radii), np.median(radii) / np.quantile(errors, 0.9)


def truth(folder):
    return list(csv.reader((folder / "truth.csv").read_text().splitlines()))[1:]


@pytest.mark.parametrize(("name", "most_m"), [("ble-office", 4.0), ("ble-flat", 1.9), ("uhf-campus", 310)])
def test_uncalibrated(reference, name, most_m):
    folder = reference / "data" / "rssi" / name
    error, held, width = score(folder, truth(folder))
    print(f"{name}: {error:.2f} m, {held:.0%} within the radius, radius {width:.2f} of p90")
    assert error <= most_m
    assert held >= 0.75
    assert width <= 1.5


@pytest.mark.parametrize(("name", "most_m"), [("ble-office", 3.0), ("ble-flat", 1.9), ("uhf-campus", 165)])
def test_calibrated_on_one_half_and_scored_on_the_other(reference, tmp_path, name, most_m):
    folder = reference / "data" / "rssi" / name
    rows = truth(folder)
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    scores = []
    for known, scored in (halves, halves[::-1]):
        (tmp_path / "known.csv").write_text("\n".join(["target,x_m,y_m", *map(",".join, known)]))
        scores.append(score(folder, scored, calibrate=tmp_path / "known.csv"))
    error, held, width = np.mean(scores, axis=0)
    print(f"{name}, calibrated: {error:.2f} m, {held:.0%} within the radius, radius {width:.2f} of p90")
    assert error <= most_m
    assert held >= 0.75
    assert width <= 1.5


def test_the_study_judges_each_claim_and_draws_the_bound():
    with Study(workers=1) as study:
        findings = reproduce(study)
    verdicts = {claim.claim: claim.verdict for claim in findings.claims}
    assert verdicts["SGD's error is over 15 m"] == "does not hold"
    plotted = [figure for figure in findings.figures if hasattr(figure, "curves")]
    assert [figure.curves[-1].name.startswith("Cramér-Rao") for figure in plotted] == [True] * 4
