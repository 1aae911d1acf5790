"""The experiments of the RRC-QSPS paper, with one more rival: the feedback rule, which learns nothing."""

from functools import partial
from typing import Any

from ..emulator import Emulation
from ..emulator.engine import EmulatedMote
from ..scenario.model import Scenario
from . import (
    Claim,
    Curve,
    Figure,
    Findings,
    Results,
    Study,
    difference,
    less,
    more,
    number,
    verdict,
)
from .access import NO_CAPTURE, against, finish, level, mean, means, measure, over_time, table
from .statistics import times

SLOT = "mac.protocol"

_MISSING = {
    "Its formulas, its pseudocode and its table of settings": "Our copy has only the prose. The states, the "
    "actions, the weights in the reward and the road are our choices.",
    "How a vehicle learns of its collisions and its delay": "The paper does not say, and a sender cannot "
    "hear them. We add a bit for each neighbour to every frame.",
    "LTEV2Vsim's in-band emission": "The medium has no leakage between channels.",
    "Throughput that saturates": "The paper's definition is lost. Ours counts bits received, so at equal "
    "rates it follows reception.",
}
_RULE, _LOOKAHEAD, _TUNED = "feedback-sps", "lookahead-sps", "lookahead-sps, never keeping a cell"
_PROTOCOLS = ("qsps", _RULE, _LOOKAHEAD, "sps")
_RIVALS = (_LOOKAHEAD, _TUNED, "sps")
_LOSS_ALONE = "qsps, going on by loss alone"
_QUICK_S = {5: 12, 10: 10, 20: 8, 50: 6, 100: 4}  # by packets a second
_HIGH_RATES = (50, 100)
_RATE_FROM = {0.3: 50, 0.7: 20}  # by the share of the run that has passed. It starts at 10
_MODEL_NODES, _MODEL_CELLS, _MEAN_COUNTER = 24, 40, 10
_METRICS = {
    "collision_ratio": "collision ratio",
    "prr": "packet reception ratio",
    "update_delay_s": "update delay (s)",
    "stale_pairs": "share of pairs silent for 5 periods",
    "throughput_bps": "throughput a vehicle (bit/s)",
}


def collision_model(nodes: int, cells: int, keep: float) -> float:
    """The chance that a frame collides, among nodes that all hear each other."""
    reselecting = (1 - keep) / _MEAN_COUNTER
    choices = max(0.2 * cells, cells - nodes)
    occupied = max(0, 1 - (1 - nodes / cells) / 0.2)
    return 1 - (1 - occupied) * (1 - reselecting / choices) ** (nodes - 1)


def road(length_m: int, per_km: int) -> dict[str, Any]:
    nodes = length_m * per_km // 1000
    return {"field.nodes": nodes, "field.size_for_nodes": nodes, "field.size_m": [length_m, 21, 0]}


def motes(nodes: int) -> dict[str, Any]:
    """For `factory`: still nodes, the sink among them, that all hear each other in 40 cells."""
    timing = {"traffic.interval_s": 0.4, "run.duration_s": 200, "mac.warm_up_s": 80}
    return timing | {"link": NO_CAPTURE, "field.nodes": nodes, "mac.cells": _MODEL_CELLS}


