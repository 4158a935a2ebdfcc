"""A round in words, from its public events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from rich.cells import cell_len
from rich.text import Text

import sette_rng
from sette import v1 as pb
from sette_audit.recall import pack_of, reveal_in
from sette_cli.output import plain
from sette_game import hands
from sette_game.cards import BY_NAME, HIDDEN
from sette_game.rules import Rules

_SUITS = {"d": ("♦", "yellow"), "h": ("♥", "red"), "s": ("♠", "cyan"), "c": ("♣", "green")}
_DEED_WIDTH = 30
_TONES = {"win": "bold green", "loss": "bold red", "notable": "bold"}
_OFFER_ENDS = {pb.OFFER_END_DECLINED: "declines the bank", pb.OFFER_END_ACCEPTED: "buys the bank"}
_BANK_CAUSES = {
    pb.BANK_CAUSE_LOTS: "gets the bank by lots",
    pb.BANK_CAUSE_WON: "wins the bank",
    pb.BANK_CAUSE_PASSED: "is passed the bank",
}
_RESULTS = {
    pb.RESULT_WON: ("wins", "win"),
    pb.RESULT_LOST: ("loses", "loss"),
    pb.RESULT_BUST: ("loses", "loss"),
    pb.RESULT_STAND_OFF: ("ties and takes back", "notable"),
    pb.RESULT_VOID: ("takes back", "notable"),
}


def draws_in(records: Iterable[pb.Change | pb.Record]) -> Iterator[list[pb.Event]]:
    """The events of each finished draw: a round with what led up to it, or a drawing of lots."""
    events: list[pb.Event] = []
    for record in records:
        events += record.events
        if any(event.HasField("seed_revealed") for event in record.events):
            yield events
            events = []


class Deed(msgspec.Struct, frozen=True):
    """One thing done, and the hand as it left it."""

    # None if it is the table's doing.
    seat: int | None
    words: str
    # `win`, `loss`, `notable` or empty.
    tone: str = ""
    # Each card's name, and whether it lies face down.
    cards: tuple[tuple[str, bool], ...] = ()
    total: str = ""


def tell_round(
    table_id: str, rules: Rules, events: Sequence[pb.Event], names: Mapping[int, str] | None = None
) -> list[Text]:
    """One line for each thing done. `names` is by seat; a seat without one goes by its number.

    Face-down cards are in brackets, and are named if the events reveal the seed.
    """
    reveal = reveal_in(pb.Record(events=events))
    narrator = Narrator(rules, pack_of(table_id, reveal), names or {})
    width = max((len(narrator.name(seat)) for seat in names or ()), default=0)
    lines = [
        deed_line(deed, "" if deed.seat is None else narrator.name(deed.seat), width)
        for deed in narrator.tell(events)
    ]
    if not reveal.seed:
        return lines
    commitment = sette_rng.commit(table_id, reveal.draw, reveal.seed)
    cutters = ", ".join(narrator.name(cut.seat) for cut in reveal.cuts) or "nobody"
    return [
        Text(f"Commitment  {commitment.hex()}", "dim"),
        *lines,
        Text(f"Cut by      {cutters}", "dim"),
        Text(f"Seed        {reveal.seed.hex()}", "dim"),
    ]


def deed_line(deed: Deed, who: str, width: int) -> Text:
    line = Text(who + " " * (max(width, cell_len(who), 10) + 2 - cell_len(who)) if who else "")
    line.append(deed.words, _TONES.get(deed.tone))
    if deed.cards:
        line.pad_right(max(_DEED_WIDTH - len(deed.words), 1))
        line.append_text(Text(" ").join(card_text(*card) for card in deed.cards))
    return line.append(f"  {deed.total}" if deed.total else "", "dim")


def card_text(name: str, face_down: bool = False) -> Text:
    symbol, style = _SUITS.get(name[1:], (name[1:], ""))
    face = Text(plain(name[:1] + symbol), style)
    return Text.assemble("[", face, "]") if face_down else face


class Narrator:
    """Follows one draw's events, which may come a few at a time."""

    def __init__(self, rules: Rules, pack: Sequence[str], names: Mapping[int, str]) -> None:
        self._rules = rules
        self._pack = iter(pack)
        self._names = names
        # For each seat its hands, and for each card its name and whether it lies face down.
        self._hands: defaultdict[int, list[list[tuple[str, bool]]]] = defaultdict(lambda: [[]])
        self._staked: set[int] = set()
        self._deeds: list[Deed] = []

    def name(self, seat: int) -> str:
        return plain(self._names.get(seat) or f"Seat {seat}")

    def tell(self, events: Iterable[pb.Event]) -> list[Deed]:
        self._deeds = []
        for event in events:
            self._tell_seats(event)
            self._tell_stakes(event)
            self._tell_cards(event)
        return self._deeds

    def hands_of(self, seat: int) -> list[Deed]:
        """The seat's hands as they now lie."""
        self._deeds = []
        for hand in range(len(self._hands[seat])):
            self._say(seat, "holds", hand)
        return [deed for deed in self._deeds if deed.cards]

    def _tell_seats(self, event: pb.Event) -> None:
        match event.WhichOneof("kind"):
            case "bank_offered":
                offer = event.bank_offered
                self._say(
                    offer.seller, f"offers {self.name(offer.buyer)} the bank for {offer.price:,}"
                )
            case "offer_ended" if event.offer_ended.end in _OFFER_ENDS:
                self._say(event.offer_ended.offer.buyer, _OFFER_ENDS[event.offer_ended.end])
            case "offer_ended" if event.offer_ended.end == pb.OFFER_END_WITHDRAWN:
                self._say(event.offer_ended.offer.seller, "withdraws the offer")
            case "bank_moved" if event.bank_moved.HasField("seat"):
                if deed := _BANK_CAUSES.get(event.bank_moved.cause):
                    self._say(event.bank_moved.seat, deed, tone="notable")
            case "round_started":
                self._say(event.round_started.banker, "opens the round as banker")
            case "round_ended" if event.round_ended.void:
                self._deeds.append(Deed(None, "The round is void."))
            case "timed_out":
                for seat in event.timed_out.seats:
                    self._say(seat, "runs out of time")
            case "seat_taken":
                self._say(event.seat_taken.seat, f"sits down with {event.seat_taken.amount:,}")
            case "topped_up":
                self._say(event.topped_up.seat, f"tops up by {event.topped_up.amount:,}")
            case "seat_left":
                self._say(event.seat_left.seat, f"leaves with {event.seat_left.stack:,}")

    def _tell_stakes(self, event: pb.Event) -> None:
        match event.WhichOneof("kind"):
            case "bet_placed":
                bet = event.bet_placed
                deed = "looks, and stakes" if bet.seat in self._staked else "bets"
                self._staked.add(bet.seat)
                self._say(bet.seat, f"{deed} {bet.stake:,}")
            case "passed":
                self._say(event.passed.seat, "passes")
            case "stake_raised":
                self._say(event.stake_raised.seat, f"raises to {event.stake_raised.stake:,}")
            case "hand_settled" if event.hand_settled.result in _RESULTS:
                settled = event.hand_settled
                verb, tone = _RESULTS[settled.result]
                rake = f" (rake {settled.rake:,})" if settled.rake else ""
                amount = abs(settled.winnings) or settled.stake
                self._say(settled.seat, f"{verb} {amount:,}{rake}", settled.hand, tone)

    def _tell_cards(self, event: pb.Event) -> None:
        match event.WhichOneof("kind"):
            case "card_dealt":
                dealt = event.card_dealt
                # Past the end of the first pack, a hidden card stays so until its hand is shown.
                top, down = next(self._pack, HIDDEN), dealt.card == HIDDEN
                hand = self._hands[dealt.seat][dealt.hand]
                hand.append((top if down else dealt.card, down))
                deed = "is dealt" if len(hand) == 1 else "draws face down" if down else "draws"
                self._say(dealt.seat, deed, dealt.hand)
            case "hand_shown":
                shown = event.hand_shown
                self._hands[shown.seat][shown.hand] = [(card, False) for card in shown.cards]
            case "stood":
                self._say(event.stood.seat, "stands", event.stood.hand)
            case "hand_split":
                split = event.hand_split
                held = self._hands[split.seat]
                held.insert(split.hand, [held[split.hand - 1].pop()])
                self._say(split.seat, f"splits, staking {split.stake:,} on", split.hand)
            case "four_exchanged":
                four = event.four_exchanged
                del self._hands[four.seat][four.hand][0]
                self._deeds.pop()  # the new card was told as a draw
                self._say(four.seat, f"exchanges {card_text(four.card)} for", four.hand)
            case "pack_reshuffled":
                self._deeds.append(Deed(None, "The pack is empty, and the discards are shuffled."))

    def _say(self, seat: int, words: str, hand: int | None = None, tone: str = "") -> None:
        cards, total = () if hand is None else tuple(self._hands[seat][hand]), ""
        if cards and all(card in BY_NAME for card, _ in cards):
            total = hands.describe(hands.rank(self._rules, [BY_NAME[card] for card, _ in cards]))
        self._deeds.append(Deed(seat, words, tone, cards, total))
