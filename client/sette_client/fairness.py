"""Checks each finished draw against what a player saw and gave. No I/O, and no rules of play:
payouts and the order of turns are for the audit's replay."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

import sette_rng
from sette import v1 as pb
from sette_game.cards import HIDDEN, NAMES

KEPT_LEFT_OUT = 1000
_DEALT = (pb.PHASE_STAKING, pb.PHASE_PLAYING, pb.PHASE_BANKING)


class Mismatch(Exception):
    """What was revealed contradicts what was promised, given or shown."""


@dataclass
class _Sightings:
    """What views showed of one draw. They may run ahead of its events."""

    commitment: bytes
    hands: set[tuple[int, tuple[str, ...]]] = field(default_factory=set)


@dataclass
class _Revealed:
    draw: int
    commitment: bytes
    # The cuts that were used or rightly dropped. None if the stream began too late to know.
    accounted_for: set[bytes | None] | None

    def check_own_cut(self, value: bytes) -> None:
        if self.accounted_for is not None and value not in self.accounted_for:
            raise Mismatch(f"draw {self.draw}: the player's cut {value.hex()} was not used")


class Witness:
    """Follows one stream of a table's updates, and raises `Mismatch` when a seed gives the lie.

    The cards of a round can be checked only if the stream began before its deal. A cut that was
    sent but not seen to be accepted may never have arrived, so `left_out` is only told the
    number of a draw that lacks it.
    """

    def __init__(self, table_id: str, left_out: Callable[[int], None] = lambda _: None) -> None:
        self.draws_checked = 0
        self._left_out = left_out
        self._table_id = table_id
        self._sightings: dict[int, _Sightings] = {}
        self._events: list[pb.Event] = []
        self._saw_deal = False
        self._saw_all_cuts = False
        self._own_cuts: dict[bytes, bytes] = {}
        self._sent_cuts: dict[bytes, bytes] = {}
        # The answer to a cut can come after the stream has shown the reveal. So the last two are
        # kept, and any that lacks a cut whose answer is still to come.
        self._revealed: list[_Revealed] = []
        self._lacking: deque[_Revealed] = deque(maxlen=KEPT_LEFT_OUT)

    def sent(self, cut: pb.Cut) -> None:
        """The player is about to send this cut, and may never hear what became of it."""
        self._sent_cuts[cut.commitment] = cut.value

    def gave(self, cut: pb.Cut) -> None:
        """The table accepted this cut from the player."""
        self._sent_cuts.pop(cut.commitment, None)
        for revealed in (*self._revealed, *self._lacking):
            if revealed.commitment == cut.commitment:
                revealed.check_own_cut(cut.value)
                return
        self._own_cuts[cut.commitment] = cut.value

    def see(self, update: pb.Update) -> None:
        for change in update.changes:
            for event in change.events:
                self._hear(event)
        table = update.table
        if not table.commitment:
            return
        sightings = self._note_commitment(table.round, table.commitment)
        if table.phase in _DEALT:
            hands = (*table.hands, *update.seat.hands)
            sightings.hands.update((hand.seat, tuple(hand.cards)) for hand in hands)
        elif update.sequence == table.sequence:
            self._saw_deal = True

    def _hear(self, event: pb.Event) -> None:
        match event.WhichOneof("kind"):
            case "draw_committed":
                draw = event.draw_committed.draw
                if (oldest := min(self._sightings, default=draw)) < draw:
                    raise Mismatch(f"draw {oldest}: its seed was never revealed")
                self._note_commitment(draw, event.draw_committed.commitment)
                self._saw_deal = self._saw_all_cuts = True
            case "seed_revealed":
                self._check(event.seed_revealed)
                self._events = []
            case "draw_abandoned":
                # The operator owns to having lost the seed, and the trail says so for ever.
                self._sightings.pop(event.draw_abandoned.draw, None)
                self._events = []
            case kind:
                self._saw_deal |= kind == "round_started"
                self._events.append(event)

    def _note_commitment(self, draw: int, commitment: bytes) -> _Sightings:
        sightings = self._sightings.setdefault(draw, _Sightings(commitment))
        _expect(draw, "the commitment", sightings.commitment.hex(), commitment.hex())
        return sightings

    def _check(self, reveal: pb.SeedRevealed) -> None:
        draw, cuts = reveal.draw, {cut.seat: cut.value for cut in reveal.cuts}
        try:
            commitment = sette_rng.commit(self._table_id, draw, reveal.seed)
            deal = _Deal(reveal, commitment, cuts)
        except ValueError as error:
            raise Mismatch(f"draw {draw}: {error}") from None
        sightings = self._sightings.pop(draw, None) or _Sightings(commitment)
        _expect(draw, "the seed's commitment", sightings.commitment.hex(), commitment.hex())
        given, dropped = _cuts_in(self._events)
        # A seat that was taken anew may have lost a cut from before the stream began.
        unknown = None in dropped and not self._saw_all_cuts
        revealed = _Revealed(draw, commitment, None if unknown else {*cuts.values(), *dropped})
        if own := self._own_cuts.pop(commitment, None):
            revealed.check_own_cut(own)
        for seat in given.keys() | cuts.keys() if self._saw_all_cuts else given:
            expected, found = (each.get(seat, b"").hex() or "none" for each in (given, cuts))
            _expect(draw, f"the cut of seat {seat}", expected, found)
        if self._saw_deal:
            for event in self._events:
                deal.follow(event)
            for seat, cards in sorted(sightings.hands):
                deal.check_held(seat, cards)
        if (sent := self._sent_cuts.pop(commitment, None)) and sent not in cuts.values():
            self._lacking.append(revealed)
            self._left_out(draw)
        self._revealed = [*self._revealed[-1:], revealed]
        self.draws_checked += 1


class _Deal:
    """Deals a revealed pack again, as the events say that it was dealt."""

    def __init__(self, reveal: pb.SeedRevealed, commitment: bytes, cuts: dict[int, bytes]) -> None:
        self._draw = reveal.draw
        self._inputs = (reveal.seed, commitment, cuts)
        self._pack = self._stream("pack").shuffle(NAMES)
        self._reshuffles = 0
        self._discards: list[str] = []
        self._hands: defaultdict[int, list[list[str]]] = defaultdict(lambda: [[]])
        self._ever_held: defaultdict[int, list[tuple[str, ...]]] = defaultdict(list)
        self._first_cards_due: list[int] = []

    def follow(self, event: pb.Event) -> None:
        kind = event.WhichOneof("kind")
        match kind:
            case "lots_drawn" if seats := sorted(event.lots_drawn.eligible):
                chosen = seats[self._stream("lots").below(len(seats))]
                _expect(self._draw, "the seat chosen by lots", chosen, event.lots_drawn.seat)
            case "round_started":
                self._first_cards_due = [seat.seat for seat in event.round_started.seats]
            case "passed" if event.passed.seat in self._first_cards_due:
                self._first_cards_due.remove(event.passed.seat)
            case "card_dealt":
                self._deal(event.card_dealt)
            case "hand_shown":
                shown = event.hand_shown
                held = self._hand(shown.seat, shown.hand)
                _expect(self._draw, f"seat {shown.seat}", " ".join(held), " ".join(shown.cards))
            case "hand_split":
                split = event.hand_split
                second = self._hand(split.seat, split.hand - 1, cards=2).pop()
                self._hands[split.seat].insert(split.hand, [second])
                self._ever_held[split.seat].append((second,))
            case "four_exchanged":
                four = event.four_exchanged
                held = self._hand(four.seat, four.hand, cards=2)
                _expect(self._draw, f"the card that seat {four.seat} exchanged", held[0], four.card)
                self._discards.append(held.pop(0))
                self._ever_held[four.seat].append(tuple(held))
            case "hand_settled" if event.hand_settled.result == pb.RESULT_BUST:
                self._discards += self._hand(event.hand_settled.seat, event.hand_settled.hand)

    def check_held(self, seat: int, shown: tuple[str, ...]) -> None:
        if not any(
            len(held) == len(shown)
            and all(seen in (card, HIDDEN) for card, seen in zip(held, shown, strict=True))
            for held in self._ever_held[seat]
        ):
            cards = " ".join(shown)
            raise Mismatch(f"draw {self._draw}: seat {seat} was shown {cards}, but not dealt it")

    def _deal(self, dealt: pb.CardDealt) -> None:
        if self._first_cards_due:
            _expect(self._draw, "the next seat dealt", self._first_cards_due.pop(0), dealt.seat)
        if not self._pack:
            self._reshuffles += 1
            discards, self._discards = sorted(self._discards, key=NAMES.index), []
            self._pack = self._stream(f"reshuffle/{self._reshuffles}").shuffle(discards)
        if not self._pack:
            raise Mismatch(f"draw {self._draw}: a card was dealt when none was left")
        card = self._pack.pop(0)
        if dealt.card != HIDDEN:
            _expect(self._draw, f"the card dealt to seat {dealt.seat}", card, dealt.card)
        hand = self._hand(dealt.seat, dealt.hand)
        hand.append(card)
        self._ever_held[dealt.seat].append(tuple(hand))

    def _hand(self, seat: int, index: int, cards: int = 0) -> list[str]:
        hands = self._hands[seat]
        if not 0 <= index < len(hands) or len(hands[index]) < cards:
            raise Mismatch(f"draw {self._draw}: seat {seat} was not dealt a hand {index} like that")
        return hands[index]

    def _stream(self, purpose: str) -> sette_rng.Stream:
        return sette_rng.Stream(*self._inputs, purpose)


def _cuts_in(events: list[pb.Event]) -> tuple[dict[int, bytes], set[bytes | None]]:
    """The cuts that count, and those dropped because their seat was taken anew before the deal."""
    given: dict[int, bytes] = {}
    dropped: set[bytes | None] = set()
    for event in events:
        match event.WhichOneof("kind"):
            case "cut_given":
                given[event.cut_given.seat] = event.cut_given.value
            case "seat_taken":
                dropped.add(given.pop(event.seat_taken.seat, None))
            case "card_dealt":
                break
    return given, dropped


def _expect(draw: int, what: str, expected: object, found: object) -> None:
    if expected != found:
        raise Mismatch(f"draw {draw}: {what}: expected {expected}, found {found}")
