"""What of a record concerns one player. An extract is built from allowed parts, so that a new
kind of event gives nobody else away."""

from sette import v1 as pb

# Events that tell of one seat alone, in a field of that name.
_OF_A_SEAT = frozenset(
    {
        *("seat_taken", "topped_up", "seat_changed", "seat_left", "waits_for_bank", "cut_given"),
        *("bet_placed", "passed", "stake_raised", "hand_split", "stood", "hand_settled"),
        *("card_dealt", "hand_shown", "four_exchanged"),
    }
)


def of_order(record: pb.Record, player_id: str) -> pb.Record:
    """From another's book, whose command concerns them."""
    extract = _bare(record, player_id)
    extract.command.CopyFrom(record.command)
    return extract


def of_own_book(record: pb.Record, player_id: str) -> pb.Record:
    """From their wallet or their own book, where only the sender can be someone else."""
    extract = of_order(record, player_id)
    extract.events.extend(record.events)
    extract.entries.extend(record.entries)
    return extract


class Sitting:
    """Follows a player through a table's records, from one that carries the state."""

    def __init__(self, player_id: str) -> None:
        self.seat: int | None = None
        # Those during which they had a seat, and each one before, which a late move may name.
        self.draws: set[int] = set()
        self._player_id = player_id
        self._draw = 0

    def follow(self, record: pb.Record) -> pb.Record | None:
        """The extract, if anything in the record concerns them."""
        extract, command = _bare(record, self._player_id), record.command
        if self._player_id in (record.actor.id, command.unseat.player_id, command.receive.owner_id):
            extract.command.CopyFrom(command)
        for event in record.events:
            if event.seat_taken.player_id == self._player_id:
                self.seat = event.seat_taken.seat
            self._note_draw()
            if (own := self._own_part(event)) is not None:
                extract.events.append(own)
            if event.seat_left.player_id == self._player_id:
                self.seat = None
        if record.HasField("carried"):
            table = record.carried.table
            seats = (seat.seat for seat in table.seats if seat.player_id == self._player_id)
            self.seat, self._draw = next(seats, None), table.draw
        self._note_draw()
        return extract if extract.events or extract.HasField("command") else None

    def _note_draw(self) -> None:
        if self.seat is not None:
            self.draws |= {draw for draw in (self._draw - 1, self._draw) if draw > 0}

    def _own_part(self, event: pb.Event) -> pb.Event | None:
        kind, seat = event.WhichOneof("kind"), self.seat
        transfers = (event.transfer_sent, event.transfer_received.transfer)
        if any(transfer.owner_id == self._player_id for transfer in transfers):
            return event
        if kind is None or seat is None:
            return None
        told = getattr(event, kind)
        if kind in _OF_A_SEAT or (kind == "bank_moved" and told.HasField("seat")):
            return event if told.seat == seat else None
        if kind == "bank_offered" and seat in (told.seller, told.buyer):
            return event
        if kind == "offer_ended" and seat in (told.offer.seller, told.offer.buyer):
            return pb.Event(offer_ended=pb.OfferEnded(offer=told.offer, end=told.end))
        if kind == "timed_out" and seat in told.seats:
            return pb.Event(timed_out=pb.TimedOut(seats=[seat]))
        if kind == "round_started" and (own := [s for s in told.seats if s.seat == seat]):
            started = pb.RoundStarted(round=told.round, banker=told.banker, seats=own)
            return pb.Event(round_started=started)
        return None


def _bare(record: pb.Record, player_id: str) -> pb.Record:
    is_own = record.actor.id == player_id
    return pb.Record(
        book=record.book,
        sequence=record.sequence,
        time_ms=record.time_ms,
        actor=record.actor if is_own else pb.Actor(role=record.actor.role),
        request_id=record.request_id if is_own else "",
    )
