"""What is special about a table that a pool opened: who may sit, and the house's money."""

from sette import v1 as pb
from sette_book.names import HOUSE, brand_of
from sette_book.refusal import Refusal
from sette_game.state import HOUSE_SEAT, Table

# The longest that it stays open with no player.
DESERTED_MS = 30_000


def no_such_table(table_id: str) -> Refusal:
    return Refusal(pb.REASON_UNKNOWN_TABLE, f"there is no table {table_id!a}")


def check_visible(table: Table, player_id: str) -> None:
    """To a player, another's solo table does not exist, nor does a table of other brands."""
    config, pool = table.config, table.config.pool
    is_anothers = pool and pool.owner_id and pool.owner_id != player_id
    if player_id != HOUSE and (is_anothers or not config.is_open_to(brand_of(player_id))):
        raise no_such_table(table.table_id)


def check_sent_by_pool(table: Table, buy_in: pb.Transfer) -> None:
    pool = table.config.pool
    if pool and buy_in.pool_id != pool.pool_id:
        detail = f"pool {pool.pool_id!a} chooses who sits here; ask it for a seat"
        raise Refusal(pb.REASON_POOL_TABLE, detail)
    if buy_in.pool_id and not pool:
        raise Refusal(pb.REASON_POOL_TABLE, "the table belongs to no pool")


def surplus(table: Table) -> int:
    """Between rounds, what goes back to the house's wallet."""
    kept, held = _house_stack(table), table.stack(HOUSE_SEAT)
    return held - kept if kept and held > 2 * kept else 0


def note_shortage(table: Table, sequence: int) -> None:
    is_short = 2 * table.stack(HOUSE_SEAT) < _house_stack(table)
    table.short_since = (table.short_since or sequence) if is_short else 0


def _house_stack(table: Table) -> int:
    return table.config.pool.house_stack if table.config.pool else 0
