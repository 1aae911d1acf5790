"""Routing: how a packet gets from its origin to a sink."""
