"""New settings taking effect at a table, with the clocks that are running."""

from sette import v1 as pb
from sette_book.step import Step
from sette_game import bank, config
from sette_game.config import Config
from sette_game.state import Table


def announce(step: Step, settings: Config, *, after_round: bool = False) -> None:
    told = pb.SettingsChanged(config=config.to_message(settings), after_round=after_round)
    step.emit(settings_changed=told)


def take_effect(table: Table, step: Step, new: Config) -> None:
    """Between rounds."""
    old, table.config, table.next_config = table.config, new, None
    announce(step, new)
    if table.offer and table.offer.price > new.max_bank_price:
        bank.end_offer(table, step, pb.OFFER_END_LAPSED)
    if table.next_round_ms:
        started_ms = table.next_round_ms - old.min_round_ms
        table.next_round_ms = started_ms + new.min_round_ms if new.min_round_ms else 0
    away = old.time_limits.away_ms, new.time_limits.away_ms
    for seat in table.seats.values():
        seat.away_until_ms = moved(seat.away_until_ms, step.now_ms, *away)
        if not new.max_idle_rounds:
            seat.idle_rounds = 0


def moved(deadline_ms: int, now_ms: int, old_limit_ms: int, new_limit_ms: int) -> int:
    """A longer limit counts from when the wait began. A shorter one counts from now, if that ends
    sooner, so that nobody's time has run out before they hear of it."""
    if not deadline_ms:
        return 0
    if new_limit_ms >= old_limit_ms:
        return deadline_ms + new_limit_ms - old_limit_ms
    return min(deadline_ms, now_ms + new_limit_ms)
