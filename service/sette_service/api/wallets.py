"""WalletService: payments, balances and statements."""

import re

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger import statement
from sette_ledger.accounts import TRANSIT
from sette_ledger.money import MAX_WALLET_AMOUNT, check_amount, check_currency
from sette_ledger.wallet import WALLET
from sette_service.api import paging
from sette_service.api.routes import ANY_ROLE, rpc
from sette_service.books import Request
from sette_service.core import Core
from sette_service.sealed import Snapshot
from sette_service.tokens import Caller

_OWNER_ID = re.compile(f"p[0-9a-f]{{24}}|{names.HOUSE}|{names.OPERATOR}")


@rpc(pb.DepositRequest, pb.ROLE_OPERATOR)
async def deposit(core: Core, caller: Caller, request: pb.DepositRequest) -> pb.DepositResponse:
    wallet, line = await _pay(core, caller, request, pb.Command(deposit=_payment(request)))
    return pb.DepositResponse(wallet=wallet, line=line)


@rpc(pb.WithdrawRequest, pb.ROLE_OPERATOR)
async def withdraw(core: Core, caller: Caller, request: pb.WithdrawRequest) -> pb.WithdrawResponse:
    wallet, line = await _pay(core, caller, request, pb.Command(withdraw=_payment(request)))
    return pb.WithdrawResponse(wallet=wallet, line=line)


@rpc(pb.GetWalletRequest, *ANY_ROLE)
async def get_wallet(
    core: Core, caller: Caller, request: pb.GetWalletRequest
) -> pb.GetWalletResponse:
    book = book_of(core, caller, request.wallet)
    return pb.GetWalletResponse(wallet=view_of(book, await core.books.load(book)))


@rpc(pb.GetStatementRequest, *ANY_ROLE)
async def get_statement(
    core: Core, caller: Caller, request: pb.GetStatementRequest
) -> pb.GetStatementResponse:
    book, size = book_of(core, caller, request.wallet), paging.size(request.page_size)
    response = pb.GetStatementResponse()
    after = paging.last_number(book, request.page_token)
    async for stored in core.history.records(book, after, None):
        if line := statement.line_of(pb.Record.FromString(stored.body)):
            if len(response.lines) == size:
                response.next_page_token = paging.token(book, line.sequence - 1)
                break
            response.lines.append(line)
    return response


def book_of(core: Core, caller: Caller, name: pb.WalletName) -> str:
    """The wallet named, if the caller may see it."""
    if name.HasField("player"):
        owner_id = core.keys.opaque_id(names.check_id("player", name.player))
    elif name.HasField("owner_id"):
        owner_id = name.owner_id
        if not _OWNER_ID.fullmatch(owner_id):
            raise Refusal(pb.REASON_INVALID_ID, "owner_id must be an opaque id, house or operator")
    elif caller.role == pb.ROLE_PLAYER:
        owner_id = caller.id
    else:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "the wallet needs a player or an owner_id")
    if caller.role == pb.ROLE_PLAYER and owner_id != caller.id:
        raise Refusal(pb.REASON_NOT_YOURS, "a player may name only their own wallet")
    return names.wallet_book(owner_id, check_currency(name.currency))


def view_of(book: str, snapshot: Snapshot) -> pb.Wallet:
    owner_id, currency = names.owner_and_currency_of(book)
    view = pb.Wallet(owner_id=owner_id, currency=currency, sequence=snapshot.sequence)
    if state := snapshot.state:
        view.balance, view.in_transit = state.accounts[WALLET], state.accounts[TRANSIT]
    return view


def _payment(request: pb.DepositRequest | pb.WithdrawRequest) -> pb.Payment:
    # Checked before `submit`, so that a slip does not use the reference up for ever.
    amount = check_amount("amount", request.amount, MAX_WALLET_AMOUNT)
    return pb.Payment(amount=amount, reference=names.check_id("reference", request.reference))


async def _pay(
    core: Core,
    caller: Caller,
    request: pb.DepositRequest | pb.WithdrawRequest,
    command: pb.Command,
) -> tuple[pb.Wallet, pb.StatementLine | None]:
    book = book_of(core, caller, request.wallet)
    record, snapshot = await core.books.submit(caller, Request(book, command, request.request_id))
    return view_of(book, snapshot), statement.line_of(record)
