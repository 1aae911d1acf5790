"""Which class fills each slot of a node. `flash` reads this table too, to send only what is used."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .layer import Settings

# Slots from the link upwards. Each maps a name to `module:Class` inside this package.
# A slot with a "none" is always filled; any other costs nothing when left out.
SLOTS = (
    ("region", {"duty": "region:DutyCycle"}),
    ("security", {"ccm": "security.link:LinkSecurity"}),
    (
        "mac",
        {
            "none": "mac.base:Mac",
            "aloha": "mac.aloha:Aloha",
            "csma": "mac.csma:Csma",
            "dpmca": "mac.dpmca:Dpmca",
            "dqn": "mac.dpmca:Dpmca",
            "rank": "mac.ranked:Ranked",
            "slotted-aloha": "mac.ranked:SlottedAloha",
            "sps": "mac.sps:Sps",
            "lookahead-sps": "mac.sps:Lookahead",
            "feedback-sps": "mac.qsps:Feedback",
            "qsps": "mac.qsps:Qsps",
        },
    ),
    (
        "routing",
        {
            "none": "routing.base:Direct",
            "dbr": "routing.dbr:Dbr",
            "eedbr": "routing.eedbr:Eedbr",
            "qelar": "routing.qelar:Qelar",
            "eerfq": "routing.eerfq:Eerfq",
            "eerfq-plus": "routing.plus:EerfqPlus",
        },
    ),
    ("outbox", {"flash": "outbox:Outbox"}),
    (
        "aggregation",
        {
            "none": "cluster.base:Aggregation",
            "batch": "cluster.batch:Batching",
            "elmda-plus": "cluster.plus:ElmdaPlus",
            "elmda": "cluster.elmda:Elmda",
            "bpnnda": "cluster.elmda:Elmda",
            "leach": "cluster.rounds:Rounds",
            "sep": "cluster.rounds:Rounds",
            "m-sep": "cluster.rounds:Rounds",
            "p-sep": "cluster.rounds:Rounds",
            "deec": "cluster.rounds:Rounds",
        },
    ),
    (
        "locate",
        {
            "anchor": "locate.anchor:Anchor",
            "posterior": "locate.tag:Tag",
            "nagt": "locate.nagt_tag:NagtTag",
            "pings": "locate.pinger:Pinger",
        },
    ),
    ("downlink", {"orders": "downlink:Downlink"}),
    ("health", {"report": "health:Health"}),
    ("app", {"none": "app:App"}),
)


def chosen(config: "Settings") -> "list[tuple[str, str, str]]":
    """The slot, module and class of each layer in a node's config.

    A slot's `use` is a name from the table, or any `module:Class`. It is None where a layer above
    takes that slot's place.
    """
    layers = []
    for slot, names in SLOTS:
        use = config.get(slot, {}).get("use", "none")
        if use is None or (use == "none" and use not in names):
            continue
        if ":" not in use:
            use = "motecore." + names[use]
        module, name = use.split(":")
        layers.append((slot, module, name))
    return layers
