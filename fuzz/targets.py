"""Every target, by name."""

from . import air, board, host, probes, upkeep

TARGETS = {
    "frames": air.frames,
    "bridge": air.bridge,
    "batches": air.batches,
    "tickets": upkeep.tickets,
    "packages": upkeep.packages,
    "owner": upkeep.owner,
    "mqtt-orders": upkeep.mqtt_orders,
    "console-mote": board.console_mote,
    "console-host": host.console_host,
    "nm3": board.nm3,
    "micromodem": board.micromodem,
    "xbee": board.xbee,
    "probes": probes.probes,
    "journal": board.journal,
    "policy": host.policy,
    "recording": host.recording,
    "nodes": host.nodes,
    "series": host.series,
    "links": host.links,
    "waypoints": host.waypoints,
    "sound-speeds": host.sound_speeds,
    "terrain": host.terrain,
}
