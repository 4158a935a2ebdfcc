"""What a recovery's records may supply, and when."""

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from tests.audit.trails import TABLE, Casino, events, wallet


def debit(source, kind, owner_id, destination):
    terms = {"source": source, "destination": destination, "owner_id": owner_id}
    sent = pb.Transfer(kind=f"TRANSFER_KIND_{kind}", amount=5, currency="EUR", **terms)
    return pb.TransferOutcome(transfer=sent)


@pytest.mark.parametrize(
    "terms",
    [
        (wallet("pa"), "CASH_OUT", "pb", wallet("pb")),
        (wallet("pa"), "BUY_IN", "pb", TABLE),
        (wallet("pa"), "TOP_UP", "pa", wallet("pb")),
        (wallet("pa"), "ADJUSTMENT", "pa", wallet("pb")),
        (wallet("pa"), "ADJUSTMENT", "pb", wallet("house")),
        (wallet("house"), "ADJUSTMENT", "pa", wallet("pb")),
        (wallet("operator"), "ADJUSTMENT", "operator", wallet("house")),
        (TABLE, "RAKE", "pa", wallet("pa")),
    ],
)
def test_a_recovery_supplies_no_debit_that_its_book_could_not_have_sent(terms):
    with pytest.raises(Refusal, match="NOT_YOURS"):
        Casino().open_table().recover(terms[0], debits=[debit(*terms)])


@pytest.mark.parametrize(
    "terms",
    [
        (wallet("pa"), "BUY_IN", "pa", TABLE),
        (wallet("house"), "TOP_UP", "house", TABLE),
        (wallet("pa"), "ADJUSTMENT", "pa", wallet("house")),
        (wallet("house"), "ADJUSTMENT", "pa", wallet("pa")),
        (TABLE, "RAKE", "operator", wallet("operator")),
    ],
)
def test_a_recovery_supplies_what_its_book_could_have_sent(terms):
    record = Casino().open_table().recover(terms[0], debits=[debit(*terms)])
    assert events(record, "transfer_resolved") == [debit(*terms)]


@pytest.mark.parametrize(
    ("began_ms", "what"),
    [
        (Casino().now_ms, "time of its recovery"),
        (Casino().now_ms + 10**9, "time of its recovery"),
        (2**62, "out of range"),
        (-(2**62), "out of range"),
    ],
)
def test_a_record_cannot_claim_a_recovery_of_another_time(check, began_ms, what):
    casino = Casino()
    casino.deposit("pa")
    casino.recover(wallet("pa"), began_ms=began_ms)
    assert what in check(casino.trail()).failure.what


def test_a_record_bears_a_time_that_can_be_printed(check):
    casino = Casino()
    casino.deposit("pa")
    [record] = casino.read(wallet("pa"))
    record.time_ms = 2**62
    assert "out of range" in check(casino.forge(record).trail()).failure.what
