"""WalletService: payments and their corrections, balances and statements."""

import contextlib

from sette import v1 as pb
from sette_book import names
from sette_book.permanent_ids import REVERSAL, adjustment_id, check_reference, digest, payment_id
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_ledger import platform_calls, statement
from sette_ledger.accounts import TRANSIT
from sette_ledger.money import MAX_WALLET_AMOUNT, check_amount, check_currency
from sette_ledger.wallet import Wallet, free_balance, parties_to, seamless
from sette_service.api import scopes
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request
from sette_service.services import Services
from sette_service.store import leases


async def deposit(
    services: Services, caller: Caller, request: pb.DepositRequest
) -> pb.DepositResponse:
    wallet, line = await _pay(services, caller, request, pb.Command(deposit=_payment(request)))
    return pb.DepositResponse(wallet=wallet, line=line)


async def withdraw(
    services: Services, caller: Caller, request: pb.WithdrawRequest
) -> pb.WithdrawResponse:
    wallet, line = await _pay(services, caller, request, pb.Command(withdraw=_payment(request)))
    return pb.WithdrawResponse(wallet=wallet, line=line)


async def get_wallet(
    services: Services, caller: Caller, request: pb.GetWalletRequest
) -> pb.GetWalletResponse:
    book = book_of(services, caller, request.wallet)
    return pb.GetWalletResponse(wallet=await present_view(services, book, caller.launch_id))


async def find_payment(
    services: Services, caller: Caller, request: pb.FindPaymentRequest
) -> pb.FindPaymentResponse:
    book = book_of(services, caller, request.wallet)
    payment, reversal = await _payment_under(services, book, request.reference)
    return pb.FindPaymentResponse(
        line=statement.line_of(payment), reversal=statement.line_of(reversal) if reversal else None
    )


async def reverse_deposit(
    services: Services, caller: Caller, request: pb.ReverseDepositRequest
) -> pb.ReverseDepositResponse:
    book = book_of(services, caller, request.wallet)
    paid, earlier = await _payment_under(services, book, request.reference)
    if not paid.command.HasField("deposit"):
        raise Refusal(pb.REASON_UNKNOWN_PAYMENT, "the reference names a withdrawal")
    record = earlier
    if record is None:
        reversal = pb.Payment(
            amount=paid.command.deposit.amount,
            reference=REVERSAL + request.reference,
            reason=request.reason,
        )
        command = pb.Command(withdraw=reversal)
        record, _ = await services.books.submit(caller, Request(book, command, request.request_id))
    if (record.actor.id, record.request_id) != (caller.id, request.request_id):
        detail = f"the deposit was reversed by record {record.sequence} of the wallet"
        raise Refusal(pb.REASON_ALREADY_REVERSED, detail)
    wallet = view_of(book, await services.books.load(book))
    return pb.ReverseDepositResponse(wallet=wallet, line=statement.line_of(record))


async def adjust_wallet(
    services: Services, caller: Caller, request: pb.AdjustWalletRequest
) -> pb.AdjustWalletResponse:
    book = book_of(services, caller, request.wallet)
    player_id, currency = names.owner_and_currency_of(book)
    order = pb.Adjustment(
        player_id=player_id,
        amount=request.amount,
        reference=check_reference(request.reference),
        reason=request.reason,
    )
    payer, payee = (names.wallet_book(owner, currency) for owner in parties_to(order))
    # The wallet that pays remembers the reference, so one used the other way is in the other.
    # No commit reads two books, so a lease keeps such a pair from being decided at once.
    holder = digest(payer, caller.id, request.request_id)
    async with leases.holding(services.store, book, adjustment_id(order), holder) as not_after_ms:
        for either in (payer, payee):
            earlier = await services.books.recall(either, adjustment_id(order))
            if earlier and earlier.command.adjust != order:
                raise Refusal(pb.REASON_REFERENCE_REUSED, "the reference names another adjustment")
        asked = Request(
            payer, pb.Command(adjust=order), request.request_id, not_after_ms=not_after_ms
        )
        asked.launch, asked.prior_refusal = await services.platforms.launch_to_debit(payer)
        with scopes.drawing_on_house(caller) if order.amount > 0 else contextlib.nullcontext():
            record, _ = await services.books.submit(caller, asked)
    transfer = await services.calls.transfer_of(record)
    # It is committed, and the money will follow.
    with contextlib.suppress(Refusal):
        await services.relay.carry(transfer)
    await services.calls.await_payouts(book)
    house = names.wallet_book(names.HOUSE, currency)
    return pb.AdjustWalletResponse(
        wallet=await present_view(services, book),
        house=None if scopes.limit_of(caller) else view_of(house, await services.books.load(house)),
    )


