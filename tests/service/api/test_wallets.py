import asyncio

import pytest

from sette import v1 as pb
from tests.service.casino import do, refused, unique, until


async def test_a_statement_shows_every_change_with_its_balance(casino):
    player, table = await casino.player(5000), await casino.table()
    await player.sit(table, 1000, "EUR")
    await player.top_up(table, 200, "EUR")
    await do(player, table, "LEAVE")
    await casino.operator.withdraw(player.subject, 700, "EUR", reference="payout")

    lines = await player.statement(currency="EUR")

    assert [(line.amount, line.balance) for line in lines] == [
        (5000, 5000),
        (-1000, 4000),
        (-200, 3800),
        (1200, 5000),
        (-700, 4300),
    ]
    assert lines[-1].event.withdrawn.reference == "payout"


async def test_a_statement_comes_in_pages(casino):
    player = await casino.player(1)
    for n in range(2, 6):
        await casino.operator.deposit(player.subject, n, "EUR", reference=f"r{n}")
    request, pages = pb.GetStatementRequest(wallet={"currency": "EUR"}, page_size=2), []
    while not pages or request.page_token:
        page = await player.call(request)
        pages.append([line.amount for line in page.lines])
        request.page_token = page.next_page_token
    assert pages == [[1, 2], [3, 4], [5]]


async def test_a_reference_has_one_effect_whoever_sends_it_and_wherever(casino):
    subject = unique()
    cashiers = [casino.client("operator", f"cashier-{n}", at=n % 2) for n in range(6)]
    wallets = await asyncio.gather(
        *(cashier.deposit(subject, 300, "EUR", reference="ref-1") for cashier in cashiers)
    )
    assert [wallet.balance for wallet in wallets] == [300] * 6


async def test_a_reference_cannot_name_another_payment(casino):
    player = await casino.player(500)
    with refused("REFERENCE_REUSED", "ALREADY_EXISTS"):
        await casino.operator.deposit(player.subject, 501, "EUR", reference="opening")
    with refused("REFERENCE_REUSED"):
        await casino.operator.withdraw(player.subject, 500, "EUR", reference="opening")
    assert await casino.balance(player) == 500


async def test_a_refused_withdrawal_stays_refused_when_the_money_has_come(casino):
    player = await casino.player(100)
    with refused("WALLET_SHORT", "FAILED_PRECONDITION"):
        await casino.operator.withdraw(player.subject, 150, "EUR", reference="out")
    await casino.operator.deposit(player.subject, 100, "EUR", reference="more")
    with refused("WALLET_SHORT"):
        await casino.operator.withdraw(player.subject, 150, "EUR", reference="out")
    assert await casino.balance(player) == 200


async def test_racing_withdrawals_never_overdraw(casino):
    player = await casino.player(500)
    cashiers = [casino.client("operator", "cashier", at=n) for n in (0, 1)]
    results = await asyncio.gather(
        *(
            cashiers[n % 2].withdraw(player.subject, 100, "EUR", reference=f"w{n}")
            for n in range(12)
        ),
        return_exceptions=True,
    )
    assert [r.reason for r in results if isinstance(r, Exception)] == ["WALLET_SHORT"] * 7
    assert await casino.balance(player) == 0


async def test_a_stale_cache_never_causes_a_refusal(casino):
    subject = unique()
    here, there = (casino.client("operator", "cashier", at=n) for n in (0, 1))
    await here.deposit(subject, 10, "EUR", reference="a")
    await there.deposit(subject, 90, "EUR", reference="b")
    assert (await here.withdraw(subject, 100, "EUR", reference="c")).balance == 0


@pytest.mark.parametrize(
    ("amount", "reason"),
    [
        (0, "AMOUNT_NOT_POSITIVE"),
        (-1, "AMOUNT_NOT_POSITIVE"),
        (2**53 + 1, "AMOUNT_OVER_CAP"),
        (2**63 - 1, "AMOUNT_OVER_CAP"),
    ],
)
async def test_absurd_amounts_are_refused_and_change_nothing(casino, amount, reason):
    table, (banker, player) = await casino.seated(2)
    await do(banker, table, "START")
    before = (await casino.view(table)).sequence, await player.wallet(currency="EUR")
    for attempt in (
        casino.operator.deposit(player.subject, amount, "EUR", reference="x"),
        casino.operator.withdraw(player.subject, amount, "EUR", reference="x"),
        player.sit(await casino.table(), amount, "EUR"),
        player.top_up(table, amount, "EUR"),
        do(player, table, "BET", amount),
    ):
        with refused(reason, "INVALID_ARGUMENT"):
            await attempt
    assert ((await casino.view(table)).sequence, await player.wallet(currency="EUR")) == before


async def test_large_balances_keep_every_digit_through_store_and_trail(casino):
    subject = unique()
    await casino.operator.deposit(subject, 10**14 + 1, "BIG", reference="a")
    await casino.operator.deposit(subject, 10**14 + 2, "BIG", reference="b")
    with refused("BALANCE_OVER_CAP"):
        await casino.operator.deposit(subject, 9 * 10**14, "BIG", reference="c")

    assert (await casino.operator.wallet(subject, "BIG")).balance == 2 * 10**14 + 3
    [big] = [line for line in (await casino.verified()).trial_balance if line.currency == "BIG"]
    assert big.wallets == 2 * 10**14 + 3


async def test_staked_money_is_out_of_reach_until_the_round_ends(casino):
    table, (banker, player) = await casino.seated(2)
    await do(banker, table, "START")
    await do(player, table, "BET", 100)
    await do(banker, table, "LEAVE")

    with refused("WALLET_SHORT"):
        await casino.operator.withdraw(banker.subject, 4001, "EUR", reference="all")
    with refused("WALLET_SHORT"):
        await banker.sit(await casino.table(), 4001, "EUR")
    view = await casino.view(table)
    assert (view.cover, view.hands[0].stake) == (100, 100)

    await do(player, table, "STAND")
    await do(player, table, "LEAVE")

    async def all_home():
        return await casino.balance(banker) + await casino.balance(player) == 10_000

    await until(all_home)
    assert await casino.balance(player) in (4900, 5100)
