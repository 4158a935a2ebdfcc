"""One table played through the real rules and ledger, with no store, network or clock."""

from collections import Counter
from collections.abc import Callable

import msgspec

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_book.step import NONCE_BYTES
from sette_engine import records
from sette_engine.snapshot import Snapshot
from sette_game import timeouts, views
from sette_game.draws import Draw
from sette_game.state import Table

SERVICE = pb.Actor(role=pb.ROLE_SERVICE)
OPERATOR = pb.Actor(role=pb.ROLE_OPERATOR, id=names.OPERATOR)

# Any moment will do but zero, which a table reads as "no deadline".
_START_MS = 1_000_000

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Table).decode


class OfflineTable:
    """Each command is decided on a copy of the snapshot, so a `Refusal` changes nothing.

    Time passes only by `time_out` or by setting `now_ms`. Wallets are bottomless: `brought` and
    `taken` count, by owner, what the table accepted from them and sent to them.
    """

    state: Table

    def __init__(
        self,
        config: pb.TableConfig,
        draw: Draw,
        table_id: str = "offline",
        on_record: Callable[[pb.Record], object] = lambda _: None,
    ) -> None:
        self.book = names.table_book(table_id)
        self.draw = draw
        self.on_record = on_record
        self.now_ms = _START_MS
        self._head = Snapshot()
        self.snapshot = b""
        self.brought: Counter[str] = Counter()
        self.taken: Counter[str] = Counter()
        creator = SERVICE if config.HasField("pool") else OPERATOR
        self.submit(creator, pb.Command(create_table=config))

    @property
    def sequence(self) -> int:
        return self._head.sequence

    def sit(self, player_id: str, amount: int, seat: int | None = None) -> pb.Record:
        return self._receive(pb.TRANSFER_KIND_BUY_IN, player_id, amount, seat)

    def top_up(self, player_id: str, amount: int) -> pb.Record:
        """The house, whose id is `house`, is funded in this way too."""
        return self._receive(pb.TRANSFER_KIND_TOP_UP, player_id, amount, None)

    def act(self, player_id: str, action: pb.Action) -> pb.Record:
        return self.submit(pb.Actor(role=pb.ROLE_PLAYER, id=player_id), pb.Command(act=action))

    def time_out(self, late_ms: int = 0) -> pb.Record:
        """Wait for the next deadline, and fire it."""
        if due_ms := timeouts.due_ms(self.state):
            self.now_ms = max(self.now_ms, due_ms + late_ms)
        return self.submit(SERVICE, pb.Command(timeout=pb.Timeout()))

    def close(self) -> pb.Record:
        return self.submit(OPERATOR, pb.Command(close_table=pb.CloseTable()))

    def table_view(self) -> pb.TableView:
        return views.table_view(self.state, self.sequence, self.now_ms, {})

    def seat_view(self, player_id: str) -> pb.SeatView | None:
        return views.seat_view(self.state, player_id)

    def submit(self, actor: pb.Actor, command: pb.Command) -> pb.Record:
        """Decide a command, then clear any transfer that it sent."""
        record = self._commit(actor, command)
        for transfer in self.state.accounts.unresolved():
            self.taken[transfer.owner_id] += transfer.amount
            self._commit(SERVICE, pb.Command(resolve=pb.TransferOutcome(transfer=transfer)))
        return record

    def keep(self, state: Table) -> None:
        """Go on from this state."""
        self.state, self.snapshot = state, _encode(state)

    def _commit(self, actor: pb.Actor, command: pb.Command) -> pb.Record:
        head = msgspec.structs.replace(
            self._head, state=_decode(self.snapshot) if self.snapshot else None
        )
        nonce = (self.sequence + 1).to_bytes(NONCE_BYTES)
        record = records.begin(self.book, head, actor, command, self.now_ms, nonce=nonce)
        records.decide(head, record, self.draw)
        # Nothing is stored, so nothing is hashed.
        records.advance(head, record, b"")
        assert head.table is not None
        self._head = head
        self.keep(head.table)
        self.on_record(record)
        return record

    def _receive(
        self, kind: pb.TransferKind.ValueType, owner_id: str, amount: int, seat: int | None
    ) -> pb.Record:
        """A table records its refusal of a transfer; here that is raised as well."""
        currency, pool = self.state.config.currency, self.state.config.pool
        transfer = pb.Transfer(
            transfer_id=f"offline-{self.sequence + 1}",
            kind=kind,
            source=names.wallet_book(owner_id, currency),
            destination=self.book,
            amount=amount,
            currency=currency,
            owner_id=owner_id,
            seat=seat,
            sent_ms=self.now_ms,
            pool_id=pool.pool_id if pool and kind == pb.TRANSFER_KIND_BUY_IN else "",
        )
        record = self.submit(SERVICE, pb.Command(receive=transfer))
        outcome = record.events[0].transfer_received
        if outcome.refusal:
            raise Refusal(outcome.refusal, outcome.detail)
        self.brought[owner_id] += amount
        return record
