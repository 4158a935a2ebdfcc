"""The present server takes over the release's data folder, and the release's client plays on."""

import pytest

from tests.upgrade.versions import PRESENT, RELEASE

KEY = ("--key", "sette-data/keys/operator.pub")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_rounds_left_by_the_release_are_played_on_and_proved(tmp_path, ending):
    with RELEASE.program("takeover", tmp_path) as step:
        with RELEASE.serving(tmp_path, "--archive-after", "0.05") as old:
            at = ("--address", old.address)
            step("connect", old.address)
            step("play_history")
            old.stop()
        RELEASE.sette(tmp_path, "keys", "add")
        RELEASE.sette(tmp_path, "keys", "activate")
        with RELEASE.serving(tmp_path, "--archive-after", "3600", listen=old.address) as old:
            step("leave_hands")
            checkpoint = RELEASE.sette(tmp_path, "checkpoint", "old.txt", *KEY, *at)
            assert checkpoint["size"] > 0
            step("remember")
            assert step("unarchived_books") > 0
            getattr(old, ending)()

        with PRESENT.serving(tmp_path, "--archive-after", "0.05", listen=old.address) as new:
            step("find_all_as_it_was")
            step("repeat_requests")
            step("meet_the_controls")
            step("play_on")
            rounds = step("read_on_in_the_feed")
            money = step("check_accounts")
            later = RELEASE.sette(tmp_path, "checkpoint", "--old", "old.txt", *KEY, *at)
            assert later["extends"] == [checkpoint["size"]]
            PRESENT.sette(tmp_path, "export", "trail.sette", *at)
            new.stop()

    whole = ("trail.sette", "--whole", "--checkpoint", "old.txt")
    verdict = PRESENT.sette(tmp_path, "verify", *whole, *KEY)
    assert (verdict["rounds"], verdict["checkpoint_size"]) == (rounds, checkpoint["size"])
    [balance] = verdict["trial_balance"]
    assert balance["wallets"] == balance["deposited"] - balance["withdrawn"] == money
    # One from before the rotation of keys, and one from after it.
    for receipt in ("receipt-italian.sette", "receipt-spanish.sette"):
        assert PRESENT.sette(tmp_path, "verify", receipt, *KEY)["rounds"] == 1