def changing_rates(scenario: Scenario) -> dict[str, Any]:
    """Measure a run in which each node changes its rate, all within a twentieth of the run."""
    emulation = Emulation(scenario)

    def change(mote: EmulatedMote, rate: int) -> None:
        for layer in mote.node.layers:
            layer.change(mote.local_us(), "interval_us", -1, 10**6 // rate)

    for share, rate in _RATE_FROM.items():
        for mote in emulation.motes:
            late = mote.index / len(emulation.motes) / 20
            emulation.at((share + late) * emulation.duration_s, partial(change, mote, rate))
    return finish(emulation)


def reproduce(study: Study) -> Findings:
    length_m, seeds = (2000, range(1, 6)) if study.full else (1000, range(1, 4))
    protocols = study.contenders(*_PROTOCOLS)
    tuned = {_TUNED: {SLOT: _LOOKAHEAD, "mac.keep_probability": 0}}

    def at_rate(rate: int) -> dict[str, float]:
        duration_s = 25 if study.full else _QUICK_S[rate]
        return {
            "traffic.interval_s": 1 / rate,
            "run.duration_s": duration_s,
            "mac.warm_up_s": 0.4 * duration_s,
        }

    def runs(scenario: str, vary: dict[str, Any], settings: dict[str, Any], how: Any = measure) -> Results:
        return study.runs(scenario, vary, seeds, settings=settings | {"mac.like": "qsps"}, measure=how)

    usual = road(length_m, 100)
    rates = {rate: at_rate(rate) for rate in _QUICK_S}
    high = {rate: rates[rate] for rate in _HIGH_RATES}
    by_rate = runs("highway", {"protocol": protocols, "rate": rates}, usual)
    by_rate.rows.extend(runs("highway", {"protocol": tuned, "rate": high}, usual).rows)
    following = usual | at_rate(10) | {"mac.follow_rate": True, "mac.warm_up_s": 2}
    loss_alone = {_LOSS_ALONE: {SLOT: "qsps", "mac.delay_weight": 0}}
    changing = runs("highway", {"protocol": protocols | tuned | loss_alone}, following, changing_rates)
    sparse = runs("highway", {"protocol": protocols}, road(length_m, 35) | at_rate(100))
    shorter = {} if study.full else {"run.duration_s": 120, "mac.warm_up_s": 60}
    crowded = runs("factory", {"protocol": protocols}, motes(37) | shorter)
    keeps = {
        "protocol": {name: {SLOT: name} for name in ("sps", _LOOKAHEAD)},
        "mac.keep_probability": [0, 0.4, 0.8],
    }
    modelled = runs("factory", keeps, motes(_MODEL_NODES) | shorter)
    steps = "Each vehicle sends 10 packets a second, then 50, then 20."
    return Findings(
        "RRC-QSPS",
        "Wang Ping, Lu Yan, Wang Shuai and Yao Wangding: reservation and reuse combined Q-learning "
        "semi-persistent scheduling for C-V2X, doi 10.11999/JEIT210543",
        _claims(by_rate, changing, modelled),
        [
            *(
                by_rate.figure(
                    label.partition(" (")[0].capitalize(),
                    "rate",
                    metric,
                    by="protocol",
                    x_label="packets a second",
                    y_label=label,
                )
                for metric, label in _METRICS.items()
            ),
            _model(modelled),
            over_time(
                "Reception as rates change", changing.where({"seed": seeds[0]}), "prr", _METRICS["prr"], steps
            ),
            table("As rates change", changing, _METRICS, f"{steps} Both qsps start from the same table."),
            table("35 vehicles/km at 100 packets a second", sparse, _METRICS),
            table("36 motes and a sink in 40 cells", crowded, dict(list(_METRICS.items())[:3])),
        ],
        f"The highway scenario at 100 vehicles/km, on {len(seeds)} rings of {length_m:,} m (--full: 5 of "
        "2,000 m, for 25 s each). The first 40% of each run at one rate is left out. qsps starts from the "
        "table that ships, and each vehicle goes on learning, rewarded half by loss and half by update "
        "delay. Acknowledgement bits and announcements come out of a cell's 190 bytes. sps and lookahead-sps "
        "sense as the standard does. Since qsps chooses its chance of keeping a cell, Lookahead is also run "
        "with a chance of 0, which serves it better at high load. feedback-sps is not in the paper.",
        _MISSING,
    )


def _claims(by_rate: Results, changing: Results, modelled: Results) -> list[Claim]:
    rates = by_rate.by("rate")
    high = [rates[rate] for rate in _HIGH_RATES]

    def by_rates(metric: str) -> str:
        return ", ".join(f"{number(100 * mean(at, 'qsps', metric))}% at {rate}" for rate, at in rates.items())

    def beats(claim: str, metric: str, size: float) -> Claim:
        ratios = {
            f"{rival}, at {rate}/s": against(rates[rate], "qsps", rival, metric)
            for rival in (_LOOKAHEAD, _TUNED)
            for rate in _HIGH_RATES
        }
        parts = [(more if size > 1 else less)(found, null=1, size=size) for found in ratios.values()]
        return Claim(claim, times(ratios), verdict(*parts))

    def adapts(claim: str, metric: str, rule: Any) -> Claim:
        ratios = {rival: against(changing, "qsps", rival, metric) for rival in _RIVALS}
        return Claim(claim, times(ratios), verdict(*(rule(found, null=1) for found in ratios.values())))

    keeps = modelled.where({"protocol": "sps"}).by("mac.keep_probability")
    collisions = [at.estimate("collision_ratio").mean or 0 for at in keeps.values()]
    announcing = against(modelled, _LOOKAHEAD, "sps", "prr")
    return [
        Claim(
            "More reselections at once mean more collisions",
            f"{number(100 * collisions[-1])}% when cells are kept with probability 0.8, "
            f"{number(100 * collisions[0])}% when never",
            more(difference(*(keeps[keep].values("collision_ratio") for keep in (0, 0.8))), null=0),
        ),
        Claim(
            "The collision ratio stays under 1% from 5 to 100 packets/s",
            by_rates("collision_ratio"),
            verdict(*(less(level(at, "qsps", "collision_ratio"), size=0.01) for at in rates.values())),
        ),
        Claim(
            "Reception stays above about 92%",
            f"{by_rates('prr')}. At 100, a vehicle's 30 neighbours have only 20 cells",
            verdict(*(more(level(at, "qsps", "prr"), size=0.92) for at in rates.values())),
        ),
        beats("At high load, reception is 7% above Lookahead-SPS's", "prr", 1.07),
        beats("At high load, the update delay is 10% under Lookahead-SPS's", "update_delay_s", 0.9),
        beats("At high load, throughput is 50% above Lookahead-SPS's", "throughput_bps", 1.5),
        adapts("As rates change, its reception is the best", "prr", more),
        adapts("As rates change, its update delay is the least", "update_delay_s", less),
        Claim(
            "Plain SPS has the highest throughput",
            f"at 50 packets/s: {means(high[0], _PROTOCOLS, 'throughput_bps', 1e-6, ' Mbit/s')}",
            verdict(
                *(
                    more(against(at, "sps", rival, "throughput_bps"), null=1)
                    for at in high
                    for rival in ("qsps", _LOOKAHEAD)
                )
            ),
        ),
        Claim(
            "A control: Lookahead-SPS receives more than plain SPS",
            f"{announcing} times among {_MODEL_NODES} still nodes, at all chances of keeping a cell. On the "
            f"highway, where few move at once: {against(by_rate, _LOOKAHEAD, 'sps', 'prr')} times",
            more(announcing, null=1),
        ),
        Claim(
            "Beyond the paper: learning does better than a fixed rule with the same feedback",
            f"reception at 50 packets/s: {means(high[0], ('qsps', _RULE), 'prr')}; "
            f"at 100: {means(high[1], ('qsps', _RULE), 'prr')}",
            verdict(*(more(against(at, "qsps", _RULE, "prr", difference), null=0) for at in high)),
        ),
    ]


def _model(results: Results) -> Figure:
    measured, announcing = (
        runs.curve(name, "mac.keep_probability", "collision_ratio")
        for name, runs in results.by("protocol").items()
    )
    model = [collision_model(_MODEL_NODES, _MODEL_CELLS, float(keep)) for keep in measured.x]
    return Figure(
        "The collision model beside plain SPS",
        "probability of keeping a cell",
        "collision ratio",
        [measured, Curve("model", measured.x, model), announcing],
        caption=f"{_MODEL_NODES} nodes that all hear each other, in {_MODEL_CELLS} cells.",
    )
