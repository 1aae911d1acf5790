"""The frames of `eerfq-plus`. Each states what its sender charges for carrying a packet to a sink."""

from ..frame import Frame
from ..frame.kinds import EERFQ_PLUS

# A reminder, which is a short retry, has only the packet's key.
DATA = Frame(EERFQ_PLUS, "eerfq-plus data", "cost:16 hops:8 energy:8 next_hop:16", "packet")
# A sink that its duty cycle held back adds the keys that it still owes an ack.
# One of several copies ends in a zero: see `repeats`.
ACK = Frame(EERFQ_PLUS + 1, "eerfq-plus ack", "cost:16 hops:8", "key")
# These two may end in a byte: see `drift`.
HELLO = Frame(EERFQ_PLUS + 2, "eerfq-plus hello", "cost:16")
ASK = Frame(EERFQ_PLUS + 3, "eerfq-plus ask", "cost:16")

DEAR = 3  # acks' airtime, from which a data frame is worth sparing. Where preambles are long, none is
