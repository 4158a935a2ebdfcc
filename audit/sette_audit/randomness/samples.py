"""Draws made by the code that play uses, and a biased control to compare them with."""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import sette_rng
from sette import v1 as pb
from sette_game import config
from sette_game.cards import PACK, Card
from sette_game.draws import Draw
from sette_game.state import Table
from sette_ledger.accounts import Accounts

LOT_SIZES = range(2, 11)

_TABLE_ID = "rng"


class BiasedDraw(Draw):
    """Two well-known mistakes, made with the same good bytes."""

    def pack(self, table: Table) -> list[Card]:
        stream, pack = self.stream(table, "pack"), list(PACK)
        for i in PACK:
            j = stream.below(len(pack))  # any place, rather than one not yet fixed
            pack[i], pack[j] = pack[j], pack[i]
        return pack

    def lots(self, table: Table, eligible: Sequence[int]) -> int:
        return eligible[self.stream(table, "lots").below(16) % len(eligible)]


def seeds(phrase: bytes | None) -> Callable[[], bytes]:
    """The operating system's seeds, as in play; or, given a phrase, a sequence that repeats."""
    if phrase is None:
        return sette_rng.new_seed
    numbers = itertools.count(1)
    return lambda: hashlib.sha256(phrase + next(numbers).to_bytes(8)).digest()


def tables(draw: Draw, count: int | None) -> Iterator[Table]:
    """One table at each of `count` draws, with a new seed and commitment every time."""
    asked = pb.TableConfig(currency="EUR", min_bet=1, max_bet=1)
    table = Table(_TABLE_ID, config.from_message(_TABLE_ID, asked), Accounts(asked.currency))
    while count is None or table.draw < count:
        table.draw += 1
        table.commitment = draw.commit(table)
        # None to three cuts that never change, so that they lend the seed no randomness.
        table.cuts = dict.fromkeys(range(table.draw % 4), b"\0")
        yield table


def lot(draw: Draw, table: Table) -> tuple[int, int]:
    """How many seats took part, which differs from draw to draw, and the one chosen."""
    size = LOT_SIZES[(table.draw - 1) % len(LOT_SIZES)]
    return size, draw.lots(table, range(size))
