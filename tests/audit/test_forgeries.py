"""Trails that the operator has re-chained and re-signed with the real key."""

import pytest

import sette_rng
from sette import v1 as pb
from sette_audit.verdict import Failure
from sette_engine import versions
from tests.audit.trails import OPERATOR, SERVICE, TABLE, Casino, events, wallet


@pytest.fixture(scope="module")
def played():
    return Casino().open_table().play(6)


@pytest.fixture
def caught(check):
    """Forges a record, and gives the failure, which must name that record."""

    def run(casino, record):
        verdict = check(casino.forge(record).trail())
        assert not verdict.ok
        assert (verdict.failure.book, verdict.failure.record) == (record.book, record.sequence)
        return verdict.failure

    return run


def ends_round(record):
    return events(record, "round_ended")


def test_signing_the_same_records_again_forges_nothing(check, played):
    assert check(played.forge(played.find(ends_round)).trail()).ok


def test_a_changed_card_is_caught(caught, played):
    record = played.find(lambda r: [c for c in events(r, "card_dealt")[:1] if c.card != "??"])
    dealt = record.events[0].card_dealt
    true, dealt.card = dealt.card, "Kc" if dealt.card != "Kc" else "Ad"
    assert caught(played, record) == Failure(
        "events[0].card_dealt.card differs from the replay",
        expected=true,
        found=dealt.card,
        book=TABLE,
        round=record.command.act.round,
        record=record.sequence,
    )


def test_a_changed_payout_is_caught(caught, played):
    record = played.find(lambda r: any(e.kind == pb.ENTRY_KIND_WINNINGS for e in r.entries))
    index, entry = next(e for e in enumerate(record.entries) if e[1].kind == pb.ENTRY_KIND_WINNINGS)
    entry.amount -= 1
    failure = caught(played, record)
    assert failure.what == f"entries[{index}].amount differs from the replay"
    assert (failure.expected, failure.found) == (str(entry.amount + 1), str(entry.amount))


def test_a_false_seed_is_blamed_on_the_record_that_reveals_it(caught, played):
    record = played.find(ends_round)
    [revealed] = events(record, "seed_revealed")
    commitment = sette_rng.commit("t", revealed.draw, revealed.seed)
    revealed.seed = bytes(32)
    failure = caught(played, record)
    assert failure.what == "the seed does not match its commitment"
    assert (failure.round, failure.expected) == (revealed.draw, commitment.hex())
    assert failure.found == sette_rng.commit("t", revealed.draw, bytes(32)).hex()


def test_a_move_out_of_turn_is_caught(caught, played):
    record = played.find(lambda r: r.command.act.kind == pb.ACTION_KIND_STAND)
    record.actor.id = "pa" if record.actor.id != "pa" else "pb"
    failure = caught(played, record)
    assert failure.what == "the rules refuse this command"
    assert failure.found.startswith("NOT_YOUR_TURN")


def setting(path, value):
    *parents, field = path.split(".")

    def change(message):
        for name in parents:
            message = message[int(name)] if name.isdigit() else getattr(message, name)
        setattr(message, field, value)

    return change


def without(kind):
    return lambda r: r.events.remove(next(e for e in r.events if e.HasField(kind)))


def without_reveal_or_state(record):
    without("seed_revealed")(record)
    record.ClearField("carried")


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (setting("time_ms", 5), "time goes back"),
        (setting("format_version", 2), "the format version is unknown"),
        (setting("rules_version", versions.newest() + 1), "the rules version is unknown"),
        (setting("actor.role", pb.ROLE_OPERATOR), "the rules refuse"),
        (setting("carried.balances.1.amount", 1), "carried.balances[1].amount differs"),
        (setting("carried.table.config.max_bet", 101), "carried.table.config.max_bet differs"),
        (setting("carried.table.commitment", bytes(32)), "carried.table.commitment differs"),
        (setting("entries.0.kind", pb.ENTRY_KIND_RAKE), "entries[0].kind differs"),
        (setting("nonce", b"x"), "nonce differs"),
        (lambda r: r.entries.add(source="stack/0", amount=1), "entries["),
        (lambda r: r.ClearField("command"), "the rules refuse"),
        (lambda r: r.ClearField("carried"), "carries no state"),
        (lambda r: events(r, "seed_revealed")[0].ClearField("seed"), "the wrong length"),
        (lambda r: events(r, "seed_revealed")[0].cuts.add(value=b"x"), "cuts[0] differs"),
        (
            lambda r: r.events[0].MergeFromString(b"\xf8\x07\x01"),
            "a field that this release does not know",
        ),
        (without("round_ended"), "events["),
        (without("draw_committed"), "a draw begins with no commitment"),
        (without("seed_revealed"), "a draw ends, but its seed is not revealed"),
        (without_reveal_or_state, "a draw ends, but its seed is not revealed"),
    ],
)
def test_the_end_of_a_round_cannot_be_altered(caught, played, change, what):
    record = played.find(ends_round)
    change(record)
    assert what in caught(played, record).what


