"""A later version of the rules changes new tables only, and replay follows each record's own."""

import pytest

from sette import v1 as pb
from sette_audit.replay import replay
from sette_book import chain
from sette_engine import records, versions
from sette_engine.snapshot import Snapshot
from tests.audit.trails import KEYS, OPERATOR
from tests.game.tables import config, refused

PUBLIC = {key.key_id: key.key for key in KEYS.public_keys}
NOW_MS = 1_800_000_000_000


class Book:
    def __init__(self, name, **command):
        self.name, self.snapshot, self.stored = name, Snapshot(), []
        self.submit(**command)

    def submit(self, version=None, actor=OPERATOR, **command):
        record = records.begin(self.name, self.snapshot, actor, pb.Command(**command), NOW_MS)
        record.rules_version = version or record.rules_version
        records.decide(self.snapshot, record)
        self.stored.append(records.append(self.snapshot, record, KEYS))
        return record

    def fault(self):
        failure = replay(self.name, None, self.stored, PUBLIC).failure
        return failure and failure.what


def table(**fields):
    return Book("table/t", create_table=config(**fields))


def payment(reference):
    return pb.Payment(amount=5, reference=reference)


@pytest.fixture
def release(monkeypatch):
    """Call it to bring in a version whose tables have three seats unless told otherwise."""

    def later():
        version = versions.newest() + 1
        monkeypatch.setitem(versions.TABLE_DEFAULTS, version, pb.TableConfig(seats=3))
        return version

    return later


def test_a_table_keeps_the_version_that_it_was_created_under(release):
    old, before = table(), versions.newest()
    later = release()
    new, chosen = table(), table(seats=5)

    closings = [book.submit(close_table=pb.CloseTable()) for book in (old, new)]

    assert [record.rules_version for record in closings] == [before, later]
    assert [book.snapshot.table.config.seats for book in (old, new, chosen)] == [7, 3, 5]
    assert [book.fault() for book in (old, new, chosen)] == [None] * 3


def test_new_tables_keep_playing_and_those_of_the_first_version_do_not():
    first = Book("table/t", version=versions.FIRST, create_table=config())
    assert [book.snapshot.table.config.keep_playing for book in (first, table())] == [False, True]


def test_a_wallet_moves_on_to_the_newest_version_and_never_back(release):
    wallet = Book("wallet/pa/EUR", deposit=payment("a"))
    later = release()
    assert wallet.submit(deposit=payment("b")).rules_version == later
    assert wallet.fault() is None
    wallet.submit(later - 1, deposit=payment("c"))
    assert wallet.fault() == "the rules version goes back"


def test_a_table_that_changes_its_version_fails_replay(release):
    book = table()
    book.submit(release(), close_table=pb.CloseTable())
    assert book.fault() == "a table changes its rules version"


def test_a_table_created_under_the_wrong_versions_defaults_fails_replay(release):
    book = table()
    record = pb.Record.FromString(book.stored[0].body)
    record.rules_version = release()
    book.stored[0] = chain.store(record, KEYS)[0]
    assert "differs" in book.fault()


def test_an_earlier_release_neither_plays_nor_passes_a_later_version(release, monkeypatch):
    release()
    book = table()
    monkeypatch.undo()
    with refused("WORKER_OUTDATED"):
        book.submit(close_table=pb.CloseTable())
    assert book.fault() == "the rules version is unknown"
