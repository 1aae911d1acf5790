"""An update that loses power, and boards that are erased or swapped."""

import pytest
from common import LONG, booted_slot

from motefield.flash.install import Target, install
from motefield.virtual import read_files


@pytest.fixture
def run(lockstep):
    """run(image): the mote's status and log after it has sent a reading, and the nonces that it used."""

    def start(image):
        with lockstep(image) as (_, world, console):
            frames = []
            world.listeners.append(lambda _, sent: len(sent.payload) > 10 and frames.append(sent.payload))
            console.sample(report=True)
            world.run(8, until=lambda: bool(frames))
            assert frames
            return console.status(), list(console.log()), {frame[1:10] for frame in frames}

    return start


@pytest.mark.validate
@pytest.mark.parametrize(
    "every",
    [False, pytest.param(True, marks=LONG)],
    ids=["some", "every"],
)
def test_a_cut_update_leaves_wholly_old_or_wholly_new(project, flash_image, cut_updates, run, every):
    old = project.firmware()
    project.app("LIMIT = 1\n")
    new = project.firmware(1, {"mac.protocol": "none"})
    image = flash_image(old, {"notes.txt": b"mine"})
    before, logged, used = run(image)
    update_until = cut_updates(image, new)
    total = update_until(None)
    outcomes = []
    some = [*range(1, total - 6, total // 4), *range(total - 6, total + 1)]
    for cut in [*(range(1, total + 1) if every else some), None]:
        update_until(cut)
        status, log, nonces = run(image)
        firmware = {old.hash: old, new.hash: new}[status["firmware"]]
        files = read_files(image)
        assert booted_slot(files) == firmware.files
        assert (status["node"], status["chip_id"], files["notes.txt"]) == (1, before["chip_id"], b"mine")
        assert status["boot"] != before["boot"] and log[: len(logged)] == logged and not nonces & used
        outcomes.append(firmware is new)
    assert outcomes == sorted(outcomes) and not outcomes[0] and outcomes[-1]
    print(f"{len(outcomes) - 1} cuts, of which {outcomes.count(False)} booted the old firmware")


@pytest.mark.validate
def test_an_erased_or_swapped_board_repeats_no_nonce(project, flash_image, boards, run):
    firmware, seen = project.firmware(), []
    for before in (None, None, project.firmware(2)):  # a blank board, the same erased, then node 2's
        image = flash_image(before)
        with boards() as (board,):
            install([Target(board.port, firmware)], lambda question: True)
        status, _, nonces = run(image)
        assert status["node"] == 1
        seen.append({nonce[:6] for nonce in nonces})  # sender and epoch
    assert len(set.union(*seen)) == 3
