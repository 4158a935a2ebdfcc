"""A pool's book: the template of its tables. It holds no money, and knows nothing of seats."""

import msgspec

from sette import v1 as pb
from sette_book import control
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_book.stored import Stored
from sette_game import config as configs
from sette_game.config import Config, PoolTable
from sette_ledger import gap
from sette_ledger.accounts import Accounts
from sette_ledger.money import MAX_TABLE_AMOUNT, check_amount

SHARED_MAX_IDLE_ROUNDS = 10
SHARED_REJOIN_MS = 600_000
# The worker that changed a pool has this long to tell its tables before others join in.
APPLY_GRACE_MS = 2_000
# In rounds of everyone's greatest bet. A table tops up at half its stack, so the least is two.
_USUAL_COVER, _LEAST_COVER = 4, 2


class Pool(Stored, tag="pool"):
    """As `pb.Pool` describes it."""

    pool_id: str
    config: Config
    solo: bool
    house_stack: int
    version: int = 1
    applied_version: int = 1
    changed_ms: int = 0
    opened_count: int = 0
    closed: bool = False

    @property
    def accounts(self) -> Accounts:
        """Always empty: this book holds no money."""
        return Accounts("")

    def message(self) -> pb.Pool:
        fields = msgspec.structs.asdict(self)
        fields["config"] = configs.to_message(self.config)
        return pb.Pool(**fields)

    def table_config(self, owner_id: str = "") -> Config:
        place = PoolTable(self.pool_id, self.version, self.house_stack, owner_id)
        return msgspec.structs.replace(self.config, pool=place)

    def table_id(self, number: int | str) -> str:
        return f"{self.pool_id}-{number}"


def restore(carried: pb.Carried) -> Pool:
    kept = carried.pool
    fields = {name: getattr(kept, name) for name in Pool.__struct_fields__}
    fields["config"] = configs.from_message(kept.pool_id, kept.config)
    return Pool(**fields)


def decide(pool: Pool | None, step: Step, defaults: pb.TableConfig) -> Pool:
    command, pool_id = step.record.command, step.record.book.partition("/")[2]
    if command.HasField("bridge_gap"):
        gap.check_no_money(command.bridge_gap)
        before, pool = pool, restore(command.bridge_gap.state)
        if pool.pool_id != pool_id:
            raise gap.malformed("the state is of another pool")
        gap.announce(step, _describe(before), _describe(pool))
    elif pool is not None:
        pool = _obey(pool, step, command)
    elif command.HasField("create_pool"):
        step.require(pb.ROLE_OPERATOR)
        pool = create(pool_id, command.create_pool, defaults)
        pool.changed_ms = step.now_ms
        reason = command.reason or "asked for in CreatePool"
        _record(step, "create_pool", reason, "none", _describe(pool))
    else:
        raise unknown_pool(pool_id)
    step.record.carried.pool.CopyFrom(pool.message())
    return pool


def create(pool_id: str, order: pb.CreatePool, defaults: pb.TableConfig) -> Pool:
    asked = pb.TableConfig.FromString(order.config.SerializeToString())
    if asked.HasField("pool"):
        raise _invalid("config.pool is set by the service")
    if order.solo:
        if asked.seats not in (0, 2):
            raise _invalid(f"a solo table has 2 seats, with the house's, and not {asked.seats}")
        asked.seats, asked.house_banked = 2, True
    else:
        if not asked.HasField("max_idle_rounds"):
            asked.max_idle_rounds = SHARED_MAX_IDLE_ROUNDS
        if not asked.HasField("rejoin_ms"):
            asked.rejoin_ms = SHARED_REJOIN_MS
    config = configs.from_message(pool_id, asked, defaults)
    return Pool(pool_id, config, order.solo, _house_stack(config, order.house_stack))


