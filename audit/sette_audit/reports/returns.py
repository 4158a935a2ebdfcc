"""What players got back from their bankers, beside what the rules would give best play."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import NormalDist

import msgspec

from sette import v1 as pb
from sette_audit.reports.lines import Line, Scope
from sette_audit.reports.sheet import Holds, Sheet
from sette_game import odds, rules

# With fewer rounds, the normal approximation is too rough to print.
LEAST_ROUNDS = 100

_Z = NormalDist().inv_cdf(0.975)

_OBSERVED_NOTE = (
    "Return is 100% plus the players' gain after rake, over their first bets, without void rounds. "
    f"Low and high bound an approximate 95% interval, given from {LEAST_ROUNDS} rounds."
)
_THEORY_NOTE = (
    "Theory assumes one player who opens with the minimum and plays best, against a banker who "
    "draws by rote. Mistakes lower the return; other players' cards and a banker who chooses "
    "move it either way. A gap is not by itself a sign of unfair cards."
)


class _Round(msgspec.Struct):
    """The players' side of a round so far."""

    bets: dict[int, int] = {}
    stakes: int = 0
    gain: int = 0
    booked: int = 0


class Sample(msgspec.Struct):
    """Sums over rounds, not hands: a round's hands meet one banker, so they are not independent."""

    rounds: int = 0
    stakes: int = 0
    bets: int = 0
    gain: int = 0
    bets_squared: int = 0
    gains_squared: int = 0
    products: int = 0

    def add(self, bet: int, gain: int) -> None:
        self.rounds += 1
        self.bets += bet
        self.gain += gain
        self.bets_squared += bet * bet
        self.gains_squared += gain * gain
        self.products += bet * gain

    def interval(self) -> tuple[float, float] | None:
        """95% for gain over bets, by the usual variance of a ratio."""
        if self.rounds < LEAST_ROUNDS:
            return None
        bets, gain = self.bets, self.gain
        # In whole numbers, since these terms nearly cancel.
        squares = (
            self.gains_squared * bets**2
            - 2 * gain * bets * self.products
            + gain**2 * self.bets_squared
        )
        margin = _Z * math.sqrt(squares * self.rounds / (self.rounds - 1)) / bets**2
        return gain / bets - margin, gain / bets + margin


def returns(lines: Iterable[Line], scope: Scope, sheet: Sheet) -> None:
    sheet.columns = (
        dict.fromkeys(("currency", "rules", "limits", "bank"), Holds.TEXT)
        | dict.fromkeys(("rounds", "first_bets", "stakes", "gain"), Holds.SUM)
        | dict.fromkeys(("observed", "low", "high", "theory", "theory_ceiling"), Holds.PERCENT)
    )
    sheet.notes += [_OBSERVED_NOTE, _THEORY_NOTE]
    samples: defaultdict[tuple[str, rules.Rules, odds.Limits, bool], Sample] = defaultdict(Sample)
    live, table_id = _Round(), ""
    for line in lines:
        if (config := line.config) is None or line.is_opening:
            continue
        if line.table_id != table_id or any(
            e.HasField("round_started") for e in line.record.events
        ):
            live, table_id = _Round(), line.table_id
        _follow(live, line, config, scope)
        ended = any(
            e.HasField("round_ended") and not e.round_ended.void for e in line.record.events
        )
        if ended and live.bets and scope.spans(line):
            limits = odds.Limits(config.min_bet, config.max_bet)
            key = (line.currency, rules.from_message(config.rules), limits, config.house_banked)
            samples[key].add(sum(live.bets.values()), live.gain)
            samples[key].stakes += live.stakes
            sheet.book(line.currency, "gain", live.booked)

    price = functools.cache(odds.price)
    for (currency, played, limits, house_banked), sample in samples.items():
        theory, interval = price(played, limits), sample.interval()
        sheet.add(
            currency,
            _describe(played),
            currency=currency,
            rules=_describe(played),
            limits=f"{limits.min_bet} to {limits.max_bet}",
            bank="house" if house_banked else "players",
            rounds=sample.rounds,
            first_bets=sample.bets,
            stakes=sample.stakes,
            gain=sample.gain,
            observed=_percent(sample.gain / sample.bets),
            low=_percent(interval[0]) if interval else None,
            high=_percent(interval[1]) if interval else None,
            theory=_percent(theory.gain_percent / 100),
            theory_ceiling=_percent(theory.ceiling_percent / 100),
        )


def _follow(live: _Round, line: Line, config: pb.TableConfig, scope: Scope) -> None:
    for event in line.record.events:
        bet, hand = event.bet_placed, event.hand_settled
        if event.HasField("bet_placed") and scope.concerns(line.seats[bet.seat]):
            # A stake named after the first card is a raise of the minimum, as theory counts it.
            live.bets[bet.seat] = config.min_bet if config.rules.bet_after_card else bet.stake
        elif event.HasField("hand_settled") and scope.concerns(line.seats[hand.seat]):
            live.stakes += hand.stake
            live.gain += hand.winnings - (hand.rake if hand.winnings > 0 else 0)
    playing = {line.seats[seat] for seat in live.bets}
    for entry in line.record.entries:
        if entry.kind in (pb.ENTRY_KIND_WINNINGS, pb.ENTRY_KIND_RAKE):
            live.booked += entry.amount * (line.owner_of(entry.destination) in playing)
            live.booked -= entry.amount * (line.owner_of(entry.source) in playing)


def _describe(played: rules.Rules) -> str:
    preset = msgspec.structs.asdict(rules.PRESETS[played.preset])
    changes = (
        f"{option}={rules.spell(choice)}"
        for option, choice in msgspec.structs.asdict(played).items()
        if choice != preset[option]
    )
    return " ".join([played.preset, *changes])


def _percent(gain: float) -> float:
    return round(100 + 100 * gain, 3)
