"""EERFQ's figures and claims, measured on the scenario `eerfq-reference`."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

from ..channels.water import thorp_loss_db
from ..scenario.model import Scenario
from . import Claim, Estimate, Figure, Findings, Results, Study, Table, curve_of, less, more, ratio, verdict
from .results import Metric, Row
from .statistics import times

SLOT = "routing.protocol"

_CITATION = (
    "Wang Tong, Gong Xu, Chang Yuan, Xue Shuyu and Chen Yifei, An energy-efficient routing algorithm "
    "based on message feedback and reinforcement learning (in Chinese)"
)
_MISSING = {
    "Its formulas and its table of settings": "Our copy has only the prose. The discount, the learning rate, "
    "the field, the batteries and the cost of listening are our choices.",
    "Its definitions of lifetime, energy utilisation and routing efficiency": "They are lost too. Ours are "
    "packets delivered, the share of all batteries spent by the first death, and packets for each frame.",
    "ns-3's UAN channel": "A disc with 5% loss stands in for it, since the paper's error model is not known.",
    "The destination in each header": "Any sink will do, so the field would only cost bytes.",
}
_MEDIUM_NODES = 300
_WATCHED = 120  # packets over which the source's value is followed
_SETTLED_WITHIN = 0.1
_WINDOW = 100  # packets, as the ledger counts delivery
_SENT = range(_WINDOW, 1001, _WINDOW)  # the counts of packets at which delivery is noted
_SLOWER_RATES = (0.2, 0.5)
_PLUS = "eerfq-plus"
# DBR with its usual hold of four delays, and with the hold and threshold that suit this field best.
_DBR = {
    "dbr": {SLOT: "dbr", "routing.delta_m": 75},
    "dbr, tuned": {SLOT: "dbr", "routing.delta_m": 20, "routing.threshold_m": 60},
}
# The paper's coefficients for sending and receiving are equal, so their powers differ by the whole loss.
_SEND_W = 2
_RECEIVE_W = _SEND_W / 10 ** (thorp_loss_db(150, khz=25, spreading=1.5) / 10)
_PAPERS_ENERGY = {
    "energy.model": "thorp",
    "energy.battery_j": 12,
    "energy.send_w": _SEND_W,
    "energy.receive_w": _RECEIVE_W,
    "energy.listen_w": _RECEIVE_W,
}
_MODEMS_ENERGY = {"energy.listen_w": 0.05}  # half of receiving, as on an NM3
_ENDS = {"the first death": "delivered_at_first_death", "80% delivery": "delivered_at_80pct"}


def measure(scenario: Scenario, *, packets: int, until: str | None = None) -> dict[str, Any]:
    """Run until so many packets have had time to arrive, and on `until` one of `_ENDS`."""
    from ..emulator.emulation import Emulation

    emulation = Emulation(scenario)
    traffic = scenario.traffic
    source = next(mote for mote in emulation.motes if mote.member.is_source)
    values = []
    for sent in range(_WATCHED + 1):
        emulation.advance(source.member.first_due_s + (sent - 0.01) * traffic.interval_s)
        value = source.node.state().get("value_milli")
        values.append(None if value is None else value / 1000)

    def is_over() -> bool:
        if emulation.now_s < traffic.start_s + packets * traffic.interval_s + scenario.run.drain_s:
            return False
        if until == "80% delivery":
            return emulation.delivered_until_worn_out() is not None
        return not until or emulation.first_death is not None

    while emulation.now_s < emulation.duration_s and not is_over():
        emulation.advance(min(emulation.now_s + 10 * traffic.interval_s, emulation.duration_s))
    summary = emulation.finish()
    batteries_j = sum(emulation.plan.members[index].battery_j for index in emulation.on_battery)
    spent_j = summary["energy_at_first_death_j"]
    windows = [window.delivered for window in emulation.ledger.windows]
    return summary | {
        "values": values,
        "delivery_pct": [100 * sum(windows[: sent // _WINDOW]) / sent for sent in _SENT if sent <= packets],
        "utilisation_pct": spent_j and 100 * spent_j / batteries_j,
    }


def reproduce(study: Study) -> Findings:
    learning = study.contenders("eerfq", "qelar")
    plus = {_PLUS: {SLOT: _PLUS}}
    seeds = range(201, 221 if study.full else 207)
    sizes, packets = ((100, 200, 400, 500, 600, 700), 1000) if study.full else ((100, 200), 100)

    def runs(vary: dict[str, Any], energy: dict[str, Any], **ending: Any) -> Results:
        settings = energy | {"field.nodes": _MEDIUM_NODES, "run.drain_s": 30, "routing.naps": False}
        return study.runs(
            "eerfq-reference", vary, seeds, settings=settings, measure=partial(measure, **ending)
        )

    medium = {"protocol": learning | _DBR | plus, "field.nodes": [_MEDIUM_NODES]}
    lives = runs(medium, _PAPERS_ENERGY, packets=_SENT[-1], until="80% delivery")
    others = {"protocol": learning | _DBR, "field.nodes": list(sizes)}
    sized = runs(others, _PAPERS_ENERGY, packets=packets, until="the first death")
    sized = Results([*sized.rows, *(row for row in lives.rows if row["protocol"] != _PLUS)])
    listening = runs({"protocol": learning | plus}, _MODEMS_ENERGY, packets=0, until="80% delivery")
    rates = {
        "rate": {f"rate {rate}": {SLOT: "eerfq", "routing.learning_rate": rate} for rate in _SLOWER_RATES}
    }
    usual = [row | {"rate": "rate 1"} for row in lives.where({"protocol": "eerfq"}).rows]
    by_rate = Results([*runs(rates, _PAPERS_ENERGY, packets=packets).rows, *usual])

    early = _item("delivery_pct", _SENT.index(packets))
    by_size = partial(sized.figure, x="field.nodes", by="protocol", x_label="nodes")
    protocols = lives.by("protocol")
    learners = {name: runs for name, runs in protocols.items() if None not in runs.values(_value)}
    figures: list[Figure | Table] = [
        _course("The source's value V (figure 6)", "V", learners, "values", range(_WATCHED + 1)),
        _course("EERFQ's V, by learning rate", "V", by_rate.by("rate"), "values", range(_WATCHED + 1)),
        by_rate.figure(
            f"EERFQ's delivery of {packets} packets, by learning rate", "rate", early, y_label="delivered, %"
        ),
        by_size(f"Delivery of {packets} packets, by size (figure 7)", metric=early, y_label="delivered, %"),
        _course("Delivery, by packets sent (figure 7)", "delivered, %", protocols, "delivery_pct", _SENT),
        by_size(
            "Energy utilisation (figure 8)", metric="utilisation_pct", y_label="spent by the first death, %"
        ),
        *(
            lives.figure(f"Lifetime to {end} (figure 9)", "protocol", key, y_label="packets")
            for end, key in _ENDS.items()
        ),
        lives.figure(
            "Routing efficiency (figure 9)",
            "protocol",
            _efficiency,
            y_label="packets delivered per 100 frames",
        ),
        listening.figure(
            "Lifetime to 80% delivery on a modem", "protocol", "delivered_at_80pct", y_label="packets"
        ),
    ]
    method = (
        f"The scenario eerfq-reference at one packet a second, on {len(seeds)} seeds, with {_MEDIUM_NODES} "
        "nodes unless a figure says otherwise. This tests our reconstruction, not the authors' code. Energy "
        f"follows the paper: a packet costs {_SEND_W} W at full range and less for a nearer next hop, by "
        f"Thorp's loss; receiving and listening cost {1000 * _RECEIVE_W:.2f} mW; a battery has "
        f"{_PAPERS_ENERGY['energy.battery_j']} J. 'On a modem' every frame costs 2 W, receiving 0.1 W and "
        "listening 0.05 W, of 25 J. eerfq-plus takes no naps, since its rivals cannot. --full uses 20 seeds, "
        "seven sizes and 1,000 packets a size."
    )
    claims = [*_course_claims(protocols, sized, early), *_comparisons(protocols, sized, listening)]
    return Findings("EERFQ", _CITATION, claims, figures, method, _MISSING)


def _gain(groups: dict[str, Results], rival: str, metric: Metric, ours: str = "eerfq") -> Estimate:
    return ratio(groups[ours].values(metric), groups[rival].values(metric))


def _beats(claim: str, size: float | None, cases: dict[str, Estimate]) -> Claim:
    return Claim(claim, times(cases), verdict(*(more(found, null=1, size=size) for found in cases.values())))


def _course_claims(lives: dict[str, Results], sized: Results, early: Metric) -> list[Claim]:
    settling = lives["eerfq"].estimate(_settling)
    sizes = sized.by("field.nodes")
    sparse, medium = (sizes[nodes].by("protocol") for nodes in (min(sizes), _MEDIUM_NODES))

    def kept(row: Row) -> float | None:
        return row["delivery_pct"][-1] / row["delivery_pct"][0] if row["delivery_pct"][0] else None

    return [
        Claim(
            "The source's V settles within 30 to 40 packets",
            f"within {_SETTLED_WITHIN:.0%} of its later level after {settling} packets",
            less(settling, size=40),
        ),
        _beats(
            "Delivery rises from sparse fields to medium ones",
            None,
            {
                f"{name}, {_MEDIUM_NODES} nodes over {min(sizes)}": ratio(
                    medium[name].values(early), sparse[name].values(early)
                )
                for name in ("eerfq", "qelar", "dbr")
            },
        ),
        _beats(
            "Its delivery holds up better than DBR's as packets are sent",
            None,
            {
                f"{rival}, from {_SENT[0]} to {_SENT[-1]:,} packets": _gain(lives, rival, kept)
                for rival in _DBR
            },
        ),
    ]


def _comparisons(lives: dict[str, Results], sized: Results, listening: Results) -> list[Claim]:
    gain = partial(_gain, lives)

    def lifetimes(rivals: Sequence[str]) -> dict[str, Estimate]:
        return {f"{rival}, to {end}": gain(rival, key) for rival in rivals for end, key in _ENDS.items()}

    def outlasts(groups: dict[str, Results]) -> dict[str, Estimate]:
        return {rival: _gain(groups, rival, "delivered_at_80pct", _PLUS) for rival in ("eerfq", "qelar")}

    delivery = _item("delivery_pct", -1)
    near = gain("qelar", delivery)
    return [
        Claim(
            "Delivery is close to QELAR's",
            f"{near} times, over {_SENT[-1]:,} packets",
            verdict(more(near, size=0.9), less(near, size=1.1)),
        ),
        _beats(
            "Delivery is about 32% above DBR's",
            1.32,
            {f"{rival}, over {_SENT[-1]:,} packets": gain(rival, delivery) for rival in _DBR},
        ),
        _beats(
            "EERFQ and QELAR use their batteries more fully than DBR does (figure 8)",
            None,
            {
                f"{ours} over {rival}, at all sizes": _gain(
                    sized.by("protocol"), rival, "utilisation_pct", ours
                )
                for ours in ("eerfq", "qelar")
                for rival in _DBR
            },
        ),
        _beats("Lifetime is about 15% above QELAR's", 1.15, lifetimes(["qelar"])),
        _beats("Lifetime is about 35% above DBR's", 1.35, lifetimes(list(_DBR))),
        _beats("Routing efficiency is about 15% above QELAR's", 1.15, {"qelar": gain("qelar", _efficiency)}),
        _beats(
            "Routing efficiency is about 27% above DBR's",
            1.27,
            {rival: gain(rival, _efficiency) for rival in _DBR},
        ),
        _beats(
            "Beyond the paper: eerfq-plus delivers more before the field wears out", None, outlasts(lives)
        ),
        _beats(
            "Beyond the paper: and on a modem, where listening costs most",
            None,
            outlasts(listening.by("protocol")),
        ),
    ]


def _course(title: str, y_label: str, groups: dict[str, Results], key: str, sent: Sequence[int]) -> Figure:
    curves = [
        curve_of(name, {count: runs.estimate(_item(key, at)) for at, count in enumerate(sent)})
        for name, runs in groups.items()
    ]
    return Figure(title, "packets sent", y_label, curves, caption="Means over seeds, with 95% intervals.")


def _item(key: str, at: int) -> Callable[[Row], float | None]:
    return lambda row: row[key][at]


def _value(row: Row) -> float | None:
    return max((value for value in row["values"] if value is not None), default=None)


def _efficiency(row: Row) -> float | None:
    """Up to the first death, counting frames of every kind."""
    frames = row["transmissions_at_first_death"]
    return 100 * row["delivered_at_first_death"] / frames if frames else None


def _settling(row: Row) -> float | None:
    """The packets sent until a median of nine values first comes near the median of the last third."""
    values = row["values"]
    level = median(values[-len(values) // 3 :])
    near = (
        at for at in range(len(values) - 8) if abs(median(values[at : at + 9]) / level - 1) <= _SETTLED_WITHIN
    )
    return next((at + 4 for at in near), None)