def changed(pool: Pool, change: pb.ChangeSettings) -> Pool:
    """`change.config.pool` may bring a new `house_stack`, and nothing else."""
    rest = pb.ChangeSettings.FromString(change.SerializeToString())
    rest.config.ClearField("pool")
    if "pool" in rest.fields:
        raise _invalid("config.pool is set by the service")
    has_more = rest.fields or rest.config.ListFields()
    config = configs.changed(pool.config, rest) if has_more else pool.config
    stack = change.config.pool.house_stack
    if not stack and pool.house_stack >= _cover(config, _LEAST_COVER):
        stack = pool.house_stack
    return msgspec.structs.replace(pool, config=config, house_stack=_house_stack(config, stack))


def check_open(pool: Pool) -> None:
    if pool.closed:
        raise Refusal(pb.REASON_POOL_CLOSED, f"pool {pool.pool_id!a} is closed")


def due_ms(pool: Pool) -> int:
    """When any worker should give the tables the latest version; zero if they have it."""
    return pool.changed_ms + APPLY_GRACE_MS if pool.applied_version < pool.version else 0


def unknown_pool(pool_id: str) -> Refusal:
    return Refusal(pb.REASON_UNKNOWN_POOL, f"there is no pool {pool_id!a}")


def _obey(pool: Pool, step: Step, command: pb.Command) -> Pool:
    match command.WhichOneof("kind"):
        case "create_pool":
            raise Refusal(pb.REASON_POOL_EXISTS, f"pool {pool.pool_id!a} exists")
        case "change":
            after = changed(pool, command.change)
            was, now = configs.describe_change(pool.table_config(), after.table_config())
            _next_version(after, step, "change_pool", command.change.reason, was, now)
            return after
        case "close_pool":
            _next_version(pool, step, "close_pool", command.close_pool.reason, "open", "closed")
            pool.closed = True
        case "open_pool_table":
            step.require(pb.ROLE_SERVICE)
            check_open(pool)
            if command.open_pool_table.number != pool.opened_count + 1:
                raise Refusal(pb.REASON_NO_CHANGE, f"{pool.opened_count} tables have been opened")
            pool.opened_count += 1
        case "pool_applied":
            step.require(pb.ROLE_SERVICE)
            if not pool.applied_version < command.pool_applied.version <= pool.version:
                raise Refusal(pb.REASON_NO_CHANGE, "that version is not waiting to be applied")
            pool.applied_version = command.pool_applied.version
        case _:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, "a pool takes no such command")
    return pool


def _next_version(pool: Pool, step: Step, what: str, reason: str, before: str, after: str) -> None:
    step.require(pb.ROLE_OPERATOR)
    check_open(pool)
    _record(step, what, reason, before, after)
    pool.version, pool.changed_ms = pool.version + 1, step.now_ms


def _record(step: Step, what: str, reason: str, before: str, after: str) -> None:
    """A report of controls has no column for the pool."""
    book = step.record.book
    control.record(step, what, reason, f"{book}: {before}", f"{book}: {after}")


def _house_stack(config: Config, asked: int) -> int:
    if not config.house_banked:
        if asked:
            raise _invalid("house_stack is only for a pool that the house banks")
        return 0
    if not asked:
        return _cover(config, _USUAL_COVER)
    if check_amount("house_stack", asked, MAX_TABLE_AMOUNT) < (
        least := _cover(config, _LEAST_COVER)
    ):
        raise _invalid(f"house_stack {asked} is under the {least} that the greatest bets need")
    return asked


def _cover(config: Config, rounds: int) -> int:
    one_round = config.rules.top_multiple * config.max_bet * (config.seats - 1)
    return min(rounds * one_round, MAX_TABLE_AMOUNT)


def _describe(pool: Pool | None) -> str:
    if pool is None or pool.closed:
        return "closed" if pool else "none"
    config = pool.config
    kind = "solo" if pool.solo else "house-banked" if config.house_banked else "player-banked"
    return (
        f"{kind} {config.rules.preset}, bets {config.min_bet} to {config.max_bet} {config.currency}"
    )


def _invalid(detail: str) -> Refusal:
    return Refusal(pb.REASON_INVALID_TABLE, detail)
