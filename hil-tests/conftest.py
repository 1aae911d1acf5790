"""These tests run on the bench that `--bench` names, or else on a virtual one."""

from motefield.bench.plugin import activate


def pytest_configure(config):
    activate(config)
