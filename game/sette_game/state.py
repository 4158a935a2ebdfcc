"""A table's state. docs/contributors/changing.md says how to add a field to it."""

import functools

import msgspec

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_book.stored import Stored, StoredValue
from sette_game.cards import HIDDEN, NAMES, Card
from sette_game.config import Config
from sette_ledger.accounts import Accounts

HOUSE_SEAT = 0

# The table's own accounts: the banker's money set aside for open hands, and the operator's share.
COVER = "cover"
RAKE = "rake"

# The phases in which one hand is played, and those in which several seats bet at once.
TURNS = frozenset({pb.PHASE_PLAYING, pb.PHASE_BANKING})
_BETS = frozenset({pb.PHASE_BETTING, pb.PHASE_STAKING})


class Sitting(Stored):
    """As `pb.Sitting` describes it."""

    sitting_id: str
    game_code: str
    table_id: str
    stakes: int = 0
    winnings: int = 0
    rake: int = 0

    @classmethod
    def of(cls, message: pb.Sitting) -> "Sitting | None":
        fields = (getattr(message, name) for name in cls.__struct_fields__)
        return cls(*fields) if message.sitting_id else None

    def add(self, stakes: int, winnings: int, rake: int = 0) -> None:
        self.stakes += stakes
        self.winnings += winnings
        self.rake += rake

    def message(self) -> pb.Sitting:
        return pb.Sitting(**msgspec.structs.asdict(self))


class Seat(Stored):
    number: int
    player_id: str
    # When a seat that sits out is cashed out; zero while it plays.
    away_until_ms: int = 0
    refuses_bank: bool = False
    # Rounds running in which it timed out.
    timeouts: int = 0
    leaving: bool = False
    # Suspended or excluded: it plays out its hands, stakes no more, and is then cashed out.
    barred: bool = False
    # Left out of rounds, because no seat could fund the bank for it too.
    waits_for_bank: bool = False
    # In the queue to be dealt in; the lowest goes first.
    place: int = 0
    # Dealt rounds running in which it neither bet nor banked, if the table counts them.
    idle_rounds: int = 0
    # By the operator: it plays its hands as it likes, and is then cashed out.
    unseated: bool = False
    # Whether it has held cards since it sat down or last gave the bank up. See `wary_deals`.
    has_played: bool = False
    # Only if a platform keeps its player's balance.
    sitting: Sitting | None = None

    @property
    def is_house(self) -> bool:
        return self.player_id == HOUSE

    @property
    def sitting_out(self) -> bool:
        return self.away_until_ms != 0

    @property
    def is_going(self) -> bool:
        """Whether it is cashed out when the round ends."""
        return self.leaving or self.barred or self.unseated


class Departure(StoredValue, frozen=True):
    stack: int
    left_ms: int


@functools.cache
def stack_of(seat: int) -> str:
    return f"stack/{seat}"


@functools.cache
def escrow_of(seat: int) -> str:
    return f"escrow/{seat}"


@functools.cache
def pending_of(seat: int) -> str:
    """Where a top-up waits for the round to end."""
    return f"pending/{seat}"


class Hand(Stored):
    seat: int
    # Its place among that seat's hands.
    index: int = 0
    stake: int = 0
    cards: list[Card] = []
    face_down: list[bool] = []
    finished: bool = False
    exchanged: bool = False
    result: pb.Result.ValueType = pb.RESULT_UNSPECIFIED
    winnings: int = 0

    def public_cards(self) -> list[str]:
        """The one place where a hand's cards are masked."""
        return [HIDDEN if self.face_down[n] else NAMES[card] for n, card in enumerate(self.cards)]


class Round(Stored):
    banker: int
    # The other seats in the round, in playing order.
    players: list[int]
    # The seats yet to bet.
    unanswered: list[int]
    banker_hand: Hand
    # The players' hands, in playing order.
    hands: list[Hand] = []
    pack: list[Card] = []
    discards: list[Card] = []
    reshuffles: int = 0
    timed_out: list[int] = []
    # The ids of players who passed and left.
    left: list[str] = []
    # Seats that were taken after it began, if the table counts idle rounds.
    arrived: list[int] = []

    @property
    def active_hand(self) -> Hand:
        """Once all have bet: the hand whose turn it is."""
        for hand in self.hands:
            if not hand.finished:
                return hand
        return self.banker_hand

    @property
    def open_hands(self) -> list[Hand]:
        return [hand for hand in self.hands if not hand.result]

    def hands_of(self, seat: int) -> list[Hand]:
        return [hand for hand in (*self.hands, self.banker_hand) if hand.seat == seat]


