"""Rounds whose seed is secret or lost, and ids that must be used once."""

import copy

import pytest

from sette import v1 as pb
from sette_audit.replay import replay, state_after
from sette_book import chain
from sette_engine import books
from sette_game.state import Table
from tests.audit.trails import KEYS, OPERATOR, SERVICE, TABLE, Casino, events, player, wallet

PUBLIC = {key.key_id: key.key for key in KEYS.public_keys}
EVERYTHING = {
    "split": "equal",
    "face_down": "one",
    "raise_on_draw": True,
    "banker_calls": True,
    "exchange_four": True,
    "rake_bps": 500,
}


def append(casino, **fields):
    kept = casino.stored[TABLE]
    record = pb.Record(
        format_version=1,
        rules_version=1,
        book=TABLE,
        sequence=len(kept) + 1,
        previous_hash=chain.hash_of(kept[-1].body),
        time_ms=casino.now_ms,
        **{"actor": SERVICE, "command": {"timeout": {}}} | fields,
    )
    kept.append(chain.store(record, KEYS)[0])


def tail(casino):
    start = max(n for n, stored in enumerate(casino.stored[TABLE]) if stored.signature)
    return casino.stored[TABLE][start:]


def lose_seed(casino):
    casino.states[TABLE], casino.seeds[TABLE] = state_after(TABLE, tail(casino), PUBLIC), b""


@pytest.mark.slow
def test_honest_play_is_followed_to_the_cent_from_any_moment():
    seen = set()
    for config in (
        {"rules": EVERYTHING},
        {"rules": EVERYTHING | {"bet_after_card": True, "face_down": "all", "preset": "italian"}},
        {"rules": EVERYTHING, "house_banked": True},
        {"rules": {"preset": "casino", "exchange_four": True, "split": "equal"}},
    ):
        casino = Casino(7).open_table(**config)
        for _ in range(900):
            casino.churn(1)
            true, followed = casino.states[TABLE], state_after(TABLE, tail(casino), PUBLIC)
            assert (followed.accounts, followed.seats) == (true.accounts, true.seats)
            if true.round and true.round.pack:
                last = pb.Record.FromString(casino.stored[TABLE][-1].body)
                seen.update(event.WhichOneof("kind") for event in last.events)
    staking = {"bet_placed", "stake_raised", "hand_split", "hand_settled", "four_exchanged"}
    assert staking | {"topped_up", "seat_left", "timed_out"} <= seen


def test_the_first_round_after_a_bank_was_given_up_can_be_abandoned(check):
    casino = Casino().open_table(keep_playing=True).play(1)
    banker = casino.states[TABLE].banker
    casino.act(banker, kind=pb.ACTION_KIND_REFUSE_BANK)
    assert casino.states[TABLE].heirs
    lose_seed(casino.deal())
    casino.recover(TABLE)
    verdict = check(casino.close_table().trail())
    assert verdict.ok, verdict.failure


def test_a_table_can_lose_its_seed_at_any_moment_and_still_verify(check):
    casino = Casino(3).open_table(rules=EVERYTHING)
    for steps in range(1, 30):
        lose_seed(casino.churn(steps % 13))
        casino.recover(TABLE)
    verdict = check(casino.close_table().trail())
    assert verdict.ok, verdict.failure
    assert len(verdict.abandoned) == 29
    assert any(draw.amount and draw.unreplayed_records for draw in verdict.abandoned)
    assert verdict.trial_balance[0].wallets == verdict.trial_balance[0].deposited


def test_a_last_record_cannot_send_the_table_to_a_stranger(check):
    casino = Casino().open_table().play(3).deal()
    held = {name: n for name, n in casino.states[TABLE].accounts.balances.items() if n > 0}
    loot = {"source": TABLE, "destination": wallet("pz"), "amount": sum(held.values())}
    append(
        casino,
        events=[{"transfer_sent": loot | {"currency": "EUR", "transfer_id": "x"}}],
        entries=[
            {"source": name, "destination": "transit", "amount": amount, "currency": "EUR"}
            for name, amount in held.items()
        ],
    )
    assert check(casino.trail()).failure.found == "transfer_sent"


