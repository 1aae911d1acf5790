"""How soon alarms arrive in a lossy vineyard, asleep and overloaded."""

import math

import pytest
from common import rows_of

import motefield
from motefield.scenario.plan import Plan

LOADS = {
    "asleep": {"traffic.packets": 2 * 96},
    "overloaded": {"traffic.interval_s": 40, "traffic.packets": 540},
}
LOSSY = {"seed": 31, "link.loss": 0.2, "aggregation.alarm_high": {"temperature_c": 12}}
WAKING_S = 900


@pytest.mark.validate
@pytest.mark.parametrize("load", LOADS)
def test_alarms_take_a_minute_and_from_beyond_the_sinks_range_a_waking_more(load, tmp_path):
    settings = LOSSY | LOADS[load]
    summary = motefield.run("vineyard", settings=settings, out=tmp_path).summary
    plan = Plan(motefield.load("vineyard", settings))
    allowed_s = {
        mote.id: 60 + WAKING_S * (math.dist(mote.position, plan.by_id[0].position) > plan.link.range_m)
        for mote in plan.members
    }
    in_time = [
        float(event["delay_s"]) <= allowed_s[int(event["node"])] for event in rows_of(tmp_path / "alarms.csv")
    ]
    assert len(in_time) >= 25 and sum(in_time) >= 0.99 * len(in_time)
    assert summary["alarms_waiting"] == 0