class Offer(Stored):
    number: int
    seller: int
    buyer: int
    price: int

    def message(self) -> pb.Offer:
        return pb.Offer(offer=self.number, seller=self.seller, buyer=self.buyer, price=self.price)


class Table(Stored, tag="table"):
    table_id: str
    config: Config
    accounts: Accounts
    seats: dict[int, Seat] = {}
    banker: int | None = None
    draw: int = 0
    commitment: bytes = b""
    cuts: dict[int, bytes] = {}
    phase: pb.Phase.ValueType = pb.PHASE_WAITING
    # The number of the record that began the present wait. Moves must name it.
    decision: int = 0
    # Zero if no wait is running.
    deadline_ms: int = 0
    deadline_renewed: bool = False
    round: Round | None = None
    offer: Offer | None = None
    bank_just_sold: bool = False
    closing: bool = False
    swept_ms: int = 0
    # The last round's hands. Only views read them.
    shown: list[Hand] = []
    # The operator's pause of this table alone.
    paused: bool = False
    # What the table last heard from outside, and from when it asks whether that still holds.
    service_paused: bool = False
    pause_changed_ms: int = 0
    memory_full: bool = False
    ask_ms: int = 0
    # The earliest start of the next round; zero without a minimum round time.
    next_round_ms: int = 0
    # Once a banker has given the bank up: the only seats that may have it before the next deal.
    heirs: list[int] = []
    # By player id, oldest first: those who must bring their stack back if they return.
    departed: dict[str, Departure] = {}
    # What the settings become when the round ends.
    next_config: Config | None = None
    # At a pool's table: the record since which the house has needed a top-up; zero if it does not.
    short_since: int = 0
    # For this many deals, the bank does not go to a seat that has not played just to deal more in.
    wary_deals: int = 0

    @property
    def held(self) -> bool:
        """Whether a pause of any kind keeps the next round from beginning."""
        return self.paused or self.service_paused or self.memory_full

    @property
    def live(self) -> Round:
        """The round, for rules that apply only during one."""
        if self.round is None:
            raise LookupError("no round is being played")
        return self.round

    @property
    def has_players(self) -> bool:
        return any(not seat.is_house for seat in self.seats.values())

    @property
    def is_deserted(self) -> bool:
        """Whether it is a pool's table that waits to close."""
        return self.config.pool is not None and not self.has_players

    @property
    def takes_cuts(self) -> bool:
        """Cuts close at the deal."""
        return self.round is None or self.phase == pb.PHASE_BETTING

    def stack(self, seat: int) -> int:
        return self.accounts.balances.get(stack_of(seat), 0)

    def can_bet(self, seat: int) -> bool:
        return self.stack(seat) >= self.config.min_bet

    def seat_of(self, player_id: str) -> Seat | None:
        for seat in self.seats.values():
            if seat.player_id == player_id:
                return seat
        return None

    def others(self, seat: int) -> list[int]:
        """The other seats that are dealt in, in playing order from this one's right."""
        playing = [
            number
            for number, other in self.seats.items()
            if number != seat and not (other.away_until_ms or other.waits_for_bank)
        ]
        return sorted(playing, key=lambda number: (number < seat, number))

    def has_hand(self, seat: int) -> bool:
        """Whether the seat banks or has bet in the present round, and so must see it out."""
        return self.round is not None and bool(self.round.hands_of(seat))

    def awaited(self) -> list[int]:
        if live := self.round:
            if self.phase in TURNS:
                return [live.active_hand.seat]
            return live.unanswered if self.phase in _BETS else []
        if self.phase == pb.PHASE_STARTING and self.banker is not None:
            return self.others(self.banker) if self.config.is_solo else [self.banker]
        return []
