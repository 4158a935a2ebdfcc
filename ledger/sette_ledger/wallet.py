"""The wallet book: one owner's money in one currency."""

from sette import v1 as pb
from sette_book import control, names
from sette_book.permanent_ids import REVERSAL, check_reference
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_book.stored import Stored
from sette_ledger import gap, limits, platform_calls, transfers
from sette_ledger.accounts import CASHIER, Accounts
from sette_ledger.accounts import WALLET as WALLET
from sette_ledger.mirror import ADJUSTMENT, Mirror
from sette_ledger.money import MAX_TABLE_AMOUNT, MAX_WALLET_AMOUNT, check_amount

# Deposits less withdrawals over a wallet's life, kept well inside a 64-bit balance.
_MAX_NET_DEPOSITS = 10**18


class Wallet(Stored, tag="wallet"):
    owner_id: str
    accounts: Accounts
    counts: limits.Counts = {}
    # After a recovery, until the operator has compared it with the cashier's own records.
    frozen: bool = False
    # An encoded `PlatformState`; empty unless dealings with a platform are open.
    platform: bytes = b""

    @property
    def dealings(self) -> pb.PlatformState:
        return pb.PlatformState.FromString(self.platform)


def restore(book: str, carried: pb.Carried) -> Wallet:
    owner_id, currency = names.owner_and_currency_of(book)
    accounts = Accounts.restore(currency, carried)
    platform = carried.platform.SerializeToString()
    return Wallet(owner_id, accounts, limits.restore(carried), carried.frozen, platform)


def decide(wallet: Wallet | None, step: Step, *, counts_cash_outs: bool = False) -> Wallet:
    wallet = wallet or restore(step.record.book, pb.Carried())
    mirror, carried = (
        Mirror(wallet.accounts, wallet.counts, wallet.platform, step),
        step.record.carried,
    )
    _obey(wallet, mirror, step, step.record.command)
    if counts_cash_outs:
        limits.count_cash_out(wallet.counts, step, step.record.command.receive)
    if _is_seamless(step) and wallet.owner_id != names.HOUSE:
        mirror.sweep()
    wallet.accounts.carry(carried)
    limits.carry(wallet.counts, carried)
    carried.frozen, wallet.platform = wallet.frozen, mirror.state.SerializeToString()
    if wallet.platform:
        carried.platform.CopyFrom(mirror.state)
    return wallet


def wake_ms(wallet: Wallet) -> int:
    """When a call to the platform next needs a worker; zero if none does."""
    return platform_calls.wake_ms(wallet.dealings, frozen=wallet.frozen) if wallet.platform else 0


def _obey(wallet: Wallet, mirror: Mirror, step: Step, command: pb.Command) -> None:
    match command.WhichOneof("kind"):
        case "deposit" | "withdraw" if _is_seamless(step):
            raise seamless()
        case "deposit":
            _deposit(wallet.accounts, step, command.deposit)
            limits.take(wallet.counts, step, pb.LIMIT_KIND_DEPOSIT, command.deposit.amount)
        case "withdraw":
            if not command.withdraw.reference.startswith(REVERSAL):
                _check_not_frozen(wallet)
            _withdraw(wallet, step, command.withdraw)
        case "buy_in":
            _check_not_frozen(wallet)
            _buy_in(wallet, mirror, step, command.buy_in)
        case "adjust":
            _adjust(wallet, mirror, step, command.adjust)
        case "receive":
            step.require(pb.ROLE_SERVICE)
            transfers.accept(wallet.accounts, step, WALLET, command.receive)
            if wallet.owner_id != names.HOUSE:
                mirror.received(command.receive)
        case "resolve":
            transfers.resolve(wallet.accounts, step, command.resolve, refund_to=WALLET)
            if command.resolve.transfer.sitting.sitting_id:
                mirror.resolved(command.resolve)
            elif command.resolve.refusal:
                limits.give_back(wallet.counts, command.resolve.transfer)
        case "platform_answer":
            mirror.hear(command.platform_answer)
        case "send_bet":
            mirror.send(command.send_bet)
        case "attend_call":
            mirror.attend(command.attend_call, frozen=wallet.frozen)
        case "recover":
            _recover(wallet, mirror, step, command.recover)
        case "bridge_gap":
            _bridge(wallet, step, command.bridge_gap)
            mirror.state.CopyFrom(command.bridge_gap.state.platform)
        case "unfreeze":
            step.require(pb.ROLE_OPERATOR)
            _set_frozen(wallet, step, command.unfreeze.reason, frozen=False)
        case _:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, "a wallet takes no such command")


def seamless() -> Refusal:
    return Refusal(pb.REASON_SEAMLESS_WALLET, "the brand's platform keeps this balance")


def _is_seamless(step: Step) -> bool:
    return step.record.facts.platform_timeout_ms > 0


