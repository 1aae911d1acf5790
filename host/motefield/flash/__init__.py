"""Building a node's firmware, and installing it on boards."""