def book_of(services: Services, caller: Caller, name: pb.WalletName) -> str:
    """The wallet named, if the caller may see it."""
    subject = name.player if name.HasField("player") else None
    opaque_id = name.owner_id if name.HasField("owner_id") else None
    owner_id = owner_of(services, caller, subject, opaque_id, name.brand)
    return names.wallet_book(owner_id, check_currency(name.currency))


def owner_of(
    services: Services, caller: Caller, subject: str | None, owner_id: str | None, brand: str = ""
) -> str:
    """The id of whoever is named, if the caller may name them."""
    if subject is not None:
        owner_id = services.id_of(names.check_foreign_id("player", subject), brand or caller.brand)
    elif owner_id is not None:
        if not (names.is_opaque_id(owner_id) or owner_id in (names.HOUSE, names.OPERATOR)):
            raise Refusal(pb.REASON_INVALID_ID, "the id must be an opaque id, house or operator")
    elif caller.role == pb.ROLE_PLAYER:
        owner_id = caller.id
    else:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "name a player, by subject or by opaque id")
    if caller.role == pb.ROLE_PLAYER and owner_id != caller.id:
        raise Refusal(pb.REASON_NOT_YOURS, "a player may name only themselves")
    return owner_id


def view_of(book: str, snapshot: Snapshot) -> pb.Wallet:
    owner_id, currency = names.owner_and_currency_of(book)
    view = pb.Wallet(owner_id=owner_id, currency=currency, sequence=snapshot.sequence)
    if isinstance(state := snapshot.state, Wallet):
        view.frozen = state.frozen
        view.balance, view.in_transit = free_balance(state), state.accounts[TRANSIT]
        view.pending.extend(state.dealings.calls)
        view.pending_amount = platform_calls.owed(view.pending)
    return view


async def present_view(services: Services, book: str, launch_id: str = "") -> pb.Wallet:
    """With the platform's balance, if one keeps it."""
    if (link := services.platforms.link_of(book)) is None:
        return view_of(book, await services.books.load(book))
    status, balance = await services.platforms.balance(book, link, launch_id)
    view = view_of(book, snapshot := await services.books.load(book))
    view.seamless, view.balance = True, 0
    if status == platform_calls.OK and balance is not None:
        view.balance = min(balance, MAX_WALLET_AMOUNT)
        services.calls.hurry(book, snapshot)
    else:
        view.platform_trouble = platform_calls.BAD_ANSWER if status == platform_calls.OK else status
    return view


async def _payment_under(
    services: Services, book: str, reference: str
) -> tuple[pb.Record, pb.Record | None]:
    """The record of a deposit or withdrawal, and that of its reversal."""
    payment = await services.books.recall(book, payment_id(check_reference(reference)))
    if payment is None:
        raise Refusal(pb.REASON_UNKNOWN_PAYMENT, f"the wallet has no payment {reference!a}")
    return payment, await services.books.recall(book, payment_id(REVERSAL + reference))


def _payment(request: pb.DepositRequest | pb.WithdrawRequest) -> pb.Payment:
    # Checked before `submit`, so that a slip does not use the reference up for ever.
    amount = check_amount("amount", request.amount, MAX_WALLET_AMOUNT)
    return pb.Payment(amount=amount, reference=check_reference(request.reference))


async def _pay(
    services: Services,
    caller: Caller,
    request: pb.DepositRequest | pb.WithdrawRequest,
    command: pb.Command,
) -> tuple[pb.Wallet, pb.StatementLine | None]:
    book = book_of(services, caller, request.wallet)
    if services.platforms.link_of(book):
        # Here too, or the reference would be used up, and the wallet would keep it for ever.
        raise seamless()
    record, snapshot = await services.books.submit(
        caller, Request(book, command, request.request_id)
    )
    return view_of(book, snapshot), statement.line_of(record)
