"""Losing the end of every book, each at its own point, and repairing what is left."""

from sette import v1 as pb
from sette_audit.replay import state_after
from sette_audit.scratch import scratch_database
from sette_audit.verify import verify
from sette_book import chain
from sette_engine.snapshot import Snapshot
from sette_service.recovery.repair import Repair
from sette_service.recovery.report import Report
from sette_service.recovery.scan import Book, Ids
from tests.audit import trails


def cut_and_repair(casino, luck, tmp_path):
    """Gives the trail, which it has verified, and the recovery's report."""
    books, public = {}, {key.key_id: key.key for key in casino.keys.public_keys}
    with scratch_database() as database:
        ids, report = Ids(database), Report(casino.now_ms)
        for name, stored in casino.stored.items():
            del stored[luck.choice([0, len(stored), *[luck.randrange(len(stored))] * 4]) :]
            if stored:
                records = casino.read(name)
                start = max(n for n, record in enumerate(records) if record.HasField("carried"))
                state = state_after(name, stored[start:], public)
                head = chain.hash_of(stored[-1].body)
                books[name] = Book(name, snapshot=Snapshot(len(stored), head, 0, state))
                for record in records:
                    ids.add(record)
        Repair(books, ids, casino.keys, report).decide_all()
    for name, book in books.items():
        casino.stored.setdefault(name, []).extend(map(pb.StoredRecord.FromString, book.unarchived))

    casino.states = {name: book.snapshot.state for name, book in books.items()}
    path = tmp_path / "trail.sette"
    path.write_bytes(casino.trail())
    verdict = verify(path, trails.KEY)

    assert verdict.ok, verdict.failure
    assert verdict.in_transit == verdict.in_play == []
    for balance in verdict.trial_balance:
        assert balance.due == balance.held
        assert balance.shortfall == sum(debit.shortfall for debit in report.debits)
    return path, report
