import motefield


def test_a_tolerance_alone_turns_on_the_default_scheme():
    # Awake, or batches would bring sleep too.
    small = {"field.nodes": 4, "traffic.packets": 24, "power.sleep": False}
    plain = motefield.run("harbour", settings=small).summary
    tolerant = motefield.run(
        "harbour", settings=small | {"aggregation.tolerance.temperature_c": 0.25}
    ).summary
    assert tolerant["delivered"] == plain["delivered"] == 72
    assert tolerant["transmissions"] < plain["transmissions"] / 3
