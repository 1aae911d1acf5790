"""The paper's scheme, its baselines and its predictors."""

import numpy as np
import pytest
from common import rows_of
from interpreters import assert_same_on_micropython

import motefield
from motecore.cluster.election import ONE, Election
from motecore.rng import Rng
from motefield.sink.decoders.means import Forecast
from motefield.sink.predictors import Bpnn, Elm, lion_swarm, smoothed, without_outliers

SMALL = {"field.nodes": 21, "energy.battery_j": 1, "run.drain_s": 300, "run.duration_s": None}


def election(rule, weighted=0.1, **more):
    return Election(
        rule, {"site": 0, "share": round(0.1 * ONE), "weighted_share": round(weighted * ONE)} | more
    )


@pytest.mark.parametrize(
    ("chosen", "number", "energy", "expected"),
    [
        (election("leach"), 5, 10, 0.1 / 0.5),
        (election("sep", 0.2 / 1.1), 2, 10, (0.2 / 1.1) / (1 - 0.4 / 1.1)),
        (election("deec"), 1, 200, 0.2 / 0.8),
        (election("m-sep"), 0, 50, 0.05),
        (election("p-sep"), 0, 49, 0),
        (election("elmda", site=64), 0, 100, 0.1 * (0.5 + 0.25)),
    ],
)
def test_thresholds_follow_their_formulas(chosen, number, energy, expected):
    assert chosen.threshold(number, energy, 100) / ONE == pytest.approx(expected, abs=0.001)


def test_under_leach_each_mote_leads_once_in_ten_rounds():
    leach, rng = election("leach"), Rng(1)
    led = [leach.leads(rng, number, 1, 1) for number in range(200)]
    assert [sum(led[at : at + 10]) for at in range(0, 200, 10)] == [1] * 20


@pytest.mark.parametrize("scheme", ["leach", "sep", "m-sep", "p-sep", "deec", "bpnnda", "elmda"])
def test_each_scheme_delivers_means_and_accounts_for_what_it_fuses(scheme, tmp_path):
    settings = SMALL | {"aggregation.scheme": scheme, "traffic.packets": 20, "aggregation.head_share": 0.2}
    settings["sensors.temperature_c"] = {"mean": 22, "noise": 0.2}
    summary = motefield.run("elmda-reference", settings=settings, out=tmp_path / "run").summary
    assert summary["lost"].keys() <= {"fused", "unheard"}
    assert summary["lost"]["fused"] > 0.3 * summary["generated"] > 10 * summary["lost"].get("unheard", 0)
    means = rows_of(tmp_path / "run" / "means.csv")
    assert 30 < len(means) < 120
    assert all(abs(float(row["value"]) - 22) < 1 / int(row["readings"]) ** 0.5 for row in means)


@pytest.mark.parametrize("prediction", ["field", "cluster"])
def test_heads_fall_silent_once_the_sink_predicts(prediction, tmp_path):
    settings = SMALL | {"aggregation.scheme": "elmda", "traffic.packets": 100, "aggregation.head_share": 0.2}
    settings |= {"aggregation.prediction": prediction}
    motefield.run("elmda-reference", settings=settings, out=tmp_path / "run")
    rows = rows_of(tmp_path / "run" / "means.csv")
    sent = [float(row["time"]) / 300 for row in rows if row["readings"] != "0"]
    assert sum(at > 60 for at in sent) < sum(at < 40 for at in sent) / 2
    assert {bool(row["head"]) for row in rows if row["readings"] == "0"} == {prediction == "cluster"}


def test_a_cluster_is_predicted_from_where_its_members_have_been():
    class LastValue:
        train = update = staticmethod(len)
        predict = staticmethod(lambda history: history[-1])

    forecast = Forecast(LastValue())
    for _ in range(60):
        for members, value in (([1, 2], 100), ([3, 4], 200)):
            forecast.predict_for(members)
            forecast.take(members[0], value)
        assert forecast.next() in (None, 150)
    assert [forecast.predict_for(members) for members in ([2, 1], [4], [1, 3, 4, 9])] == [100, 200, 162]


def test_a_prediction_for_each_cluster_gives_the_same_bytes_on_micropython(tmp_path):
    settings = SMALL | {"aggregation.scheme": "bpnnda", "aggregation.prediction": "cluster", "field.nodes": 9}
    settings |= {"traffic.packets": 60, "aggregation.head_share": 0.2}
    assert_same_on_micropython("elmda-reference", settings, tmp_path, nodes=4)


def test_preprocessing():
    assert list(without_outliers(np.array([1.0] * 20 + [50]))) == [1.0] * 20
    # By hand: S1 = 4, S2 = 2, S3 = 1, and 3 S1 - 3 S2 + S3 = 7.
    assert list(smoothed(np.array([10.0, 18]))) == [10, 17]


def test_the_lion_swarm_beats_as_many_random_tries():
    random = np.random.default_rng(1)

    def cost(position):
        return float(np.sum((position - 0.3) ** 2))

    assert cost(lion_swarm(cost, 12, random)) < min(map(cost, random.uniform(-1, 1, (1530, 12))))


@pytest.mark.parametrize("kind", [Elm, Bpnn])
def test_a_predictor_learns_a_daily_cycle(kind):
    series = list(20 + 5 * np.sin(np.arange(340) / 10))
    model = kind(1)
    model.train(series[:300])
    assert (
        max(abs(model.predict(series[:at]) - series[at]) for at in range(300, 340)) < 0.1
    )  # steps reach 0.5


def test_motes_that_boot_one_by_one_beside_a_sink_found_no_cluster():
    settings = SMALL | {"field.nodes": 51, "aggregation.batch": 1, "traffic.packets": 12}
    summary = motefield.run("elmda-reference", settings=settings | {"field.boot_spread_s": 300}).summary
    assert summary["delivered"] > 0
    assert "terms" not in summary["counters"]