def test_lots_cannot_be_fixed_or_drawn_in_secret(caught, played):
    record = played.find(lambda r: events(r, "lots_drawn"))
    [lots] = events(record, "lots_drawn")
    lots.seat = (lots.seat + 1) % 3
    assert "lots_drawn.seat differs" in caught(played, record).what
    without("seed_revealed")(record)
    assert caught(played, record).what == "lots are drawn, but their seed is not revealed"


def test_a_command_that_makes_the_rules_throw_is_a_failure(caught, played):
    record = played.read(wallet("pa"))[-1]
    record.command.receive.amount = -1
    failure = caught(played, record)
    assert failure.what == "the rules cannot decide this command"
    assert failure.found.startswith("Overdrawn")


def test_a_reference_serves_one_payment_of_a_wallet(check):
    casino = Casino()
    casino.deposit("pa", "wire 7")
    casino.deposit("pb", "wire 7")
    assert check(casino.trail()).ok
    casino.submit(wallet("pa"), OPERATOR, withdraw=pb.Payment(amount=1, reference="wire 7"))
    failure = check(casino.trail()).failure
    assert (failure.what, failure.book, failure.record) == (
        "a reference is used twice",
        wallet("pa"),
        2,
    )


def altered(transfer, **fields):
    changed = pb.Transfer.FromString(transfer.SerializeToString())
    changed.MergeFrom(pb.Transfer(**fields))
    return changed


def send_again(casino, sent):
    casino.send("pa", nonce=b"same")
    casino.send("pb", nonce=b"same")


def refund_accepted(casino, sent):
    casino.receive(sent)
    casino.resolve(pb.TransferOutcome(transfer=sent, refusal=pb.REASON_TABLE_FULL))


def clear_refused(casino, sent):
    refused = casino.receive(casino.send("pb"))
    casino.resolve(pb.TransferOutcome(transfer=refused.transfer))


def credit_other_currency(casino, sent):
    casino.submit(wallet("pa", "USD"), SERVICE, receive=altered(sent, destination="wallet/pa/USD"))


@pytest.mark.parametrize(
    ("forge", "what"),
    [
        (lambda c, t: c.receive(altered(t, transfer_id="new")), "received but never sent"),
        (lambda c, t: c.receive(altered(t, amount=11)), "amount differs from the transfer"),
        (lambda c, t: c.receive(altered(t, owner_id="pb")), "owner_id differs from the transfer"),
        (lambda c, t: (c.receive(t), c.receive(t)), "a transfer is received twice"),
        (lambda c, t: c.receive(t, wallet("pb")), "received by the wrong book"),
        (lambda c, t: c.resolve(pb.TransferOutcome(transfer=t)), "resolved but never received"),
        (send_again, "a transfer is sent twice"),
        (refund_accepted, "refusal differs from the receiving book's answer"),
        (clear_refused, "refusal differs from the receiving book's answer"),
        (credit_other_currency, "accepted in another currency"),
    ],
)
def test_books_that_each_replay_must_also_agree_on_transfers(check, forge, what):
    casino = Casino().open_table()
    forge(casino, casino.send("pa", amount=10, top_up=True))
    failure = check(casino.trail()).failure
    assert what in failure.what
    assert failure.record == len(casino.stored[failure.book])


def entry(source, destination, amount=1, currency="EUR"):
    fields = {"source": source, "destination": destination, "amount": amount, "currency": currency}
    return lambda record: record.entries.add(**fields)


def event(**kind):
    return lambda record: record.events.add(**kind)


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (entry("stack/0", "stack/1", 10**9), "entries[2] differs from the replay"),
        (entry("stack/0", "stack/1", -1), "entries[2] differs from the replay"),
        (entry("stack/0", "stack/1", currency="USD"), "entries[2] differs from the replay"),
        (entry("clearing", "stack/1"), "entries[2] differs from the replay"),
        (entry("cashier", "stack/1"), "entries[2] differs from the replay"),
        (entry("stack/1", "transit"), "entries[2] differs from the replay"),
        (event(transfer_sent={"source": TABLE, "currency": "EUR", "amount": 5}), "cannot happen"),
        (event(transfer_sent={"source": "table/u", "amount": 5}), "cannot happen"),
        (event(transfer_resolved={"transfer": {"amount": 5}}), "cannot happen"),
        (setting("events.0.bet_placed.stake", 1), "bet_placed.stake differs from the replay"),
    ],
)
def test_a_round_with_a_secret_seed_can_neither_make_nor_lose_money(caught, change, what):
    casino = Casino().open_table().deal()
    record = casino.read()[-1]
    change(record)
    assert what in caught(casino, record).what


def test_a_draw_with_a_secret_seed_is_replayed_up_to_the_deal(caught):
    casino = Casino().open_table().deal()
    record = casino.read()[-2]
    record.command.act.amount = 101
    assert caught(casino, record).found.startswith("ABOVE_MAXIMUM")
