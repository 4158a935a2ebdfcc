"""Partial trails."""

import random

import pytest

from sette import v1 as pb
from sette_audit import checkpoint
from sette_audit.frames import Frame, Kind
from sette_audit.verdict import Extent
from tests.audit.trails import BUY_IN, TABLE, Casino, events, join, reseal, split, wallet


def openings(casino, book=TABLE):
    return [record.sequence for record in casino.read(book) if record.HasField("carried")]


def whole(casino, *books):
    return {book: (0, len(casino.stored[book])) for book in books}


def test_one_round_verifies_from_its_opening_balances(check):
    casino = Casino().open_table().play(4)
    opening, last = openings(casino)[-3:-1]
    verdict = check(casino.part({TABLE: (opening, last)}, "one round"))
    assert (verdict.ok, verdict.partial, verdict.covers) == (True, True, "one round")
    assert (verdict.rounds, verdict.extents) == (1, [Extent(TABLE, opening + 1, last)])
    [balance] = verdict.trial_balance
    assert balance.opening == balance.due == balance.held == 3 * BUY_IN


def test_transfers_whose_other_side_is_outside_are_listed(check):
    casino = Casino().open_table().play(1)
    verdict = check(casino.part(whole(casino, TABLE, wallet("pa"))))
    assert [(c.outside, c.amount) for c in verdict.crossings] == [
        (wallet("pb"), BUY_IN),
        (wallet("pc"), BUY_IN),
    ]
    [crossing] = check(casino.part(whole(casino, wallet("pa")))).crossings
    assert (crossing.source, crossing.outside) == (wallet("pa"), TABLE)


@pytest.mark.usefixtures("short_segments")
def test_any_part_of_any_play_is_proved_and_balances(check):
    casino, chance = Casino().open_table(rules=pb.Rules(rake_bps=500)).churn(200), random.Random(1)
    for _ in range(25):
        spans = {
            book: (chance.choice([0, *openings(casino, book)]), chance.randint(1, len(kept)))
            for book, kept in casino.stored.items()
        }
        verdict = check(casino.part(spans))
        assert verdict.failure is None
        assert verdict.records == sum(max(last - opening, 0) for opening, last in spans.values())
        assert all(balance.due == balance.held for balance in verdict.trial_balance)


def test_a_part_cannot_pass_for_the_whole(check):
    casino = Casino().open_table().play(1).archive()
    part = casino.part(whole(casino, *casino.stored))
    assert (check(part).partial, check(casino.trail(), whole=True).ok) == (True, True)
    assert check(part, whole=True).failure.what == "the trail is partial"
    assert not check(part, checkpoint=checkpoint.parse(casino.note())).ok
    first, *rest = split(part)
    header = first.parse(pb.TrailHeader)
    header.ClearField("covers")
    relabelled = join([Frame(Kind.HEADER, header.SerializeToString()), *rest])
    assert check(relabelled).failure.what == "the seal's signature is false"
    assert check(reseal(split(part))).failure.what == "the seal's signature is false"
    with pytest.raises(ValueError, match="must say what it covers"):
        casino.part({}, "")


def test_a_part_that_spans_a_sending_must_hold_it(check):
    casino = Casino().open_table(players=["pa"])
    invented = casino.send("pa", top_up=True)
    casino.deposit("pa", "later")
    invented.transfer_id = "0" * 32
    casino.receive(invented)
    assert check(casino.part(whole(casino, TABLE))).ok
    failure = check(casino.part(whole(casino, *casino.stored))).failure
    assert failure.what == "a transfer is received but never sent"


def test_a_forged_card_or_opening_fails_in_a_part(check):
    casino = Casino().open_table().play(2)
    opening, last = openings(casino)[-2:]
    dealt = casino.find(lambda record: record.sequence > opening and events(record, "card_dealt"))
    events(dealt, "card_dealt")[0].card = "XX"
    carrying = casino.read()[opening - 1]
    carrying.carried.balances[-1].amount += 1
    for forged, what in [(dealt, "differs from the replay"), (carrying, "do not sum to zero")]:
        assert what in check(casino.forge(forged).part({TABLE: (opening, last)})).failure.what
