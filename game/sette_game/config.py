"""A table's settings: checking them, filling in the defaults, and changing them."""

import functools
import operator
from collections.abc import Collection

import msgspec

from sette import v1 as pb
from sette_book.names import MAX_NAME_CHARACTERS, check_brand, check_text
from sette_book.refusal import Refusal
from sette_book.stored import StoredValue, recorded_fields
from sette_game import rules
from sette_game.rules import Rules
from sette_ledger.money import MAX_TABLE_AMOUNT, MAX_WALLET_AMOUNT, check_amount, check_currency

MIN_SEATS = 2
MAX_SEATS = 10
DEFAULT_SEATS = 7
MIN_LIMIT_MS = 50
MAX_LIMIT_MS = 24 * 60 * 60 * 1000
MAX_IDLE_ROUNDS = 1_000
MAX_BRANDS = 64


class TimeLimits(StoredValue, frozen=True):
    start_ms: int = 30_000
    bet_ms: int = 20_000
    turn_ms: int = 20_000
    cut_ms: int = 3_000
    away_ms: int = 300_000


class PoolTable(StoredValue, frozen=True):
    pool_id: str
    version: int = 0
    house_stack: int = 0
    # Only a solo table has one.
    owner_id: str = ""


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
    max_idle_rounds: int = 0
    rejoin_ms: int = 0
    keep_playing: bool = False
    pool: PoolTable | None = None
    # Sorted. Empty means all.
    brands: tuple[str, ...] = ()

    def is_open_to(self, brand: str) -> bool:
        return not self.brands or brand in self.brands

    @property
    def is_solo(self) -> bool:
        return self.pool is not None and bool(self.pool.owner_id)


CHANGEABLE = (
    "name",
    "min_bet",
    "max_bet",
    "min_buy_in",
    "max_buy_in",
    "max_bank_price",
    "min_round_ms",
    "max_idle_rounds",
    "rejoin_ms",
    *(f"time_limits.{name}" for name in TimeLimits.__struct_fields__),
)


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
        max_idle_rounds=asked.max_idle_rounds,
        rejoin_ms=asked.rejoin_ms,
        keep_playing=asked.keep_playing,
        pool=_pool(asked.pool) if asked.HasField("pool") else None,
        brands=_brands(asked.brands),
    )
    _check_fit(config)
    return config


@functools.lru_cache(maxsize=16_384)
def to_message(config: Config) -> pb.TableConfig:
    """Every view carries this, so it is built once. Copy it; never change it."""
    fields = recorded_fields(config, first_released=12)
    fields["time_limits"] = recorded_fields(config.time_limits, first_released=5)
    fields["rules"] = config.rules.message()
    if config.pool:
        fields["pool"] = msgspec.structs.asdict(config.pool)
    return pb.TableConfig(**fields)


def changed(config: Config, change: pb.ChangeSettings) -> Config:
    """A field that is named and left at zero means what zero does when a table is created."""
    asked, given = pb.TableConfig(), change.config
    asked.CopyFrom(to_message(config))
    for path in _paths_in(change):
        if path == "pool":
            asked.pool.version, asked.pool.house_stack = given.pool.version, given.pool.house_stack
            # Which pool it is, and whose table, stay as they are.
            if not config.pool:
                asked.pool.CopyFrom(given.pool)
        elif (clock := path.removeprefix("time_limits.")) != path:
            setattr(asked.time_limits, clock, getattr(given.time_limits, clock))
        else:
            setattr(asked, path, getattr(given, path))
    if not asked.name:
        raise _invalid("name cannot be changed to nothing")
    return from_message(asked.name, asked)


def describe_change(before: Config, after: Config) -> tuple[str, str]:
    """What differs, as it was and as it is. The two are equal if nothing does."""
    old, new = _changeable_in(before), _changeable_in(after)
    paths = [path for path in old if old[path] != new[path]]
    was, now = (", ".join(f"{path} {side[path]}" for path in paths) for side in (old, new))
    return was or "as asked", now or "as asked"


def fixed_part(config: Config) -> tuple[object, ...]:
    """All that no change can touch."""
    pool = config.pool and (config.pool.pool_id, config.pool.owner_id)
    game = config.rules, config.house_banked, config.keep_playing, config.brands
    return config.currency, config.seats, *game, pool


def _paths_in(change: pb.ChangeSettings) -> list[str]:
    given = change.config
    paths = list(change.fields) or [
        *(field.name for field, _ in given.ListFields() if field.name != "time_limits"),
        *(f"time_limits.{field.name}" for field, _ in given.time_limits.ListFields()),
    ]
    if not paths:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "the change names no setting")
    for path in paths:
        if path in CHANGEABLE or path == "pool":
            continue
        choices = f"choose from {', '.join(CHANGEABLE)}"
        if path.startswith("rules.") or (
            path in Config.__struct_fields__ and path != "time_limits"
        ):
            raise _invalid(f"{path[:40]!a} is fixed when a table is created; {choices}")
        raise _invalid(f"there is no setting {path[:40]!a}; {choices}")
    return paths


def _changeable_in(config: Config) -> dict[str, object]:
    message = to_message(config)
    paths = (*CHANGEABLE, "pool.version", "pool.house_stack")
    return {path: operator.attrgetter(path)(message) for path in paths} | {
        "name": f'"{config.name}"'
    }


def _pool(asked: pb.PoolTable) -> PoolTable:
    if not asked.pool_id:
        raise _invalid("a pool's table needs the id of its pool")
    if asked.house_stack:
        check_amount("house_stack", asked.house_stack, MAX_WALLET_AMOUNT)
    return PoolTable(asked.pool_id, asked.version, asked.house_stack, asked.owner_id)


def _brands(asked: Collection[str]) -> tuple[str, ...]:
    if len(asked) > MAX_BRANDS:
        raise _invalid(f"a table may name {MAX_BRANDS} brands, not {len(asked)}")
    return tuple(sorted(set(map(check_brand, asked))))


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
    for name, value, most in (
        ("min_round_ms", config.min_round_ms, MAX_LIMIT_MS),
        ("max_idle_rounds", config.max_idle_rounds, MAX_IDLE_ROUNDS),
        ("rejoin_ms", config.rejoin_ms, MAX_LIMIT_MS),
    ):
        if not 0 <= value <= most:
            raise _invalid(f"{name} must be 0 to {most}, not {value}")
    if config.is_solo and not (config.house_banked and config.seats == MIN_SEATS):
        raise _invalid(f"a solo table is house-banked and has {MIN_SEATS} seats")
    if config.pool and config.pool.house_stack and not config.house_banked:
        raise _invalid("only a house-banked table has a house_stack")
    needed = config.min_bet
    if not config.house_banked:
        needed *= config.rules.top_multiple * (config.seats - 1)
    if config.max_buy_in < needed:
        raise _invalid(f"max_buy_in {config.max_buy_in} is under the {needed} that play needs")


def _invalid(detail: str) -> Refusal:
    return Refusal(pb.REASON_INVALID_TABLE, detail)
