"""A run's report and a sweep's, as a reader uses them."""

import re

import pytest
from common import rows_of
from sites import LORA, hill

import motefield
from motefield.emulator.run_folder import RunFolder
from motefield.report.histories import histories
from motefield.report.quantities import quantity
from motefield.report.series import thinned
from motefield.scenario.files import builtin_scenarios
from motefield.studies import sweep

MARKUP = '</script><img src=x onerror="document.title=1"><b> &amp;'
TRACES = "(plot) => Object.fromEntries(plot.data.map((trace) => [trace.name, trace]))"


def text_of(folder):
    """The findings and tiles with which a page opens."""
    page = (folder / "report.html").read_text("utf-8")
    return " ".join(re.sub("<[^>]*>", " ", page[page.index("<main>") : page.index("</dl>")]).split())


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """A greenhouse on a slope, where one mote is off for a while, one dies, and the sink is briefly away."""
    folder = tmp_path_factory.mktemp("troubled")
    places = [
        f"{name},{45 * at},{20 * (at % 2)},{-130 - at}"
        for at, name in enumerate(("gate", "a", "b", "c", "d", "e"))
    ]
    (folder / "nodes.csv").write_text("\n".join(["name,x,y,depth_m", *places]))
    faults = [
        {"kind": "reboot", "node": 5, "at_s": 9000, "for_s": 5000},
        {"kind": "sink-offline", "at_s": 20_050, "for_s": 100},
        {"kind": "kill", "node": 4, "at_s": 30_000},
    ]
    settings = {"traffic.packets": 120, "faults": faults, "nodes": [{"id": 3, "name": MARKUP}]}
    motefield.run("greenhouse", nodes=folder / "nodes.csv", settings=settings, out=folder / "run")
    return folder / "run"


def test_a_reader_finds_the_weakest_mote_follows_others_and_sees_each_fault(troubled, visit, screen):
    page = visit((troubled / "report.html").as_uri())
    nodes = rows_of(troubled / "nodes.csv")

    findings = page.locator(".finding").all_inner_texts()
    assert "At 8.33 hours, a fault killed node 4 (d)." in " ".join(findings[:4])
    assert "a fault took all sinks offline for 100 s" in " ".join(findings[:4])
    assert "Worst error" not in page.inner_text(".tiles")
    assert page.inner_text(".picked h2") == "node 4 (d)"

    # The map is flat, labelled and to scale, and its colours span the data.
    motes = page.eval_on_selector(".map .plot", TRACES)["motes"]
    assert (motes["type"], motes["text"][:2]) == ("scatter", ["a", "b"])
    assert 95 < motes["marker"]["cmin"] == min(motes["marker"]["color"]) < motes["marker"]["cmax"]
    assert "depth" not in page.inner_text(".map").lower()
    page.locator(".map").scroll_into_view_if_needed()
    a, b = (
        point.bounding_box() for point in page.locator(".map .trace:has(text:text-is('a')) .point").all()[:2]
    )
    metres = re.fullmatch(r"(\d+) m\s+N ↑", page.inner_text(".scale"))[1]
    assert page.locator(".scale i").bounding_box()["width"] / int(metres) == pytest.approx(
        (b["x"] - a["x"]) / 45, rel=0.05
    )

    # By the map, by name and by the table.
    page.mouse.move(b["x"] + b["width"] / 2, b["y"] + b["height"] / 2, steps=3)
    page.wait_for_selector(".map .hovertext:has-text('node 2 (b)')")
    page.mouse.click(b["x"] + b["width"] / 2, b["y"] + b["height"] / 2)
    page.wait_for_selector(".picked[data-shown='2']")
    assert re.search(r"node 2 \(b\) → .*node 0 \(gate\)", page.inner_text("[data-key^=Route]"))
    page.locator("[type=search]").press_sequentially("<img")
    page.press("[type=search]", "Enter")
    page.wait_for_selector(".picked[data-shown='3']")
    assert page.inner_text(".picked h2") == f"node 3 ({MARKUP})"
    assert page.locator("img, main b:not(.scale b)").count() == 0
    page.fill("[type=search]", "")
    page.click("[data-sort='Battery days']")
    shortest = min(
        (node for node in nodes if node["battery_days"]), key=lambda node: float(node["battery_days"])
    )
    assert page.get_attribute(".list tbody tr", "data-key") == shortest["id"]
    assert f"Show node {shortest['id']}" in next(text for text in findings if "first battery" in text)
    page.click(".list tr[data-key='5'] button")
    page.wait_for_selector(".picked[data-shown='5']")
    assert "switched node 5 (e) off for 83.3 minutes" in page.inner_text(".events")
    lines = page.eval_on_selector(".charts [data-key='Temperature (°C)']", TRACES)
    gap = lines["reported"]["y"].index(None)
    assert lines["reported"]["x"][gap - 1] < 9000 / 3600 < 14_000 / 3600 < lines["reported"]["x"][gap + 1]
    assert (
        0
        < max(abs(x - y) for x, y in zip(lines["sensed"]["y"], lines["reported"]["y"], strict=True) if x)
        < 0.26
    )

    # An outage of 100 s is far shorter than the slider's step, of ten minutes.
    page.click(".marks [title*=offline]")
    assert page.eval_on_selector(".map .plot", TRACES)["down"]["text"] == ["gate"]
    assert "offline" in page.inner_text(".now")

    assert page.locator(".plot").count() == page.locator(".plot.js-plotly-plot").count()
    covered = """(plots) => plots.filter((plot) => {
        const [tools, legend] = [".modebar", ".legend"]
            .map((part) => plot.querySelector(part)?.getBoundingClientRect());
        return legend && tools.bottom > legend.top;
    }).length"""
    assert page.eval_on_selector_all(".plot", covered) == 0
    if screen.name.startswith("chromium-phone"):
        chart = page.locator(".charts .plot").first
        chart.scroll_into_view_if_needed()
        page.wait_for_timeout(1000)
        box, before = chart.bounding_box(), page.evaluate("scrollY")
        session = screen.new_cdp_session(page)
        for kind, moved in (
            ("touchStart", 0),
            *(("touchMove", 15 * n) for n in range(1, 9)),
            ("touchEnd", None),
        ):
            points = [] if moved is None else [{"x": 200 + moved / 3, "y": box["y"] + 180 - moved}]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_function(f"scrollY > {before + 50}")
        assert chart.evaluate("(plot) => plot.layout.xaxis.autorange")


