"""A node's slots, and which class its config puts in each."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .layer import Settings

# From the link upwards: the order in which layers are made and started. Each `Wrapper` among them wraps
# the link in that order too. `backbone` is a second routing layer, for one that hands some packets on.
SLOTS = (
    "region",
    "security",
    "sleep",
    "battery",
    "bridge",
    "keys",
    "mac",
    "backbone",
    "routing",
    "outbox",
    "aggregation",
    "post",
    "recovery",
    "alarms",
    "locate",
    "downlink",
    "health",
    "outputs",
    "update",
    "app",
)

# These slots are always filled. Any other costs nothing when it is left out.
_DEFAULTS = {
    "mac": "motecore.mac.base:Mac",
    "routing": "motecore.routing.base:Direct",
    "aggregation": "motecore.cluster.base:Aggregation",
    "app": "motecore.app:App",
}


def chosen(config: "Settings") -> "list[tuple[str, str, str]]":
    """The slot, module and class of each layer. A slot's table names its class as `use = module:Class`."""
    layers = []
    for slot in SLOTS:
        use = config.get(slot, {}).get("use") or _DEFAULTS.get(slot)
        if use:
            module, name = use.split(":")
            layers.append((slot, module, name))
    return layers