def transfer_for(buy_in: pb.BuyIn, owner_id: str, currency: str) -> pb.Transfer:
    """What a buy-in would send, so that its table can be asked before any money moves."""
    return pb.Transfer(
        kind=pb.TRANSFER_KIND_TOP_UP if buy_in.top_up else pb.TRANSFER_KIND_BUY_IN,
        destination=names.table_book(buy_in.table_id),
        amount=check_amount("amount", buy_in.amount, MAX_TABLE_AMOUNT),
        currency=currency,
        owner_id=owner_id,
        seat=buy_in.seat if buy_in.HasField("seat") else None,
        pool_id=buy_in.pool_id,
    )


def parties_to(order: pb.Adjustment) -> tuple[str, str]:
    """Who pays an adjustment, and who is paid."""
    if order.player_id in (names.HOUSE, names.OPERATOR):
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "only a player's wallet can be adjusted")
    return (names.HOUSE, order.player_id) if order.amount > 0 else (order.player_id, names.HOUSE)


def _deposit(accounts: Accounts, step: Step, payment: pb.Payment) -> None:
    amount = _check_payment(step, payment.reference, payment.amount)
    if accounts[WALLET] + amount > MAX_WALLET_AMOUNT:
        raise Refusal(pb.REASON_BALANCE_OVER_CAP, f"a wallet may hold {MAX_WALLET_AMOUNT} at most")
    if amount - accounts[CASHIER] > _MAX_NET_DEPOSITS:
        raise Refusal(pb.REASON_BALANCE_OVER_CAP, f"net deposits may reach {_MAX_NET_DEPOSITS}")
    accounts.move(step, pb.ENTRY_KIND_DEPOSIT, CASHIER, WALLET, amount)
    step.emit(deposited=payment)


def _withdraw(wallet: Wallet, step: Step, payment: pb.Payment) -> None:
    accounts, reference = wallet.accounts, payment.reference.removeprefix(REVERSAL)
    amount = _check_payment(step, reference, payment.amount)
    _check_funds(wallet, amount)
    accounts.move(step, pb.ENTRY_KIND_WITHDRAWAL, WALLET, CASHIER, amount)
    step.emit(withdrawn=payment)
    if reference != payment.reference:
        _record_debit(accounts, step, "reverse_deposit", payment.reason, amount)


def _adjust(wallet: Wallet, mirror: Mirror, step: Step, order: pb.Adjustment) -> None:
    step.require(pb.ROLE_OPERATOR)
    accounts, (payer, payee) = wallet.accounts, parties_to(order)
    if wallet.owner_id != payer:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "an adjustment goes to the wallet that pays")
    transfer = pb.Transfer(
        kind=pb.TRANSFER_KIND_ADJUSTMENT,
        destination=names.wallet_book(payee, accounts.currency),
        amount=check_amount("amount", abs(order.amount), MAX_TABLE_AMOUNT),
        owner_id=order.player_id,
        reference=check_reference(order.reference),
    )
    if _is_seamless(step) and payer == names.HOUSE:
        # So that even a recovery, which knows of no brands, passes it on to the platform.
        transfer.sitting.game_code = ADJUSTMENT
    elif _is_seamless(step):
        _check_not_frozen(wallet)
        mirror.ask_for(transfer)
        asked = f"{transfer.amount} {accounts.currency} asked of the platform"
        control.record(step, "adjust_wallet", order.reason, "nothing asked", asked)
        return
    _check_funds(
        wallet, transfer.amount, "the house's wallet" if order.amount > 0 else "the wallet"
    )
    transfers.send(accounts, step, WALLET, transfer)
    _record_debit(accounts, step, "adjust_wallet", order.reason, transfer.amount)


def _record_debit(accounts: Accounts, step: Step, what: str, reason: str, amount: int) -> None:
    before, after = (f"balance {accounts[WALLET] + n} {accounts.currency}" for n in (amount, 0))
    control.record(step, what, reason, before, after)


def _buy_in(wallet: Wallet, mirror: Mirror, step: Step, buy_in: pb.BuyIn) -> None:
    if wallet.owner_id == names.HOUSE:
        # The service funds the tables of pools.
        step.require(pb.ROLE_OPERATOR, pb.ROLE_SERVICE)
    else:
        step.require(pb.ROLE_PLAYER)
        if step.record.actor.id != wallet.owner_id:
            raise Refusal(pb.REASON_NOT_YOURS, "only its owner buys in from a wallet")
    transfer = transfer_for(buy_in, wallet.owner_id, wallet.accounts.currency)
    limits.take(wallet.counts, step, pb.LIMIT_KIND_BUY_IN, transfer.amount)
    if _is_seamless(step):
        mirror.ask_for(transfer)
    else:
        _check_funds(wallet, transfer.amount)
        transfers.send(wallet.accounts, step, WALLET, transfer)
    if reason := step.record.command.reason:
        sent = f"{transfer.amount} {transfer.currency} sent to {transfer.destination}"
        control.record(step, "fund_house", reason, "in the house's wallet", sent)


