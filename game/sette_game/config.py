"""What is fixed when a table is created: checking it and filling in the defaults."""

import functools

from sette import v1 as pb
from sette_book.names import MAX_NAME_CHARACTERS, check_text
from sette_book.refusal import Refusal
from sette_book.stored import StoredValue, recorded_fields
from sette_game import rules
from sette_game.rules import Rules
from sette_ledger.money import MAX_TABLE_AMOUNT, check_amount, check_currency

MIN_SEATS = 2
MAX_SEATS = 10
DEFAULT_SEATS = 7
MIN_LIMIT_MS = 50
MAX_LIMIT_MS = 24 * 60 * 60 * 1000


class TimeLimits(StoredValue, frozen=True):
    start_ms: int = 30_000
    bet_ms: int = 20_000
    turn_ms: int = 20_000
    cut_ms: int = 3_000
    away_ms: int = 300_000


class Config(StoredValue, frozen=True):
    name: str
    currency: str
    seats: int
    min_bet: int
    max_bet: int
    min_buy_in: int
    max_buy_in: int
    max_bank_price: int
    time_limits: TimeLimits
    rules: Rules
    house_banked: bool
    min_round_ms: int = 0


def from_message(
    table_id: str, asked: pb.TableConfig, defaults: pb.TableConfig | None = None
) -> Config:
    if defaults is not None:
        asked = pb.TableConfig.FromString(defaults.SerializeToString() + asked.SerializeToString())
    min_bet = check_amount("min_bet", asked.min_bet, MAX_TABLE_AMOUNT)
    max_bet = check_amount("max_bet", asked.max_bet, MAX_TABLE_AMOUNT)
    max_buy_in = _amount_or("max_buy_in", asked.max_buy_in, 100 * max_bet)
    default_price = 0 if asked.HasField("max_bank_price") else 10 * max_bet
    config = Config(
        name=check_text("name", asked.name) or table_id[:MAX_NAME_CHARACTERS],
        currency=check_currency(asked.currency),
        seats=asked.seats or DEFAULT_SEATS,
        min_bet=min_bet,
        max_bet=max_bet,
        min_buy_in=_amount_or("min_buy_in", asked.min_buy_in, min(10 * min_bet, max_buy_in)),
        max_buy_in=max_buy_in,
        max_bank_price=_amount_or("max_bank_price", asked.max_bank_price, default_price),
        time_limits=_time_limits(asked.time_limits),
        rules=rules.from_message(asked.rules),
        house_banked=asked.house_banked,
        min_round_ms=asked.min_round_ms,
    )
    _check_fit(config)
    return config


@functools.lru_cache(maxsize=16_384)
def to_message(config: Config) -> pb.TableConfig:
    """Every view carries this, so it is built once. Copy it; never change it."""
    fields = recorded_fields(config, first_released=12)
    fields["time_limits"] = recorded_fields(config.time_limits, first_released=5)
    fields["rules"] = config.rules.message()
    return pb.TableConfig(**fields)


def _amount_or(field: str, amount: int, default: int) -> int:
    if amount == 0:
        return min(default, MAX_TABLE_AMOUNT)
    return check_amount(field, amount, MAX_TABLE_AMOUNT)


def _time_limits(asked: pb.TimeLimits) -> TimeLimits:
    limits = {field.name: limit_ms for field, limit_ms in asked.ListFields()}
    for name, limit_ms in limits.items():
        if not MIN_LIMIT_MS <= limit_ms <= MAX_LIMIT_MS:
            raise _invalid(f"{name} must be {MIN_LIMIT_MS} to {MAX_LIMIT_MS}, not {limit_ms}")
    return TimeLimits(**limits)


def _check_fit(config: Config) -> None:
    if not MIN_SEATS <= config.seats <= MAX_SEATS:
        raise _invalid(f"seats must be {MIN_SEATS} to {MAX_SEATS}, not {config.seats}")
    if config.min_bet > config.max_bet:
        raise _invalid(f"min_bet {config.min_bet} is over max_bet {config.max_bet}")
    if config.min_buy_in > config.max_buy_in:
        raise _invalid(f"min_buy_in {config.min_buy_in} is over max_buy_in {config.max_buy_in}")
    if not 0 <= config.min_round_ms <= MAX_LIMIT_MS:
        raise _invalid(f"min_round_ms must be 0 to {MAX_LIMIT_MS}, not {config.min_round_ms}")
    needed = config.min_bet
    if not config.house_banked:
        needed *= config.rules.top_multiple * (config.seats - 1)
    if config.max_buy_in < needed:
        raise _invalid(f"max_buy_in {config.max_buy_in} is under the {needed} that play needs")


def _invalid(detail: str) -> Refusal:
    return Refusal(pb.REASON_INVALID_TABLE, detail)
