"""The test bench: its file, and the pytest plugin that runs tests on real or virtual boards."""
