"""A book as its latest record left it."""

from sette_book.stored import Stored, StoredValue
from sette_engine import versions
from sette_engine.books import State
from sette_game.state import Table
from sette_game.views import Label


class Launch(StoredValue, frozen=True):
    """How a platform knows a player whom it has launched. The token is its secret."""

    user: str
    token: str
    game_code: str

    def __repr__(self) -> str:
        return "Launch(...)"


class Snapshot(Stored):
    """The default is a book with no records."""

    sequence: int = 0
    head: bytes = b""
    time_ms: int = 0
    state: State | None = None
    # What stays out of the chain: the pending draw's seed, and the names of those seated.
    seed: bytes = b""
    labels: dict[str, Label] = {}
    # For a table: the record that published the pending commitment.
    opening: int = 0
    # Of the latest record.
    rules_version: int = versions.FIRST
    # For a wallet, and out of the chain too: by bet, what its win or rollback must be sent with.
    launches: dict[str, Launch] = {}

    @property
    def table(self) -> Table | None:
        return self.state if isinstance(self.state, Table) else None
