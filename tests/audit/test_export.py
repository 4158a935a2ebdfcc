import random

import pytest

from sette_audit import export
from sette_audit.frames import Kind
from tests.audit.trails import TABLE, Casino, split, wallet


class Busy(Casino):
    """Plays on between any two things that an export reads."""

    first_heads = None

    async def heads(self):
        heads = {}
        for book in self.random.sample(sorted(self.stored), len(self.stored)):
            heads[book] = len(self.stored[book])
            self.churn(25)
        self.first_heads = self.first_heads or dict(heads)
        return heads

    async def records(self, book, after, upto):
        while after < (len(self.stored.get(book, [])) if upto is None else upto):
            yield self.stored[book][after]
            after += 1
            if upto is None or after % 20 == 0:
                self.churn(1)


@pytest.mark.parametrize("seed", range(5))
def test_an_export_during_play_ends_and_is_proved(check, seed):
    casino = Busy(seed).open_table().churn(40)
    verdict = check(casino.trail())
    assert verdict.failure is None
    assert verdict.records >= sum(casino.first_heads.values())
    assert verdict.trial_balance[0].held == verdict.trial_balance[0].deposited


def with_heads(casino, heads):
    async def stale():
        return heads

    casino.heads = stale
    return casino


def test_a_book_newer_than_the_heads_is_exported_just_far_enough(check):
    casino = Casino().open_table(players=["pa"])
    casino.deposit("pa", "later")
    verdict = check(with_heads(casino, {TABLE: 2}).trail())
    assert (verdict.ok, verdict.books, verdict.records) == (True, 2, 4)
    assert [transfer.state for transfer in verdict.in_transit] == ["accepted"]


def test_what_an_extension_brings_in_is_followed_up_too(check):
    casino = Casino().open_table().play(1)
    verdict = check(with_heads(casino, {wallet("pc"): 3}).trail())
    assert (verdict.ok, verdict.books, verdict.records) == (True, 4, 3 + 4 + 2 + 2)


def test_any_stale_heads_give_a_trail_that_is_proved(check):
    casino, chance = Casino().open_table().churn(150), random.Random(1)
    for _ in range(20):
        heads = {book: chance.randint(0, len(kept)) for book, kept in casino.stored.items()}
        assert check(with_heads(casino, heads).trail()).failure is None


def test_a_store_that_lost_or_damaged_records_is_exported_as_evidence(check):
    casino = Casino().open_table()
    del casino.stored[wallet("pb")]
    assert check(casino.trail()).failure.what == "a transfer is received but never sent"
    casino.stored[TABLE][1].body = b"\xff"
    assert check(casino.trail()).failure.record == 2
    short = with_heads(Casino().open_table(players=[]), {TABLE: 2})
    assert check(short.trail()).failure.what == "sequence differs from the head in the manifest"


def test_chunks_and_manifest_frames_keep_to_their_limits(check, monkeypatch):
    monkeypatch.setattr(export, "CHUNK_BYTES", 500)
    monkeypatch.setattr(export, "HEADS_PER_FRAME", 3)
    chunks = Casino().open_table().play(2).chunks()
    trail = b"".join(chunks)
    assert max(map(len, chunks)) == 500
    assert [frame.kind for frame in split(trail)].count(Kind.MANIFEST) == 2
    assert check(trail).ok