def test_a_sweep_opens_with_what_is_better_and_shows_each_seed(tmp_path, visit):
    long_name = "a protocol with a very long name indeed"
    settings = {"field.nodes": 6, "traffic.packets": 4, "link.loss": 0.3}
    result = sweep(
        "harbour",
        {"routing.protocol": ["none", "eerfq-plus"], "name": [long_name]},
        3,
        tmp_path,
        settings=settings,
        workers=1,
    )
    page = visit(result.report.as_uri())
    assert re.search(
        r"eerfq-plus is better than none.* delivery \(100% against", page.inner_text(".findings")
    )
    assert "seeds" in page.inner_text(".finding:last-child")
    assert not [title for title in page.locator("h3").all_inner_texts() if "_" in title or "Dead" in title]
    bars, dots = page.eval_on_selector("[data-key='plot Delivery (%)'] .plot", "(plot) => plot.data")
    assert sorted(dots["y"]) == pytest.approx(
        sorted(100 * row["delivered"] / row["due"] for row in result.results.rows)
    )
    errors = zip(bars["y"], bars["error_y"]["arrayminus"], bars["error_y"]["array"], strict=True)
    assert all(mean - below >= 0 and mean + above <= 100 for mean, below, above in errors)


@pytest.mark.parametrize(
    ("scenario", "settings", "said"),
    [
        ("factory", {"run.duration_s": 60}, "times what the cells hold"),
        ("highway", {"run.duration_s": 3, "field.nodes": 30}, "of each other's broadcasts"),
        ("ns3-lrwpan", {"field.nodes": 10}, "has no sink"),
    ],
)
def test_a_network_that_works_as_designed_does_not_seem_to_fail(tmp_path, scenario, settings, said):
    motefield.run(scenario, settings=settings, out=tmp_path / "run")
    opening = text_of(tmp_path / "run").replace("&#39;", "'")
    assert said in opening
    assert "Delivered" not in opening and "Unreachable" not in opening


@pytest.mark.validate
@pytest.mark.long
@pytest.mark.parametrize("scenario", builtin_scenarios())
def test_every_built_in_scenario_has_a_page_that_fits(scenario, built_in, visit):
    page = visit((built_in(scenario) / "report.html").as_uri())
    page.wait_for_selector(".picked[data-shown]")
    assert page.locator(".finding").count()
    assert page.locator(".plot").count() == page.locator(".plot.js-plotly-plot").count()
    assert not re.search(r"\b(undefined|NaN|None)\b(?!:)", page.inner_text("main"))


@pytest.fixture(scope="session")
def built_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built-in")

    def run(name):
        if not (folder / name).exists():
            motefield.run(name, settings={"traffic.packets": 20}, out=folder / name)
        return folder / name

    return run


