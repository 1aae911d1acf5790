"""Aggregation: what becomes of readings between a sensor and routing."""
