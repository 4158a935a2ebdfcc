"""Holds the platform's books to ours, transaction by transaction."""

from sette import v1 as pb
from sette_book import names
from sette_ledger.accounts import WALLET
from sette_ledger.platform_calls import BET, NAMES, ROLLBACK, WIN
from tests.service.platforms.world import CENT

_DONE = (pb.PLATFORM_RESULT_ACCEPTED, pb.PLATFORM_RESULT_SETTLED)


def check_platform(brands, owners, records, counts):
    """`owners` has each player's opaque id by subject, and `records` are those of all wallets."""
    ours, undone, held = _our_side(records, counts)
    theirs, wrong, left_open = {}, [], []
    for brand in brands:
        books = brand.books
        left_open += sorted(books.open_rounds())
        wrong += [f"{bet} was rolled back only there" for bet in books.rolled_back - undone]
        for id_, made in books.transactions.items():
            if made.kind != "rollback" and id_ not in books.rolled_back:
                owner, asked = owners[made.account.user], made.content
                theirs[id_] = made.kind, owner, asked["round"], abs(made.change)
    wrong += [
        f"{id_} is {ours.get(id_)} here, and {theirs.get(id_)} there"
        for id_ in ours.keys() | theirs.keys()
        if ours.get(id_) != theirs.get(id_)
    ]
    return {
        "platform transactions": wrong,
        "platform rounds": [f"{round_id} is open" for round_id in left_open],
        "mirrors": [f"{owner} still holds {amount}" for owner, amount in held.items() if amount],
    }


def check_secrecy(brands, paths):
    tokens = [token.encode() for brand in brands for token in brand.books.sessions]
    for path in paths:
        content = path.read_bytes()
        if any(token in content for token in tokens):
            yield f"{path.name} holds a token of the platform"


def _our_side(records, counts):
    """The transactions that stand, the bets that were rolled back, and what each wallet holds."""
    standing, undone, held = {}, set(), {}
    for record in records:
        owner = names.owner_and_currency_of(record.book)[0]
        if names.brand_of(owner) in ("", names.DEFAULT_BRAND):
            continue
        held[owner] = sum(b.amount for b in record.carried.balances if b.account == WALLET)
        for outcome in (event.platform_answered for event in record.events):
            call = outcome.call
            if outcome.result in _DONE:
                counts[NAMES[call.kind]] += 1
            elif outcome.result:
                counts[pb.PlatformResult.Name(outcome.result).split("_", 2)[2].lower()] += 1
            if outcome.result in _DONE and call.kind in (BET, WIN):
                facts = NAMES[call.kind], owner, call.sitting.sitting_id, call.amount * CENT
                standing[call.transaction_id] = facts
            elif outcome.result in _DONE and call.kind == ROLLBACK:
                standing.pop(call.bet_id, None)
                undone.add(call.bet_id)
    return standing, undone, held
