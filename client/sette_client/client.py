"""One caller's way to the service."""

import asyncio
import copy
import secrets
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from functools import partial
from typing import Any, Self

import grpc
from google.protobuf.message import Message

from sette import v1 as pb
from sette_client.errors import SetteError
from sette_client.fairness import KEPT_LEFT_OUT, Mismatch, Witness
from sette_client.retries import Bearer, Clock, Retries, Token, stamped
from sette_client.transport import TRY_TIMEOUT_S, Tls, Transport
from sette_rng import MAX_CUT_BYTES

_CARRY_A_CUT = (pb.ACTION_KIND_START, pb.ACTION_KIND_BET)
_CUT_BYTES = 16
_PAGE_SIZE = 500
_FEED_POLL_S = 0.5


class Client:
    """Calls the workers at `addresses`, moving to another when one fails.

    A table's calls go to one of them, on which all clients with the same addresses agree.

    `token` is a JWT, or a function that gives one and is called again when it has expired. A call
    whose outcome is unknown is sent again, under the same request id, for `retry_for_s` seconds.
    Every failure is a `SetteError`. Amounts are minor units.

    A `brand` says whose subject `player` is, or narrows a feed or an export. By default it is the
    token's own; if the token has none, a subject is of the default brand and nothing is narrowed.

    With `batch`, the table calls and watches of this client, and of all that `with_token` makes
    from it, share one `Play` stream to each worker. Without it, each is an RPC of its own.

    `cuts_left_out` has the table and number of the latest draws that `watch` saw shuffled without
    a cut that this caller had sent, but that the service had not been seen to accept.
    """

    def __init__(
        self,
        addresses: str | Sequence[str],
        token: Token,
        *,
        tls: Tls | None = None,
        retry_for_s: float = 30,
        batch: bool = True,
    ) -> None:
        self._transport = Transport(
            [addresses] if isinstance(addresses, str) else addresses, tls, batch=batch
        )
        self._clock = Clock()
        self._retry_for_s = retry_for_s
        self._owns_channels = True
        self._become(token)

    def with_token(self, token: Token) -> Self:
        """A client for another caller. It uses this one's channels, for as long as they last."""
        other = copy.copy(self)
        other._owns_channels = False
        other._become(token)
        return other

    async def close(self) -> None:
        if self._owns_channels:
            await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def create_table(
        self, config: pb.TableConfig, table_id: str = "", *, allow_player_edge: bool = False
    ) -> pb.TableView:
        return await self._table(
            pb.CreateTableRequest(
                table_id=table_id, config=config, allow_player_edge=allow_player_edge
            )
        )

    async def close_table(self, table_id: str) -> pb.TableView:
        return await self._table(pb.CloseTableRequest(table_id=table_id))

    async def fund_house(self, table_id: str, amount: int, currency: str) -> pb.TableView:
        return await self._table(
            pb.FundHouseRequest(table_id=table_id, amount=amount, currency=currency)
        )

    async def create_pool(
        self,
        pool_id: str,
        config: pb.TableConfig,
        *,
        solo: bool = False,
        house_stack: int = 0,
        allow_player_edge: bool = False,
    ) -> pb.PoolView:
        request = pb.CreatePoolRequest(
            pool_id=pool_id,
            config=config,
            solo=solo,
            house_stack=house_stack,
            allow_player_edge=allow_player_edge,
        )
        pool: pb.PoolView = (await self.call(request)).pool
        return pool

    async def list_pools(self, *, include_closed: bool = False) -> list[pb.PoolView]:
        pages = self._pages(pb.ListPoolsRequest(include_closed=include_closed))
        return [pool async for page in pages for pool in page.pools]

    async def get_pool(self, pool_id: str) -> pb.GetPoolResponse:
        """With all its open tables."""
        pages = [page async for page in self._pages(pb.GetPoolRequest(pool_id=pool_id))]
        tables = [table for page in pages for table in page.tables]
        return pb.GetPoolResponse(pool=pages[-1].pool, tables=tables)

    async def list_lobby(self, currency: str = "") -> pb.ListLobbyResponse:
        """The open pools, and summaries of the open tables that belong to none."""
        lobby = pb.ListLobbyResponse()
        async for page in self._pages(pb.ListLobbyRequest(currency=currency)):
            lobby.pools.extend(page.pools)
            lobby.tables.extend(page.tables)
        return lobby

    async def quick_seat(self, pool_id: str, amount: int, currency: str) -> pb.Update:
        """Sit at any table of a pool. A player who has a seat there gets it, and pays nothing."""
        return await self._update(
            pb.QuickSeatRequest(pool_id=pool_id, amount=amount, currency=currency)
        )

    async def seats(self, player: str | None = None, *, brand: str = "") -> list[pb.PlayerSeat]:
        """Where `player`, a token's subject, sits. A player reads their own with `seats()`."""
        request = pb.GetSeatsRequest(
            player=None if player is None else pb.PlayerName(player=player, brand=brand)
        )
        return list((await self.call(request)).seats)

    async def list_tables(
        self, *, currency: str = "", with_free_seat: bool = False, include_closed: bool = False
    ) -> list[pb.TableView]:
        request = pb.ListTablesRequest(
            currency=currency, with_free_seat=with_free_seat, include_closed=include_closed
        )
        return [table async for page in self._pages(request) for table in page.tables]

    async def get_table(self, table_id: str) -> pb.Update:
        return await self._update(pb.GetTableRequest(table_id=table_id))

    async def deposit(
        self,
        player: str | None,
        amount: int,
        currency: str,
        *,
        reference: str,
        owner_id: str = "",
        brand: str = "",
    ) -> pb.Wallet:
        """Pay into the wallet of `player`, a token's subject, or else of `owner_id`."""
        name = _wallet_name(player, owner_id, currency, brand)
        return await self._wallet(
            pb.DepositRequest(wallet=name, amount=amount, reference=reference)
        )

    async def withdraw(
        self,
        player: str | None,
        amount: int,
        currency: str,
        *,
        reference: str,
        owner_id: str = "",
        brand: str = "",
    ) -> pb.Wallet:
        name = _wallet_name(player, owner_id, currency, brand)
        return await self._wallet(
            pb.WithdrawRequest(wallet=name, amount=amount, reference=reference)
        )

    async def wallet(
        self, player: str | None = None, currency: str = "", *, owner_id: str = "", brand: str = ""
    ) -> pb.Wallet:
        """A player reads their own with `wallet(currency="EUR")`."""
        return await self._wallet(
            pb.GetWalletRequest(wallet=_wallet_name(player, owner_id, currency, brand))
        )

    async def statement(
        self, player: str | None = None, currency: str = "", *, owner_id: str = "", brand: str = ""
    ) -> list[pb.StatementLine]:
        request = pb.GetStatementRequest(wallet=_wallet_name(player, owner_id, currency, brand))
        return [line async for page in self._pages(request) for line in page.lines]

    async def sit(
        self, table_id: str, amount: int, currency: str, *, seat: int | None = None
    ) -> pb.Update:
        return await self._update(
            pb.SitRequest(table_id=table_id, amount=amount, currency=currency, seat=seat)
        )

    async def top_up(self, table_id: str, amount: int, currency: str) -> pb.Update:
        return await self._update(
            pb.TopUpRequest(table_id=table_id, amount=amount, currency=currency)
        )

    async def act(
        self, table_id: str, action: pb.Action | pb.LegalAction, *, amount: int | None = None
    ) -> pb.Update:
        """Do a legal action. A start, bet or cut gets a random cut, if the seat may give one."""
        chosen = action.action if isinstance(action, pb.LegalAction) else action
        request = pb.ActRequest(table_id=table_id, action=chosen)
        action = request.action
        if amount is not None:
            action.amount = amount
        wants_cut = action.kind in _CARRY_A_CUT and not action.HasField("cut")
        if wants_cut and (commitment := await self._commitment_to_cut(table_id, action)):
            action.cut.commitment = commitment
        if action.cut.commitment and not action.cut.value:
            action.cut.value = self._cut_value(table_id, action.cut.commitment)
        try:
            return await self._update(request)
        except SetteError as error:
            if error.reason != "CUT_CLOSED" or not wants_cut:
                raise
            # The seat has cut meanwhile, perhaps from another device.
            action.ClearField("cut")
            return await self._update(request)

    async def watch(self, table_id: str, after: int | None = None) -> AsyncGenerator[pb.Update]:
        """Every change after `after`, or from now, once and in order, until the table has closed.

        Raises `DRAW_MISMATCH` if a revealed seed contradicts the commitment, the cuts or the cards.
        """
        witness = Witness(table_id, partial(self._note_left_out, table_id))
        if table_id in self._sent_cuts:
            witness.sent(self._sent_cuts[table_id])
        if table_id in self._accepted_cuts:
            witness.gave(self._accepted_cuts[table_id])
        witnesses = self._witnesses.setdefault(table_id, [])
        witnesses.append(witness)
        try:
            request = pb.WatchRequest(table_id=table_id, after_sequence=after)
            async with aclosing(self.stream(request)) as responses:
                async for response in responses:
                    with _reporting_mismatch(table_id):
                        witness.see(response.update)
                    yield response.update
        finally:
            witnesses.remove(witness)
            if not witnesses:
                del self._witnesses[table_id]

    async def export(self, *, brand: str = "") -> AsyncGenerator[bytes]:
        """The bytes of a trail file. If it breaks off, discard them: an export has no resume."""
        async with aclosing(self.stream(pb.ExportRequest(brand=brand))) as responses:
            async for response in responses:
                yield response.chunk

    async def feed(
        self, cursor: str = "", *, follow: bool = True, brand: str = ""
    ) -> AsyncGenerator[pb.ReadFeedResponse]:
        """Pages of settled rounds, sales and wallet movements after `cursor`, or from the first.

        Save a page's `cursor` with its `items`. Without `follow`, it ends once it has caught up.
        """
        while True:
            request = pb.ReadFeedRequest(cursor=cursor, page_size=_PAGE_SIZE, brand=brand)
            page = await self.call(request)
            if page.cursor != cursor:
                cursor = page.cursor
                yield page
            if page.caught_up:
                if not follow:
                    return
                await asyncio.sleep(_FEED_POLL_S)

    async def receipt(self, table_id: str, round_: int) -> bytes:
        """One finished round, as a signed trail file for `sette verify`."""
        response = await self.call(pb.GetReceiptRequest(table_id=table_id, round=round_))
        return bytes(response.receipt)

    async def call(self, request: Message) -> Any:
        """Make the RPC that takes this request, filling in a missing id and issue time."""
        request = stamped(request, self._clock)
        retries = Retries(self._transport, self._bearer, self._retry_for_s)
        # Here and not in `act`, as a request whose answer was lost is sent again through `call`.
        cutting = _table_and_cut(request)
        if cutting:
            self._note_cut_sent(*cutting)
        while True:
            token, address = await self._bearer.token(), retries.address_for(request)
            try:
                response = await self._transport.call(address, request, token)
            except SetteError as error:
                await retries.recover(error, address, token)
            else:
                self._note_view(response, fresh=True)
                if cutting:
                    self._note_cut_accepted(*cutting)
                return response

    async def stream(self, request: Message) -> AsyncGenerator[Any]:
        """As `call`, for an RPC that streams. Once it has begun, only a watch can be resumed."""
        request = stamped(request, self._clock)
        retries = Retries(self._transport, self._bearer, self._retry_for_s)
        resumable = True
        while True:
            token, address = await self._bearer.token(), retries.address_for(request)
            opened_at = time.monotonic()
            try:
                async with aclosing(self._transport.stream(address, request, token)) as responses:
                    async for response in responses:
                        retries.reset()
                        self._note_view(response, fresh=False)
                        if isinstance(request, pb.WatchRequest):
                            request.after_sequence = response.update.sequence
                        else:
                            resumable = False
                        yield response
                return
            except SetteError as error:
                if not resumable:
                    raise
                if time.monotonic() - opened_at > TRY_TIMEOUT_S:
                    retries.reset()  # it was connected, to a quiet table
                await retries.recover(error, address, token)

    def _become(self, token: Token) -> None:
        self._bearer = Bearer(token)
        self.cuts_left_out: deque[tuple[str, int]] = deque(maxlen=KEPT_LEFT_OUT)
        # By table. The first three are kept only while the caller has a seat there.
        self._views: dict[str, pb.Update] = {}
        self._sent_cuts: dict[str, pb.Cut] = {}
        self._accepted_cuts: dict[str, pb.Cut] = {}
        self._witnesses: dict[str, list[Witness]] = {}

    def _note_view(self, response: Any, *, fresh: bool) -> None:
        if isinstance(response, pb.ListTablesResponse) and response.tables:
            self._clock.saw(response.tables[-1].now_ms, fresh=fresh)
        update = getattr(response, "update", None)
        table = getattr(response if update is None else update, "table", None)
        if not isinstance(table, pb.TableView):
            return
        self._clock.saw(table.now_ms, fresh=fresh)
        known = self._views.get(table.table_id)
        if update is None or (known and known.table.sequence > table.sequence):
            return
        if update.HasField("seat"):
            self._views[table.table_id] = update
        else:
            self._views.pop(table.table_id, None)
            self._sent_cuts.pop(table.table_id, None)
            self._accepted_cuts.pop(table.table_id, None)

    def _cut_value(self, table_id: str, commitment: bytes) -> bytes:
        """One for each draw, or a service could ignore cuts until it was sent one that it liked."""
        sent = self._sent_cuts.get(table_id)
        if sent is not None and sent.commitment == commitment:
            return sent.value
        return secrets.token_bytes(_CUT_BYTES)

    def _note_cut_sent(self, table_id: str, cut: pb.Cut) -> None:
        if not 0 < len(cut.value) <= MAX_CUT_BYTES:
            return  # It will be refused, and must not be sent again in place of a random one.
        self._sent_cuts[table_id] = cut
        for witness in self._witnesses.get(table_id, ()):
            witness.sent(cut)

    def _note_left_out(self, table_id: str, draw: int) -> None:
        if (table_id, draw) not in self.cuts_left_out:
            self.cuts_left_out.append((table_id, draw))

    def _note_cut_accepted(self, table_id: str, cut: pb.Cut) -> None:
        self._accepted_cuts[table_id] = cut
        with _reporting_mismatch(table_id):
            for witness in self._witnesses.get(table_id, ()):
                witness.gave(cut)

    async def _commitment_to_cut(self, table_id: str, action: pb.Action) -> bytes:
        """Empty if the seat may not cut."""
        view = self._views.get(table_id, pb.Update())
        if all(legal.action.decision != action.decision for legal in view.seat.legal_actions):
            view = await self.get_table(table_id)
        return next(
            (
                legal.action.cut.commitment
                for legal in view.seat.legal_actions
                if legal.action.kind == pb.ACTION_KIND_CUT and view.table.round == action.round
            ),
            b"",
        )

    async def _pages(self, request: Any) -> AsyncGenerator[Any]:
        request.page_size = _PAGE_SIZE
        while True:
            page = await self.call(request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def _table(self, request: Message) -> pb.TableView:
        table: pb.TableView = (await self.call(request)).table
        return table

    async def _update(self, request: Message) -> pb.Update:
        update: pb.Update = (await self.call(request)).update
        return update

    async def _wallet(self, request: Message) -> pb.Wallet:
        wallet: pb.Wallet = (await self.call(request)).wallet
        return wallet


def _table_and_cut(request: Message) -> tuple[str, pb.Cut] | None:
    if isinstance(request, pb.ActRequest) and request.action.HasField("cut"):
        return request.table_id, request.action.cut
    return None


def _wallet_name(player: str | None, owner_id: str, currency: str, brand: str) -> pb.WalletName:
    if player and owner_id:
        raise ValueError("a wallet is named by its player or by its owner_id, not by both")
    name = pb.WalletName(currency=currency, brand=brand)
    if owner_id:
        name.owner_id = owner_id
    elif player is not None:
        name.player = player
    return name


@contextmanager
def _reporting_mismatch(table_id: str) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        detail = f"table {table_id}, {mismatch}"
        raise SetteError("DRAW_MISMATCH", grpc.StatusCode.DATA_LOSS, detail) from None