@pytest.mark.validate
def test_a_field_under_water_is_in_3_d_and_can_be_seen_from_above(tmp_path, visit):
    motefield.run("harbour", settings={"field.nodes": 8, "traffic.packets": 6}, out=tmp_path / "run")
    page = visit((tmp_path / "run" / "report.html").as_uri())
    assert "Delphis" in page.inner_text("tr:has-text('Link, sending')")
    if not page.evaluate("!!document.createElement('canvas').getContext('webgl')"):
        assert page.is_hidden("[name=deep]")
        return
    for is_deep, kind in ((True, "scatter3d"), (False, "scatter")):
        page.set_checked("[name=deep]", is_deep)
        end = page.eval_on_selector(".map .plot", TRACES)
        assert (end["motes"]["type"], page.is_visible(".scale")) == (kind, not is_deep)
    page.locator("input[type=range]").fill("0")
    assert "routes" in end and "routes" not in page.eval_on_selector(".map .plot", TRACES)


@pytest.mark.validate
def test_a_crowded_map_keeps_the_worst_motes_and_a_zoom_brings_back_the_rest(tmp_path, visit):
    motefield.run("ns3-lrwpan", settings={"field.nodes": 2500, "traffic.packets": 1}, out=tmp_path / "run")
    nodes = rows_of(tmp_path / "run" / "nodes.csv")
    page = visit((tmp_path / "run" / "report.html").as_uri())
    page.select_option("[name=colour]", "Mean current (mA)")
    motes = page.eval_on_selector(".map .plot", TRACES)["motes"]
    assert len(motes["x"]) < 1600
    assert max(motes["marker"]["color"]) == max(float(node["mean_ma"]) for node in nodes)
    page.eval_on_selector(
        ".map .plot", "(plot) => Plotly.relayout(plot, {'xaxis.range': [0, 500], 'yaxis.range': [0, 500]})"
    )
    near = {at for at, node in enumerate(nodes) if max(float(node["x"]), float(node["y"])) < 499}
    assert set(page.eval_on_selector(".map .plot", TRACES)["motes"]["customdata"]) >= near != set()
    assert not re.search("next hop|Reached a sink|Hops are", page.inner_text(".motes"))


def test_a_long_runs_charts_hold_each_motes_own_readings(tmp_path):
    motefield.run("harbour", settings={"field.nodes": 3, "traffic.packets": 1100}, out=tmp_path)
    rows = rows_of(tmp_path / "readings.csv")
    for node in (1, 2):
        own = [row for row in rows if row["node"] == str(node) and row["quantity"] == rows[0]["quantity"]]
        drawn = histories(RunFolder(tmp_path))[node][0].lines[""].y
        assert [value for value in drawn if value is not None] == [float(row["value"]) for row in own]


def test_thinning_keeps_spikes_and_gaps_and_a_new_interval_is_no_gap():
    times = [*range(0, 50_000), *range(60_000, 100_000)]
    line = thinned(times, [-3 if time == 777 else 9 if time == 70_001 else 5 for time in times], 200)
    assert len(line.x) < 210
    assert {(777, -3), (70_001, 9)} <= set(zip(*line, strict=True))
    gap = line.y.index(None)
    assert (line.x[gap - 1], line.x[gap + 1], line.y.count(None)) == (49_999, 60_000, 1)
    slower = [*range(0, 100, 10), *range(100, 1000, 60)]
    assert None not in thinned(slower, slower).y
    assert thinned([3, 1, 2, 2, 4, 5, 6], [3, 1, 9, 2, None, 5, 6]).y == [1, 2, 3, None, 5, 6]


def test_quantities_have_names_and_units():
    keys = ("temperature_c", "soil_moisture_pct", "oxygen_mg_l", "ph", "co2_ppm", "c", "counts")
    assert [str(quantity(key)) for key in keys] == [
        "Temperature (°C)",
        "Soil moisture (%)",
        "Oxygen (mg/L)",
        "pH",
        "CO₂ (ppm)",
        "C",
        "Counts",
    ]


@pytest.mark.validate
def test_a_field_on_land_is_drawn_over_its_terrain(tmp_path, file, visit):
    nodes = file("x,y", "1500,2000", "1800,1700", "2000,2000", "2300,2200")
    settings = LORA | {"field.terrain": hill(tmp_path / "hill.tif"), "traffic.packets": 2}
    motefield.run("vineyard", nodes=nodes, settings=settings, out=tmp_path / "run")
    page = visit((tmp_path / "run" / "report.html").as_uri())
    ground = page.eval_on_selector(".map .plot", TRACES)["ground"]
    top, x, y = max(
        (z, x, y)
        for y, row in zip(ground["y"], ground["z"], strict=True)
        for x, z in zip(ground["x"], row, strict=True)
    )
    assert (top, x, y) == (
        pytest.approx(270, abs=1),
        pytest.approx(2000, abs=25),
        pytest.approx(2000, abs=25),
    )
    assert page.locator(".map .contourlabels text").count()
