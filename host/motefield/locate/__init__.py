"""Localisation on the host: users' surveys, the baselines, and the fixes that tags report."""
