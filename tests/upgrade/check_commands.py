"""The released `sette` works against the present server, and the present one prints its JSON."""

import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

from tests.upgrade.versions import PRESENT, RELEASE, RELEASE_VENV

KEY = "--key sette-data/keys/operator.pub"
CASES = shlex.quote(str(RELEASE_VENV.parent / "source/tests/cases/table.toml"))

# These start servers of their own or take signals, so each needs a process to itself.
APART = f"""
    bench --tables 1 --workers 1 --seconds 0.5 --warm-up 0.1
    demo --tables 1 --rounds 1
    monitor --once {KEY}
"""
# These ask no server. They are run on the folder as the release left it.
ALONE = f"""
    keys --keys spare
    keys add --keys spare
    keys activate --keys spare
    odds
    recover
    rng --draws 2000 --seed s
    scenario {CASES}
    shuffle --table t --draw 1 --seed {"5e" * 32} --cut 0:aa
    simulate --rounds 200 --seed 1 --processes 1
    token player payer
    verify receipt-italian.sette {KEY}
"""
# Those that read come first, while the two copies of the folder are still alike.
SERVED = f"""
    checkpoint {KEY}
    export trail.sette
    feed
    receipt basic {{finished}}
    report balance {KEY}
    report statement --player payer {KEY}
    report daily {KEY}
    report sales {KEY}
    report voids {KEY}
    report return {KEY}
    report events {KEY}
    report flow {KEY}
    rounds
    show basic {{finished}}
    status
    table list --closed
    table show paused
    wallet balance payer EUR
    wallet find payer EUR --reference in
    wallet statement payer EUR
    table void paused {{live}} --reason check
    table resume paused --reason check
    table create new --currency EUR --min-bet 10 --house-banked
    table fund new 1000
    table pause new --reason check
    table close new
    wallet deposit payer 500 EUR --reference more
    wallet reverse payer EUR --reference more --reason check
    wallet withdraw payer 5 EUR --reference less
    wallet adjust payer EUR --credit 5 --reference mend --reason check
    wallet unfreeze --all --reason check
    player limits payer --currency EUR --deposit day=5000 --reason check
    player suspend payer --reason check
    player reinstate payer --reason check
    player exclude payer --reason check
    service pause --reason check
    service resume --reason check
    service release table/basic --reason check
"""
# No book is quarantined, so this shows the JSON of a refusal.
EXIT_CODES = {"service release table/basic --reason check": 2}


def test_every_command_that_prints_json_is_tried(released):
    tried = [f"sette {line} " for line in ["serve", *lines(APART + ALONE + SERVED)]]
    for command, parameters in released("commands").items():
        assert "--json" not in parameters or any(t.startswith(f"{command} ") for t in tried)


def test_both_versions_print_the_same_keys_and_types(tmp_path):
    played = tmp_path / "played"
    played.mkdir()
    with (
        RELEASE.program("takeover", played) as step,
        RELEASE.serving(played, "--archive-after", "0.05") as worker,
    ):
        step("connect", worker.address)
        step("play_history")
        rounds = step("round_numbers")
        worker.stop()

    def run_all(version, name):
        folder = shutil.copytree(played, tmp_path / name)
        printed = {line: version.sette(folder, *shlex.split(line)) for line in lines(APART)}
        with version.program("command_line", folder) as step:
            printed |= {line: step("run", shlex.split(line), 0) for line in lines(ALONE)}
            with PRESENT.serving(folder) as worker:
                for line in lines(SERVED):
                    args = [*shlex.split(line.format(**rounds)), "--address", worker.address]
                    printed[line] = step("run", args, EXIT_CODES.get(line, 0))
        return {(line, *each) for line, value in printed.items() for each in shape(value)}

    with ThreadPoolExecutor() as pool:
        old, new = pool.map(run_all, (RELEASE, PRESENT), ("old", "new"))
    assert ("wallet balance payer EUR", "[].wallet.balance", "str") in old
    assert sorted(old - new) == []


def lines(script):
    return [line.strip() for line in script.splitlines() if line.strip()]


def shape(value, path=""):
    """The path and type of every value. The items of a list share a path."""
    yield path, type(value).__name__
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from shape(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from shape(inner, f"{path}[]")