def _recover(wallet: Wallet, mirror: Mirror, step: Step, order: pb.Recover) -> None:
    step.require(pb.ROLE_SERVICE)
    # A statement has one line for a record.
    has_bet = order.HasField("paid_bet")
    if order.answers or len(order.debits) + has_bet > 1:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "a wallet is recovered one debit at a time")
    if has_bet:
        if not _could_send(wallet, order.paid_bet):
            raise Refusal(pb.REASON_NOT_YOURS, "the wallet could not have made this bet")
        mirror.supply_bet(order.paid_bet)
    for outcome in order.debits:
        if not _could_send(wallet, outcome.transfer):
            raise Refusal(pb.REASON_NOT_YOURS, "the wallet could not have sent this transfer")
        transfers.supply(wallet.accounts, step, WALLET, outcome)
        if outcome.transfer.sitting.sitting_id:
            mirror.resolved(outcome)
        elif names.is_table(outcome.transfer.destination) and not outcome.refusal:
            limits.take(wallet.counts, step, pb.LIMIT_KIND_BUY_IN, outcome.transfer.amount)
    for sitting_id in order.lost_sittings:
        mirror.end_lost(sitting_id)
    if not (wallet.frozen and (order.debits or has_bet or order.lost_sittings)):
        _set_frozen(wallet, step, transfers.RECOVERY_REASON, frozen=True)


def order_to_reach(wallet: Wallet) -> pb.BridgeGap:
    """The command that takes this book to this state across a gap."""
    order = pb.BridgeGap(state=pb.Carried(frozen=wallet.frozen))
    order.state.balances.add(account=WALLET, amount=wallet.accounts[WALLET])
    limits.carry(wallet.counts, order.state)
    if wallet.platform:
        order.state.platform.CopyFrom(wallet.dealings)
    return order


def _bridge(wallet: Wallet, step: Step, order: pb.BridgeGap) -> None:
    accounts, balance = wallet.accounts, gap.balances_in(order, {WALLET}).get(WALLET, 0)
    if any(outcome.refusal for outcome in order.received):
        raise gap.malformed("a wallet refuses no transfer")
    before, after = (
        f"balance {amount} {accounts.currency}{', frozen' * frozen}"
        for amount, frozen in ((accounts[WALLET], wallet.frozen), (balance, order.state.frozen))
    )
    gap.announce(step, before, after, {wallet.owner_id: balance - accounts[WALLET]})
    gap.set_balance(accounts, step, WALLET, balance)
    gap.supply_stages(accounts, step, lambda transfer: _could_send(wallet, transfer))
    wallet.counts, wallet.frozen = limits.restore(order.state), order.state.frozen


def _could_send(wallet: Wallet, transfer: pb.Transfer) -> bool:
    """Only its owner's money to a table, or an adjustment between the house and a player."""
    if transfer.kind in (pb.TRANSFER_KIND_BUY_IN, pb.TRANSFER_KIND_TOP_UP):
        return names.is_table(transfer.destination) and transfer.owner_id == wallet.owner_id
    player_id = transfer.owner_id
    if transfer.kind != pb.TRANSFER_KIND_ADJUSTMENT or player_id in (names.HOUSE, names.OPERATOR):
        return False
    parties = {names.wallet_book(each, transfer.currency) for each in (names.HOUSE, player_id)}
    return {transfer.source, transfer.destination} == parties


def _set_frozen(wallet: Wallet, step: Step, reason: str, *, frozen: bool) -> None:
    before, after = ("frozen" if state else "free" for state in (wallet.frozen, frozen))
    control.record(step, "freeze_wallet" if frozen else "unfreeze_wallet", reason, before, after)
    wallet.frozen = frozen


def _check_not_frozen(wallet: Wallet) -> None:
    if wallet.frozen:
        raise Refusal(pb.REASON_WALLET_FROZEN, "the wallet is frozen after a recovery")


def _check_payment(step: Step, reference: str, amount: int) -> int:
    step.require(pb.ROLE_OPERATOR)
    check_reference(reference)
    return check_amount("amount", amount, MAX_WALLET_AMOUNT)


def free_balance(wallet: Wallet) -> int:
    """Money that is on its way to or from a platform is not the owner's to use."""
    return wallet.accounts[WALLET] - platform_calls.in_wallet(wallet.dealings.calls)


def _check_funds(wallet: Wallet, amount: int, whose: str = "the wallet") -> None:
    if (free := free_balance(wallet)) < amount:
        detail = f"{whose} holds {free} {wallet.accounts.currency}, less than {amount}"
        raise Refusal(pb.REASON_WALLET_SHORT, detail)
