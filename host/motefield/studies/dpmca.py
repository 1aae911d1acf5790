"""The experiments of the DRL-DPMCA paper, with two more rivals: tuned ALOHA and the rank rule."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..learn.training import train
from ..scenario.files import load
from ..scenario.model import Scenario
from . import (
    Claim,
    Curve,
    Estimate,
    Figure,
    Findings,
    Results,
    Study,
    curve_of,
    difference,
    less,
    more,
    number,
    uncoordinated,
    verdict,
)
from .access import NO_CAPTURE, against, joining, level, mean, means, measure, over_time, table
from .results import Metric, Row
from .statistics import times

SLOT = "mac.protocol"

SIZES = ((6, 3, 3), (20, 10, 7), (50, 20, 15))  # motes, cells, priorities
_TUNED, _NAIVE = "tuned ALOHA", "naive ALOHA"
_LEARNERS = ("dpmca", "dqn")
_PAPERS, _PAPERS_DQN = "uncoordinated", "uncoordinated dqn"
_UNCOORDINATED = {
    _PAPERS: {"learner": "dpmca", "collision_cost": 0},
    _PAPERS_DQN: {"learner": "dqn", "collision_cost": 0},
    "uncoordinated, collisions cost 1": {"learner": "dpmca", "collision_cost": 1},
}
_MISSING = {
    "Its formulas, its network's size and its table of settings": "Our copy is a summary without them. The "
    "rewards' sizes, the packets' lifetime and the length of training are our choices. The uncoordinated "
    "learner is still improving when its training ends.",
    "The uncoordinated choice on motes": "Its state holds every device's last channel, which no base station "
    "can know of those that collided. It runs slot by slot, with that state given for free.",
    "Figures 5 and 6 for the uncoordinated choice": "Its network fits one number of devices, so each point "
    "would need its own training.",
    "Training again by itself when the task changes": "The paper gives no trigger. Run train yourself.",
}
_UNSEEN = 1000  # added to a training seed, for the field on which its policy is measured
_PERIOD_S = 0.2
_SAME_EPSILON = 0.1
_COLUMNS = {
    "utilisation": "utilisation",
    "busy_cells": "cells with a sender",
    "conflict": "conflict G",
    "least_conflict_ratio": "least-conflict ratio K",
    "urgent_access": "urgent access",
    "priority_weight": "priority weight",
}


def sized(motes: int, cells: int, priorities: int) -> dict[str, int]:
    return {"field.nodes": motes + 1, "mac.cells": cells, "mac.priorities": priorities}


def train_and_measure(scenario: Scenario) -> dict[str, Any]:
    unseen: dict[str, Any] = {"seed": scenario.seed + _UNSEEN}
    if scenario.mac.protocol not in _LEARNERS:
        return measure(load(scenario, unseen)) | {"training": None}
    with tempfile.TemporaryDirectory() as folder:
        policy = train(scenario, out=(path := Path(folder, "policy.json")))
        found = measure(load(scenario, unseen | {"mac.policy": path}))
    return found | {"training": policy.trained_on["utilisation_by_tenth"]}


def _training_curve(scenario: Scenario) -> dict[str, Any]:
    return {"training": train(scenario).trained_on["utilisation_by_tenth"]}


def reproduce(study: Study) -> Findings:
    frames, seeds = (1000, range(1, 11)) if study.full else (200, range(1, 4))
    protocols = study.contenders(*_LEARNERS, "rank")
    protocols[_TUNED] = {SLOT: "slotted-aloha"}
    protocols[_NAIVE] = {SLOT: "slotted-aloha", "mac.send_probability": 1}
    settings = {
        "link": NO_CAPTURE,
        "mac.like": "dpmca",
        "mac.period_s": _PERIOD_S,
        "mac.warm_up_s": 20 * _PERIOD_S,
    }
    settings |= {"traffic.interval_s": _PERIOD_S, "run.duration_s": (frames + 20) * _PERIOD_S}

    def runs(vary: dict[str, Any], seeds: Any, **options: Any) -> Results:
        changes = settings | options.pop("settings", {})
        return study.runs("factory", {"protocol": protocols} | vary, seeds, settings=changes, **options)

    by_size = runs({"size": {str(size): sized(*size) for size in SIZES}}, seeds, measure=train_and_measure)
    counts = (15, 20, 25, 30, 35, 40, 45, 50) if study.full else (15, 25, 35, 50)
    by_count = runs({"motes": {count: sized(count, 10, 7) for count in counts}}, seeds, measure=measure)
    step = {"faults": joining(range(26, 51), (frames + 20) * _PERIOD_S / 2)}
    stepped = runs({}, [1], settings=step, measure=measure)
    unranked = _uncoordinated(study, seeds)
    both = Results([*by_size.rows, *unranked.rows]).by("size")
    same = settings | sized(*SIZES[-1]) | {"mac.explore": _SAME_EPSILON}
    learners = {"protocol": {name: {SLOT: name} for name in _LEARNERS}}
    alike = study.runs("factory", learners, seeds, settings=same, measure=_training_curve)
    joins = "Half of the 50 motes are off until mid-run. The base station spends cells on polling them."
    return Findings(
        "DRL-DPMCA",
        "Deep reinforcement learning for dynamic-priority multichannel access, doi 10.1109/TII.2021.3139349",
        [*_claims(by_size, by_count, alike), *_uncoordinated_claims(unranked)],
        [
            *(table(f"Motes, cells, priorities: {size}", at, _COLUMNS) for size, at in both.items()),
            *(figure for size in SIZES for figure in _training(size, both[str(size)])),
            *(
                by_count.figure(
                    f"{label.capitalize()} in 10 cells", "motes", metric, by="protocol", y_label=label
                )
                for metric, label in (
                    ("priority_weight", "priority weight"),
                    ("urgent_access", "urgent access"),
                )
            ),
            *(
                _delays(by_count, figure, priority)
                for figure in ("mean", "deviation")
                for priority in (0, -1)
            ),
            over_time("Utilisation as the load steps", stepped, "utilisation", "utilisation", joins),
            over_time("Urgent access as the load steps", stepped, "urgent_access", "urgent access", joins),
        ],
        f"The factory scenario on a radio without capture, {len(seeds)} seeds of {frames:,} periods "
        "(--full: 10 of 1,000). At the paper's three sizes each seed trains its own fixed-point policy, "
        "which is measured on another field. The other figures use the policies that ship, with no "
        "retraining. dpmca and dqn choose with the help of a ranking that each beacon shares. "
        "'Uncoordinated' is the paper's own form: each device picks a channel from the 2N+C state. It is "
        "trained for 4,000 steps at the two smaller sizes (--full: 10,000, at all three). "
        "The rank rule, which learns nothing, and tuned ALOHA are not in the paper.",
        _MISSING,
    )


def _uncoordinated(study: Study, seeds: Iterable[int]) -> Results:
    sizes, rounds = (SIZES, 1000) if study.full else (SIZES[:2], 400)
    cases = [(name, size, seed) for name in _UNCOORDINATED for size in sizes for seed in seeds]
    jobs = [
        _UNCOORDINATED[name] | {"size": size, "rounds": rounds, "seed": seed} for name, size, seed in cases
    ]
    found = zip(cases, study.map(uncoordinated.train_and_measure, jobs), strict=True)
    return Results(
        [{"protocol": name, "size": str(size), "seed": seed} | row for (name, size, seed), row in found]
    )


def _uncoordinated_claims(results: Results) -> list[Claim]:
    sizes = results.by("size")

    def reaches(claim: str, metric: str, size: float) -> Claim:
        measured = "; ".join(f"at {name}: {means(at, _UNCOORDINATED, metric)}" for name, at in sizes.items())
        return Claim(
            claim, measured, verdict(*(more(level(at, _PAPERS, metric), size=size) for at in sizes.values()))
        )

    largest = list(sizes)[-1]
    lead = against(sizes[largest], _PAPERS, _PAPERS_DQN, "utilisation")
    return [
        reaches("Uncoordinated, as in the paper: utilisation is near 100%", "utilisation", 0.99),
        reaches("Uncoordinated: urgent packets get through 73% of the time or more", "urgent_access", 0.73),
        Claim(
            "Uncoordinated: in larger networks utilisation is 7.31% above DQN's",
            f"{lead} times at {largest}",
            more(lead, null=1, size=1.0731),
        ),
    ]


def _claims(by_size: Results, by_count: Results, alike: Results) -> list[Claim]:
    sizes = list(by_size.by("size").values())
    smallest, largest = sizes[0], sizes[-1]

    def lead(results: Results, rival: str, metric: Metric) -> Estimate:
        return against(results, "dpmca", rival, metric, difference)

    def gains(claim: str, results: Results, metric: str, claimed: Sequence[float]) -> Claim:
        found = [against(results, "dpmca", rival, metric) for rival in rivals]
        return Claim(
            claim,
            times(dict(zip(rivals, found, strict=True))),
            verdict(*(more(gain, null=1, size=size) for gain, size in zip(found, claimed, strict=True))),
        )

    def waits(rival: str, figure: str, priority: int) -> Estimate:
        return lead(by_count, rival, lambda row: row[f"probe.delay.{figure}"][priority])

    def at_sizes(protocol: str, metric: str) -> str:
        return ", ".join(f"{number(100 * mean(at, protocol, metric))}%" for at in sizes)

    def delay(protocol: str, figure: str, priority: int) -> float:
        values = by_count.where({"protocol": protocol}).values(
            lambda row: row[f"probe.delay.{figure}"][priority]
        )
        return float(np.mean([value for value in values if value is not None]))

    def delays(figure: str, priority: int) -> str:
        return ", ".join(f"{name} {number(delay(name, figure, priority))}" for name in (*_LEARNERS, _TUNED))

    rivals = ("dqn", _TUNED)
    early = {name: level(alike, name, _early) for name in _LEARNERS}
    return [
        Claim(
            "Utilisation is near 100% at every size, with the least possible conflict",
            f"{at_sizes('dpmca', 'utilisation')}; least conflict in "
            f"{at_sizes('dpmca', 'least_conflict_ratio')} of periods",
            verdict(*(more(level(at, "dpmca", "utilisation"), size=0.99) for at in sizes)),
        ),
        gains(
            "With 50 devices, utilisation is 7.31% above DQN's and 55.72% above ALOHA's",
            largest,
            "utilisation",
            (1.0731, 1.5572),
        ),
        Claim(
            "ALOHA reaches about 75% in a small network",
            f"{means(smallest, [_TUNED], 'utilisation')}. Counting collided cells as used: "
            f"{means(smallest, [_TUNED, _NAIVE], 'busy_cells')}",
            more(level(smallest, _TUNED, "utilisation"), size=0.7),
        ),
        Claim(
            "It converges faster than DQN",
            f"utilisation in the first three tenths of training, both with an epsilon of {_SAME_EPSILON}: "
            f"dpmca {early['dpmca']}, dqn {early['dqn']}",
            more(lead(alike, "dqn", _early), null=0),
        ),
        Claim(
            "Urgent packets get through 73% of the time or more",
            f"{at_sizes('dpmca', 'urgent_access')}; with 50 devices in only 10 cells: "
            + means(by_count.where({"motes": 50}), ("dpmca", "rank"), "urgent_access"),
            verdict(
                *(
                    more(level(at, "dpmca", "urgent_access"), size=0.73)
                    for at in by_count.by("motes").values()
                )
            ),
        ),
        gains(
            "In 10 cells, urgent access is about 30% above DQN's and 60% above ALOHA's",
            by_count,
            "urgent_access",
            (1.3, 1.6),
        ),
        Claim(
            "Its priority weight is the least",
            f"in 10 cells: {means(by_count, ('dpmca', *rivals), 'priority_weight', 1, '')}",
            verdict(*(less(lead(by_count, rival, "priority_weight"), null=0) for rival in rivals)),
        ),
        Claim(
            "Urgent packets wait less, and more steadily, than under DQN and ALOHA",
            f"in periods: {delays('mean', -1)}; deviations: {delays('deviation', -1)}",
            verdict(
                *(
                    less(waits(rival, figure, -1), null=0)
                    for rival in rivals
                    for figure in ("mean", "deviation")
                )
            ),
        ),
        Claim(
            "The least urgent wait longer, and more steadily, than under DQN and ALOHA",
            f"in periods: {delays('mean', 0)}; deviations: {delays('deviation', 0)}",
            verdict(
                *(more(waits(rival, "mean", 0), null=0) for rival in rivals),
                *(less(waits(rival, "deviation", 0), null=0) for rival in rivals),
            ),
        ),
        Claim(
            "Beyond the paper: learning does better than the rank rule",
            f"urgent access: dpmca {at_sizes('dpmca', 'urgent_access')}; "
            f"rank {at_sizes('rank', 'urgent_access')}",
            verdict(*(more(lead(at, "rank", "urgent_access"), null=0) for at in sizes)),
        ),
    ]


def _early(row: Row) -> float:
    return float(np.mean(row["training"][:3]))


def _training(size: tuple[int, int, int], results: Results) -> list[Figure]:
    """The paper's figure 4. Every device is busy, so the conflict follows from the utilisation."""
    motes, cells, _ = size

    def curves(offset: float, scale: float) -> list[Curve]:
        def at(tenth: int) -> Metric:
            return lambda row: (
                offset + scale * (row["training"][tenth] if row["training"] else row["utilisation"])
            )

        return [
            curve_of(name, {10 * tenth + 5: runs.estimate(at(tenth)) for tenth in range(10)})
            for name, runs in results.by("protocol").items()
            if name in (*_LEARNERS, *_UNCOORDINATED, _TUNED)
        ]

    least = Curve("the least possible", [5, 95], [motes - cells] * 2)
    caption = "Random actions are included, so no learner reaches what its finished policy does."
    return [
        Figure(
            f"{title} in training, {motes} motes (figure 4)",
            "training done (%)",
            label,
            drawn,
            caption=caption,
        )
        for title, label, drawn in (
            ("Conflict", "conflict G", [*curves(motes, -cells), least]),
            ("Utilisation", "utilisation", curves(0, 1)),
        )
    ]


def _delays(results: Results, figure: str, priority: int) -> Figure:
    return results.figure(
        f"Delay of the {'most' if priority else 'least'} urgent packets: {figure}",
        "motes",
        lambda row: row[f"probe.delay.{figure}"][priority],
        by="protocol",
        y_label="periods",
    )