@pytest.mark.parametrize(
    ("event", "what"),
    [
        (lambda _: {"table_closed": {}}, "cannot happen in a live round"),
        (lambda seat: {"seat_left": {"seat": seat}}, "cannot happen in a live round"),
        (lambda seat: {"hand_settled": {"seat": seat}}, "cards that were not shown"),
        (lambda seat: {"stake_raised": {"seat": seat, "stake": 99}}, "its player asked for"),
        (lambda _: {"hand_settled": {"seat": 5}}, "not in play"),
        (lambda _: {"draw_abandoned": {}}, "its seed is not revealed"),
    ],
)
def test_a_live_round_takes_no_event_that_its_cards_could_not_cause(check, event, what):
    casino = Casino().open_table().deal()
    append(casino, events=[event(casino.states[TABLE].live.hands[0].seat)])
    assert what in check(casino.trail()).failure.what


def test_a_settled_stake_is_still_at_risk_and_goes_only_to_the_banker(check):
    casino = Casino().open_table().deal()
    table: Table = casino.states[TABLE]
    while not (table.round and any(hand.result for hand in table.round.hands)):
        casino.move()
    verdict = check(casino.trail())
    assert verdict.in_play[0].amount == 2 * sum(hand.stake for hand in table.live.hands)
    assert verdict.in_play[0].amount > verdict.trial_balance[0].in_play
    record = casino.read()[-1]
    record.entries[0].destination = "stack/5"
    assert "entries[0].destination" in check(casino.forge(record).trail()).failure.what


def test_a_recovery_pays_a_table_s_money_only_to_its_owner():
    casino = Casino().open_table().deal()
    loot = {"source": TABLE, "destination": wallet("pz"), "owner_id": "pa", "currency": "EUR"}
    order = {"began_ms": casino.now_ms, "debits": [{"transfer": loot | {"amount": 5}}]}
    append(
        casino, command={"recover": order}, events=[{"draw_committed": {"commitment": bytes(32)}}]
    )
    assert replay(TABLE, None, casino.stored[TABLE], PUBLIC).failure.found.startswith("NOT_YOURS")


def test_only_the_service_abandons_a_draw(check):
    casino = Casino().open_table().deal()
    lose_seed(casino)
    record = copy.copy(casino.recover(TABLE))
    assert events(record, "draw_abandoned")
    record.actor.CopyFrom(player("pa"))
    assert check(casino.forge(record).trail()).failure.found.startswith("WRONG_ROLE")


def test_a_buy_in_is_made_once_under_its_request_id(check, monkeypatch):
    casino, decide = Casino().open_table(), books.decide

    def under_one_id(state, record, draw):
        record.request_id = "same"
        return decide(state, record, draw)

    with monkeypatch.context() as patch:
        patch.setattr(books, "decide", under_one_id)
        casino.send("pa", amount=10, top_up=True)
        once = casino.trail()
        casino.send("pa", amount=10, top_up=True)
    assert check(once).ok
    assert "made twice" in check(casino.trail()).failure.what


@pytest.mark.parametrize(
    ("reversals", "what"),
    [
        ([("in", 50)], None),
        ([("in", 51)], "matches no deposit"),
        ([("other", 50)], "matches no deposit"),
        ([("out", 50)], "matches no deposit"),
        ([("in", 50), ("in", 50)], "used twice"),
    ],
)
def test_a_reversal_matches_one_earlier_deposit(check, reversals, what):
    casino = Casino()
    casino.deposit("pa")
    casino.submit(wallet("pa"), OPERATOR, deposit={"amount": 50, "reference": "in"})
    casino.submit(wallet("pa"), OPERATOR, withdraw={"amount": 50, "reference": "out"})
    for reference, amount in reversals:
        reversal = {"amount": amount, "reference": f"reversal:{reference}", "reason": "why"}
        casino.submit(wallet("pa"), OPERATOR, withdraw=reversal)
    verdict = check(casino.trail())
    assert what in verdict.failure.what if what else verdict.ok
