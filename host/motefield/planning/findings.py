"""A plan's summary in words, for the terminal and the page."""

from collections.abc import Sequence
from typing import Any

from ..files.naming import some_of

_MOST_NAMED = 12


def findings(summary: dict[str, Any]) -> dict[str, str]:
    rows = {
        "Reliable links": f"those predicted to have {summary['margin_db']:g} dB to spare, or measured as good"
    }
    rows |= _weak(summary)
    relays, least = summary["relays"], summary["least_relays"]
    if relays:
        fewest = "the fewest" if least >= len(relays) else f"none to spare, though {least} might do"
        rows["Relays to add"] = f"{len(relays)} ({fewest} among the places tried)"
        for relay in relays[:_MOST_NAMED]:
            place = (
                f"{relay['lat']:.6f}, {relay['lon']:.6f}"
                if "lat" in relay
                else f"x {relay['x']:,.0f} m, y {relay['y']:,.0f} m"
            )
            rows[f"  {relay['name']}"] = place + (
                f", {relay['depth_m']:g} m down" if "depth_m" in relay else ""
            )
    elif not (summary["out_of_reach"] or summary["hanging"]):
        rows["Relays to add"] = "none: every mote survives the loss of any one other"
    elif not summary["forwards"]:
        rows["Relays to add"] = (
            "none would help, since this stack forwards nothing. Choose a routing.protocol"
        )
    elif not summary["has_places"]:
        rows["Relays to add"] = "unknown without the nodes' places. Give them with --nodes"
    if summary["forwards"] and summary["has_places"] and any(summary["uncured"].values()):
        left = (f"{label.lower()}: {text}" for label, text in _weak(summary["uncured"]).items())
        rows["No relay cures"] = "; ".join(left) + ". Try a higher antenna, another sink or a slower link"
    if fit := summary["fit"]:
        rows["Fitted"] = " ".join(f"--set {key}={value:g}" for key, value in fit["settings"].items())
        rows["Trust"] = _trust(fit)
    return rows


def _trust(fit: dict[str, Any]) -> str:
    text = f"9 links in 10 lie within {fit['band_90_db']:g} dB"
    if fit["held_out_share"] is not None:
        text += f" ({fit['held_out_share']:.0%} did, each left out in turn)"
    if fit["exponent_90"]:
        text += f", and the exponent within {fit['exponent_90']:g}. "
    else:
        text += ". The exponent was kept, for want of links of other lengths. "
    return (
        text + f"It rests on {fit['links']:,} links of {fit['shortest_m']:,.0f} to {fit['longest_m']:,.0f} m"
    )


def _weak(points: dict[str, Any]) -> dict[str, str]:
    hanging = [f"{_some(group['motes'])} on node {group['on']}" for group in points["hanging"]]
    far = points["out_of_reach"]
    return {
        "No reliable path": f"node{'s' * (len(far) > 1)} {_some(far)}" if far else "none",
        "On one relay": _some(hanging, "; "),
    }


def _some(items: Sequence[object], between: str = ", ") -> str:
    return some_of(items, _MOST_NAMED, between) or "none"
