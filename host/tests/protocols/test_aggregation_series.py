"""The promises of docs/aggregation.md, on the three recorded series. `-s` prints the figures."""

import pytest
from common import rows_of
from protocols.audit import KNOWN, audit, faults_on_heads

import motefield
from motefield.studies import ratio
from motefield.studies.elmda import SINKS, lifetime
from motefield.studies.forecasts import TESTING, TRAINING, rmse, score

pytestmark = pytest.mark.validate
long = pytest.mark.long

# Twelve motes in two rows that run out of the sink's range. Two deaths leave a copy of every series' node.
FIELD = {
    "field.nodes": 13,
    "link.shadowing_db": 0,
    "nodes": [{"id": node, "position_m": [13 * node, 9 * (node % 2), 0]} for node in range(13)],
}
STEPS_S = {"greenhouse-nl": 300, "telosb-multihop": 5, "buoy-41002": 600}


def series_of(reference, name):
    return reference / "data" / "series" / name / "series.csv"


@pytest.fixture
def temperatures(reference, tmp_path):
    path = tmp_path / "temperatures.csv"
    rows = rows_of(series_of(reference, "greenhouse-nl"))
    path.write_text(
        "time,node,temperature_c\n" + "".join("{time},{node},{temperature_c}\n".format(**r) for r in rows)
    )
    return path


@pytest.mark.parametrize("batch", [12, pytest.param(1, marks=long)])
@pytest.mark.parametrize("loss", [0.2, *(pytest.param(loss, marks=long) for loss in (0, 0.1, 0.3))])
@pytest.mark.parametrize("name", STEPS_S)
def test_the_bound_holds(reference, tmp_path, name, loss, batch):
    series = series_of(reference, name)
    settings = FIELD | {"link.loss": loss, "aggregation.batch": batch, "aggregation.clusters": True}
    faults = faults_on_heads(settings, series, [slots * STEPS_S[name] for slots in (300, 600, 900)])
    found = audit(series, settings | {"faults": faults}, tmp_path / "run")
    share = found.summary["delivered"] / found.summary["generated"]
    print(f"{name}, loss {loss}, batch {batch}: worst error {found.worst}, {share:.2%} delivered")
    assert found.worst <= 0.25
    assert share >= 0.98
    for fault in faults[:2]:
        late = [r for r in found.rows if r["node"] == str(fault["node"]) and float(r["time"]) > fault["at_s"]]
        assert {row["status"] for row in late} == {"unknown"}

    for event in rows_of(series.with_name("events.csv")) if name == "telosb-multihop" else ():
        during = [r for r in rows_of(series) if r["node"] == event["node"]]
        peak = max(during, key=lambda row: float(row["temperature_c"]))
        assert float(event["start"]) <= float(peak["time"]) <= float(event["end"])
        assert any(
            found.replays[row["node"]] == event["node"]
            and (float(row["time"]), row["quantity"]) == (float(peak["time"]), "temperature_c")
            and row["status"] in KNOWN
            for row in found.rows
        )


def test_at_most_28_percent_of_temperatures_are_sent(temperatures):
    settings = {"field.nodes": 6, "field.size_m": [20, 20, 0], "aggregation.batch": 1}
    emulation = motefield.Emulation(motefield.load("greenhouse", settings | {"traffic.series": temperatures}))
    packets, emitted = [], emulation.emitted
    emulation.emitted = lambda mote, data: (packets.append(data[1:5] + data[7:]), emitted(mote, data))
    summary = emulation.run()
    share = len(set(packets)) / (len(rows_of(temperatures)))
    print(f"{share:.2%} of temperatures sent")
    assert summary["delivered"] == summary["generated"]
    assert 0.2 < share <= 0.28


@long
@pytest.mark.parametrize("sink", SINKS)
@pytest.mark.parametrize(
    ("humidity", "gains"), [(False, (3, 10)), (True, (2, 9))], ids=["temperature", "both"]
)
def test_first_death_comes_later_than_under_sep(reference, temperatures, sink, humidity, gains):
    # The reference's 0.05 J, or less where the longest lifetime would outlast the series' 30 days.
    battery_j = 0.007 if sink == "central" else 0.05 if humidity else 0.035
    settings = SINKS[sink] | {"energy.battery_j": battery_j}
    settings["traffic.series"] = series_of(reference, "greenhouse-nl") if humidity else temperatures
    if humidity:
        settings["aggregation.tolerance.humidity_pct"] = 0.25

    def deaths(changes):
        runs = [
            lifetime(motefield.load("elmda-reference", settings | changes | {"seed": seed}))
            for seed in (1, 2, 3)
        ]
        return [run["first_death"] for run in runs]

    sep = deaths({"aggregation.scheme": "sep"})
    found = [ratio(deaths({"aggregation.batch": batch}), sep) for batch in (1, 12)]
    print(f"{sink} sink, humidity {humidity}: sep {sep}; no batches {found[0]}; batches of 12 {found[1]}")
    for gain, least in zip(found, gains, strict=True):
        assert not gain.missing
        assert gain.mean >= least


@long
def test_lso_elm_is_no_better_than_the_motes_predictor_on_real_temperatures(reference):
    rows = rows_of(series_of(reference, "greenhouse-nl"))
    scores = [
        score(
            [float(row["temperature_c"]) for row in rows if row["node"] == node][at:][: TRAINING + TESTING], 1
        )
        for node in "1234"
        for at in (1, 4000)
    ]
    sent = {name: sum(sum(found[name]["missed"]) for found in scores) / (8 * TESTING) for name in scores[0]}
    for name, share in sent.items():
        print(
            f"{name}: RMSE {sum(rmse(found[name]['errors']) for found in scores) / 8:.3f}, {share:.1%} sent"
        )
    assert sent["damped trend"] <= sent["LSO-ELM"]
