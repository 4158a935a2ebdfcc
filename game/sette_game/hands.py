"""What a hand counts, how it ranks and what it wins."""

from collections.abc import Sequence
from fractions import Fraction

from sette_game.cards import BY_NAME, HALVES, Card, is_picture, is_seven, points, suit_of
from sette_game.rules import Rules

# A rank is a total in half points, or one of these. A higher rank beats a lower.
BUST = 0
SEVEN_AND_A_HALF = 15
TWO_CARD = 16
PAIR = 17
# No table has both this and either of the two above.
ROYAL = 18

_FIVE = 10
_WILD_WHOLES = (14, 12, 10, 8, 6, 4, 2)
_NAMED_RANKS = {BUST: "bust", TWO_CARD: "7½ in two cards", PAIR: "pair of sevens", ROYAL: "royal"}
_BONUSES: dict[int, int | Fraction] = {TWO_CARD: 2, PAIR: 3, ROYAL: Fraction(3, 2)}


def total(rules: Rules, cards: Sequence[Card]) -> int:
    """In half points. A wild takes the highest value that does not bust, or else its lowest."""
    wild = BY_NAME.get(rules.wild)
    plain = sum(map(HALVES.__getitem__, cards))
    if wild is None or wild not in cards:
        return plain
    plain -= HALVES[wild]
    values = (*_WILD_WHOLES, 1) if is_picture(wild) else _WILD_WHOLES
    return plain + next((v for v in values if plain + v <= SEVEN_AND_A_HALF), values[-1])


def rank(rules: Rules, cards: Sequence[Card]) -> int:
    if rules.pair_of_sevens and len(cards) == 2 and _is_pair(rules, *cards):
        return PAIR
    halves = total(rules, cards)
    if halves > SEVEN_AND_A_HALF:
        return BUST
    if halves == SEVEN_AND_A_HALF and len(cards) == 2:
        if rules.royal_bonus and BY_NAME.get(rules.wild) in cards:
            return ROYAL
        if rules.two_card_bonus:
            return TWO_CARD
    return halves


def is_final(hand_rank: int) -> bool:
    """Whether a hand of this rank can take no more cards."""
    return hand_rank == BUST or hand_rank >= SEVEN_AND_A_HALF


def banker_draws(rules: Rules, hand_rank: int) -> bool:
    """Whether the rank is below the one on which the house stands."""
    return not is_final(hand_rank) and hand_rank < rules.banker_stands_on * 2


def draws_by_rote(rules: Rules, cards: Sequence[Card]) -> bool:
    """The fixed play of the house, and of a banker who is out of time."""
    return banker_draws(rules, rank(rules, cards)) or must_draw(rules, cards, None)


def must_draw(rules: Rules, cards: Sequence[Card], bankers_first: Card | None) -> bool:
    """Of a hand that is not final. The banker's own has no card to be held against."""
    if not rules.must_draw:
        return False
    if len(cards) == 1 and cards[0] == BY_NAME.get(rules.wild):
        return True
    if bankers_first is None:
        return False
    own, against = total(rules, cards), total(rules, [bankers_first])
    return own < against or own == against == _FIVE


def multiple(rules: Rules, player_rank: int, banker_rank: int) -> int | Fraction:
    """What the player wins, in stakes: -1 for a loss, 0 for a stand-off."""
    if player_rank == BUST or player_rank < banker_rank:
        return -1
    if player_rank == banker_rank:
        if rules.ties == "stand_off_except_5":
            return -1 if player_rank == _FIVE else 0
        return 0 if rules.ties == "stand_off" else -1
    return _BONUSES.get(player_rank, 1)


def payout(stake: int, won: int | Fraction) -> int:
    """What a `multiple` comes to in money, rounded down."""
    return stake * won.numerator // won.denominator


def rake(rules: Rules, winnings: int) -> int:
    return winnings * rules.rake_bps // 10_000


def takes_bank(rules: Rules, cards: Sequence[Card]) -> bool:
    """Whether winning with these cards earns the bank."""
    if rank(rules, cards) < SEVEN_AND_A_HALF:
        return False
    match rules.bank_passes_on:
        case "any":
            return True
        case "two_card":
            return len(cards) == 2
        case "suited" if len(cards) == 2:
            low, high = sorted(cards, key=HALVES.__getitem__)
            return is_picture(low) and is_seven(high) and suit_of(low) == suit_of(high)
    return False


def describe(hand_rank: int) -> str:
    return _NAMED_RANKS.get(hand_rank) or points(hand_rank)


def _is_pair(rules: Rules, first: Card, second: Card) -> bool:
    if is_seven(first) and is_seven(second):
        return True
    wild = BY_NAME.get(rules.wild)
    if wild is None or wild not in (first, second) or not is_picture(wild):
        return False
    other = second if first == wild else first
    return is_seven(other) or is_picture(other)
