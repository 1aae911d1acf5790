import json
from pathlib import Path

import numpy as np
import pytest

import motefield
from motecore.mac import networks
from motefield.emulator.probes.observations import Observations
from motefield.errors import InputError
from motefield.gateway.database import Database
from motefield.learn.models import DenseModel, RecurrentModel
from motefield.learn.observations import read_observations
from motefield.learn.training import train

SAMPLE = Path(__file__).with_name("policy-format-1.json")
SMALL = {"field.nodes": 21, "mac.cells": 10, "mac.priorities": 7, "run.duration_s": 200, "mac.period_s": 1.8}


def windows(random, samples):
    inputs = random.integers(-256, 257, (5, samples, networks.INPUTS)) / 256
    return inputs, (random.random((5, samples, 1)) < 0.7).astype(float)


@pytest.mark.parametrize("kind", [DenseModel, RecurrentModel])
@pytest.mark.parametrize("choosers", [1, 4])
def test_gradients_agree_with_finite_differences(kind, choosers):
    random = np.random.default_rng(1)
    model, batch = kind(random, choosers=choosers), windows(random, 6)
    slope = random.normal(size=(6, 3 * choosers))
    for layer, gradient in zip(model.layers, model.values(*batch)[1](slope), strict=True):
        nudge = 1e-7 * random.normal(size=layer.shape)
        before = (model.values(*batch)[0] * slope).sum()
        layer += nudge
        assert (model.values(*batch)[0] * slope).sum() - before == pytest.approx(
            (gradient * nudge).sum(), 1e-4
        )


@pytest.mark.parametrize(
    ("kind", "fixed"), [(DenseModel, networks.Dense), (RecurrentModel, networks.Recurrent)]
)
def test_fixed_point_picks_the_best_action_of_floating_point(kind, fixed):
    random = np.random.default_rng(2)
    model, (inputs, carried) = kind(random), windows(random, 200)
    values, network, actions = model.values(inputs, carried)[0], fixed(model.weights()), []
    for sample in range(200):
        for step in range(5):
            network.inputs[:7] = (256 * inputs[step, sample]).astype(int).tolist()
            action = network.decide(not (step and carried[step, sample, 0]))
        actions.append(action)
    assert set(actions) == {0, 1, 2}
    assert (values.max(axis=1) - values[np.arange(200), actions]).max() < 0.02


@pytest.mark.validate
def test_train_writes_a_policy_that_run_uses(tmp_path, monkeypatch, succeed):
    monkeypatch.chdir(tmp_path)
    Path("policy-1.json").write_text("an earlier one")
    printed = succeed("train", "factory", "--json", *(f"--set={key}={value}" for key, value in SMALL.items()))
    assert json.loads(printed.out)["policy"] == "policy-2.json"
    summary = motefield.run("factory", seed=9, settings=SMALL | {"mac.policy": "policy-2.json"}).summary
    assert summary["utilisation"] >= 0.99
    assert summary["urgent_access"] >= 0.9


@pytest.mark.validate
def test_a_policy_is_learned_from_the_observations_of_motes_that_act_at_random(tmp_path):
    field = SMALL | {"mac.observe": True, "mac.explore": 1, "mac.period_s": None, "run.duration_s": 1200}
    before = motefield.run(
        "factory", settings=field | {"traffic.interval_s": 1}, out=tmp_path / "run"
    ).summary
    policy = tmp_path / "policy.json"
    train("factory", settings=SMALL, observations=tmp_path / "run" / "observations.csv", out=policy)
    after = motefield.run("factory", seed=9, settings=SMALL | {"mac.policy": policy}).summary
    assert before["utilisation"] < 0.6
    assert after["utilisation"] > 0.9  # from 0.91 to 0.99, by the seed of the observations


def test_a_gateways_database_gives_the_observations_of_its_base_station(tmp_path):
    emulation = motefield.Emulation(
        motefield.load("factory", SMALL | {"mac.observe": True, "mac.period_s": None})
    )
    emulation.probes.append(reports := Observations())
    emulation.run()
    with Database(tmp_path / "field.db", "rwc") as database:
        database.register(emulation.plan)
        with database.transaction():
            database.connection.executemany("INSERT INTO observations VALUES (?, ?, ?)", reports.collected)
    assert read_observations(tmp_path / "field.db", emulation.scenario.mac) == reports.collected != []


def test_a_policy_of_format_1_still_runs():
    assert motefield.run("factory", settings=SMALL | {"mac.policy": SAMPLE}).summary["utilisation"] > 0.98


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer motefield"),
        ({"weights": [1, 2]}, "takes 411 weights"),
        ({"weights": [10**6] * 411}, "at most 4096"),
        ({"weights": [0.5] * 411}, "integer"),
        ({"protocol": "dqn", "weights": [0] * 179}, "a policy for dqn"),
        ("[1, 2]", "not a policy"),
        ("[" * 100_000, "not a policy"),
        ("", "not a policy"),
    ],
    ids=range(8),
)
def test_a_bad_policy_is_refused(change, message, tmp_path):
    text = change if isinstance(change, str) else json.dumps(json.loads(SAMPLE.read_text()) | change)
    (path := tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        motefield.run("factory", settings={"mac.policy": path})


def test_what_train_refuses(tmp_path):
    notes = tmp_path / "notes.csv"
    notes.write_text("node,frame,priority,entry,age,last,side,full,occupancy,action\n1,1,14,0,0,0,0,0,0,1\n")
    with pytest.raises(InputError, match="learns nothing"):
        train("factory", settings={"mac.protocol": "rank"})
    with pytest.raises(InputError, match="exists and is not a policy"):
        train("factory", out=notes)
    with pytest.raises(InputError, match="gave 0 experiences"):
        train("factory", observations=notes)
    with pytest.raises(InputError, match="line 2: priority"):
        train("factory", settings=SMALL, observations=notes)
    with pytest.raises(InputError, match="no base station"):
        train("highway", observations=notes)
