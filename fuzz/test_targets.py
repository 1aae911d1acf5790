import pytest

from .targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_reach_the_parser(name):
    target = TARGETS[name]()
    feed = target.start()
    understood = [bool(feed(seed)) for seed in target.seeds]
    assert sum(understood) >= len(understood) / 2 > 0
    assert max(map(len, target.seeds)) <= target.most_bytes
    feed(b"")
