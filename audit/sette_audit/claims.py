"""What a run of records says of other books, by the facts that it has and those that it lacks."""

from array import array
from collections.abc import MutableSequence
from typing import NamedTuple

import msgspec

from sette import v1 as pb
from sette_audit.verdict import Excuse
from sette_book import names
from sette_engine import versions
from sette_game.legal import NEW_RISKS

FOR_EVER_MS = 2**60
# Release 0.1.0 kept a command's facts for as long as the command waited.
OLD_WAIT_MS = 60_000

# A recovery writes these itself, and reads no facts for them. None of them starts a round.
_OF_RECOVERIES = frozenset({"recover", "bridge_gap", "receive", "resolve"})


class Claim(NamedTuple):
    # The book that it is about: the log, or a player's own.
    source: str
    # What that book must have given, as encoded `Facts`. None claims only a player free to play.
    facts: bytes | None
    # Why the facts may be older than is promised, and by how much.
    excuse: Excuse | None = None
    excused_ms: int = 0


class Version(NamedTuple):
    """A record of the log or of a player's book."""

    sequence: int
    time_ms: int
    # An encoded `Carried`.
    state: bytes
    # Whether it says that records before it may be lost.
    loss: Excuse | None


class Claims(msgspec.Struct):
    # For each record that makes the claim, in order: its time, its sequence, and its draw or zero.
    made: dict[Claim, MutableSequence[int]] = {}
    # Only a source has these.
    history: list[Version] = []
    rules_version: int = versions.FIRST

    def note(self, record: pb.Record, draw: int | None) -> None:
        """Of a record that has been replayed."""
        book, self.rules_version = record.book, record.rules_version
        if names.is_table(book):
            claims = _of_table(record)
        elif names.is_wallet(book):
            claims = _of_wallet(record)
        else:
            if is_source(book):
                state = record.carried.SerializeToString()
                self.history.append(Version(record.sequence, record.time_ms, state, _loss(record)))
            return
        for claim in claims:
            if (places := self.made.get(claim)) is None:
                places = self.made[claim] = array("Q")
            places.extend((record.time_ms, record.sequence, draw or 0))


def is_source(book: str) -> bool:
    """Whether facts are read from it."""
    return book == names.LOG or names.is_player(book)


def _of_table(record: pb.Record) -> list[Claim]:
    command, facts, claims = record.command, record.facts, []
    is_old, may_risk = record.rules_version == versions.FIRST, command.act.kind in NEW_RISKS
    if record.HasField("facts") or command.WhichOneof("kind") not in _OF_RECOVERIES:
        pause = _pause_in(facts)
        if facts.log_unread:
            claims.append(Claim(names.LOG, pause, "log_unread", FOR_EVER_MS))
        elif is_old and not may_risk:
            # Release 0.1.0 took such commands while the log was quarantined, and did not say so.
            claims.append(Claim(names.LOG, pause, "old_release", FOR_EVER_MS))
        else:
            claims.append(_claim(record, names.LOG, pause))
    if standing := _standing_in(facts):
        player_id = command.receive.owner_id or command.notice.player_id or record.actor.id
        claims.append(_claim(record, names.player_book(player_id), standing))
    # Release 0.1.0 did not look a player up for a raise or a split.
    if (may_risk or not is_old) and _takes_risk(record):
        claims.append(_claim(record, names.player_book(record.actor.id), None))
    return claims


def _of_wallet(record: pb.Record) -> list[Claim]:
    owner_id, standing = names.owner_of_book(record.book), _standing_in(record.facts)
    is_new_money = record.command.WhichOneof("kind") in ("deposit", "buy_in")
    if standing or (is_new_money and owner_id not in (names.HOUSE, names.OPERATOR)):
        return [_claim(record, names.player_book(owner_id), standing)]
    return []


def _claim(record: pb.Record, source: str, facts: bytes | None) -> Claim:
    if record.rules_version == versions.FIRST:
        return Claim(source, facts, "old_release", OLD_WAIT_MS)
    return Claim(source, facts)


def _takes_risk(record: pb.Record) -> bool:
    """Whether the rules would refuse it to a barred seat, which may still play its hands out.

    A bet that only confirms the minimum after the first card moves no stake.
    """
    kind = record.command.act.kind
    if kind in (pb.ACTION_KIND_BET, pb.ACTION_KIND_DRAW, pb.ACTION_KIND_SPLIT):
        return any(entry.kind == pb.ENTRY_KIND_STAKE for entry in record.entries)
    return kind in NEW_RISKS


def _pause_in(facts: pb.Facts) -> bytes:
    paused, changed_ms = facts.service_paused, facts.pause_changed_ms
    if not (paused or changed_ms):
        return b""
    return pb.Facts(service_paused=paused, pause_changed_ms=changed_ms).SerializeToString()


def _standing_in(facts: pb.Facts) -> bytes:
    barred, limits, sequence = facts.barred, facts.limits, facts.standing_sequence
    if not (barred or limits or sequence):
        return b""
    return pb.Facts(barred=barred, limits=limits, standing_sequence=sequence).SerializeToString()


def _loss(record: pb.Record) -> Excuse | None:
    if record.command.HasField("bridge_gap"):
        return "gap"
    is_services_note = record.book == names.LOG and record.actor.role == pb.ROLE_SERVICE
    return "recovery" if is_services_note and record.command.note.what == "recover" else None
