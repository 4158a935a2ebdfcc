import pytest

from sette import v1 as pb
from sette_audit import export, verify
from sette_audit.frames import Kind
from sette_audit.replay import replay
from sette_audit.verdict import InPlay, TrialBalance
from tests.audit.trails import (
    BUY_IN,
    DEPOSIT,
    KEY,
    KEYS,
    OPERATOR,
    TABLE,
    Casino,
    split,
    wallet,
)


def test_a_finished_game_is_proved_and_its_money_accounted_for(check):
    casino = Casino().open_table(rules=pb.Rules(rake_bps=500)).play(20).close_table()
    casino.submit(wallet("pa"), OPERATOR, withdraw=pb.Payment(amount=700, reference="out"))
    verdict = check(casino.trail())
    assert verdict.failure is None
    assert (verdict.ok, verdict.signer_checked) == (True, True)
    assert verdict.signer == KEYS.public_keys[0].key_id
    assert (verdict.rounds, verdict.void_rounds, verdict.books) == (20, 0, 5)
    assert verdict.records == sum(map(len, casino.stored.values()))
    assert verdict.trial_balance == [TrialBalance("EUR", 3 * DEPOSIT, 700, 3 * DEPOSIT - 700)]
    assert verdict.in_play == verdict.in_transit == []


def test_a_trail_of_no_books_is_proved(check):
    verdict = check(Casino().trail())
    assert (verdict.ok, verdict.books, verdict.trial_balance) == (True, 0, [])


@pytest.mark.parametrize("house_banked", [False, True])
@pytest.mark.parametrize("preset", ["basic", "italian", "spanish", "brazilian", "casino"])
def test_any_legal_play_is_proved_wherever_it_is_cut(check, monkeypatch, preset, house_banked):
    rules = pb.Rules(preset=preset, rake_bps=250, bank_sale=not house_banked)
    casino = Casino(f"{preset}{house_banked}").open_table(rules=rules, house_banked=house_banked)
    for segment_bytes in (1, 150, 2_000, 2**18) * 2:
        monkeypatch.setattr(export, "SEGMENT_BYTES", segment_bytes)
        verdict = check(casino.churn(61).trail())
        assert verdict.failure is None
        assert (verdict.rounds, verdict.void_rounds) == (casino.rounds, casino.void_rounds)
        [balance] = verdict.trial_balance
        assert balance.held == balance.deposited == DEPOSIT * (3 + house_banked)
    assert casino.rounds > 5


def test_currencies_are_balanced_apart(check):
    casino = Casino().open_table().open_table("table/u", ["pa"], "USD")
    assert check(casino.trail()).trial_balance == [
        TrialBalance("EUR", 3 * DEPOSIT, wallets=3 * (DEPOSIT - BUY_IN), stacks=3 * BUY_IN),
        TrialBalance("USD", DEPOSIT, wallets=DEPOSIT - BUY_IN, stacks=BUY_IN),
    ]


def test_a_round_nobody_bet_on_counts_as_void(check):
    casino = Casino().open_table()
    while not casino.void_rounds:
        casino.move(kinds={pb.ACTION_KIND_START, pb.ACTION_KIND_PASS})
    verdict = check(casino.trail())
    assert (verdict.ok, verdict.rounds, verdict.void_rounds) == (True, 0, 1)


def test_a_round_whose_seed_is_secret_is_listed_as_in_play(check):
    casino = Casino().open_table().play(1).deal()
    casino.resolve(casino.receive(casino.send("pa", amount=100, top_up=True)))
    table = casino.states[TABLE]
    at_stake = sum(hand.stake for hand in table.round.hands) + table.accounts["cover"]
    verdict = check(casino.trail())
    assert (verdict.ok, verdict.rounds) == (True, 1)
    assert verdict.in_play == [InPlay(TABLE, table.draw, at_stake, "EUR", 2)]
    assert verdict.trial_balance[0].in_play == at_stake


def test_unresolved_transfers_are_listed_and_counted_once(check):
    casino = Casino().open_table()
    casino.send("pa", amount=1, top_up=True)
    casino.receive(casino.send("pb", amount=20, top_up=True))
    casino.receive(casino.send("pc", amount=300))
    verdict = check(casino.trail())
    listed = [(transfer.amount, transfer.state) for transfer in verdict.in_transit]
    assert listed == [(1, "sent"), (20, "accepted"), (300, "refused")]
    [balance] = verdict.trial_balance
    assert (balance.in_transit, balance.held) == (301, 3 * DEPOSIT)


@pytest.mark.usefixtures("short_segments")
def test_several_processes_find_what_one_finds(check, monkeypatch):
    monkeypatch.setattr(verify, "JOB_BYTES", 1)
    casino = Casino().open_table().play(12).deal()
    trail = casino.trail()
    assert {frame.kind for frame in split(trail)} == set(Kind) - {Kind.LEAVES}
    assert check(trail, jobs=2) == check(trail, jobs=1)
    assert check(trail).ok
    for sequence in (60, 30):
        forged = casino.read()[sequence - 1]
        forged.time_ms = 1
        casino = casino.forge(forged)
    assert check(casino.trail()[:-500], jobs=2).failure.record == 30


def test_progress_adds_up_to_the_file(check):
    trail, steps = Casino().open_table().play(2).trail(), []
    check(trail, progress=steps.append)
    assert len(steps) > 1
    assert sum(steps) == len(trail)


def test_one_round_replays_alone_from_the_record_before_it():
    casino = Casino().open_table().play(2)
    before = len(casino.stored[TABLE])
    opening, *records = casino.play(1).stored[TABLE][before - 1 :]
    run = replay(TABLE, opening, iter(records), {KEYS.public_keys[0].key_id: KEY})
    assert (run.failure, run.rounds, run.records) == (None, 1, len(records))
    assert run.balances == casino.states[TABLE].accounts.balances
