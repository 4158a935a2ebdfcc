"""Pools, solo tables, the casino game and live changes, in a real browser."""

import base64
import itertools

import pytest
from playwright.async_api import expect

import sette_rng
from sette import v1 as pb
from sette_book.names import HOUSE, table_book
from sette_game.cards import NAMES
from tests.service.casino import config, do, unique, until
from tests.service.web.test_table import PHONE, against_a_banker

pytestmark = pytest.mark.slow

CASINO = {"house_banked": True, "rules": {"preset": "casino"}}
NEXT_CUT = """async ([view, value]) => {
  const { Witness } = await import("/lib/witness.js");
  new Witness((await import("/sightings.js")).sightings).noteCut(view, { value });
}"""


async def open_pool(web, *, solo=False, **fields):
    pool = unique("pool")
    await web.operator.deposit(None, 10**6, "EUR", reference=pool, owner_id=HOUSE)
    await web.operator.create_pool(pool, config(name=pool, **fields), solo=solo)
    return pool


def tile(visitor, pool):
    return visitor.page.get_by_role("group", name=pool)


async def play(visitor, pool, amount="10.00"):
    await tile(visitor, pool).get_by_role("button", name=f"Play with {amount} EUR").click()


async def seated_at(visitor):
    await expect(visitor.button("Leave")).to_be_visible()
    [seat] = await visitor.client.seats()
    return seat.table_id


async def bet_on(web, visitor, table, *ranks):
    """The test knows the seed and chooses the browser's cut, so it can pick an honest shuffle."""
    await expect(visitor.button("Bet 0.10")).to_be_visible()
    seed = (await web.services.books.load(table_book(table))).seed
    update = await visitor.client.get_table(table)
    for attempt in itertools.count():
        cuts = {update.seat.seat: (value := str(attempt).encode())}
        pack = sette_rng.Stream(seed, update.table.commitment, cuts, "pack").shuffle(NAMES)
        if all(card.startswith(rank) for card, rank in zip(pack, ranks, strict=False)):
            break
    commitment, cut = (base64.b64encode(each).decode() for each in (update.table.commitment, value))
    view = {"tableId": table, "round": update.table.round, "commitment": commitment}
    await visitor.page.evaluate(NEXT_CUT, [view, cut])
    await visitor.press("Bet 0.10")
    return update.table.round, pack


async def test_casino_is_played_alone_from_one_click_to_a_verified_royal(web, visit):
    pool = await open_pool(web, solo=True, **CASINO)
    ann = await visit(**PHONE)
    await play(ann, pool)
    table = await seated_at(ann)
    await ann.sees("Place your bet")

    _, pack = await bet_on(web, ann, table, "2", "6", "4")
    await ann.sees_cards([pack[1]], "The house")
    await ann.sees("You must draw: 2 is below the banker's 6")
    await expect(ann.button("Stand")).to_have_count(0)
    await ann.press("Draw", "Stand")
    await expect(ann.page.locator(".outcome")).to_have_text("Even")

    await bet_on(web, ann, table, "5", "5", "7")
    await ann.sees("You must draw on 5 against the banker's 5")
    await ann.press("Draw")
    await expect(ann.page.locator(".outcome")).to_have_text("−0.10")

    number, _ = await bet_on(web, ann, table, "Kd", "6", "J")
    await ann.sees("You must draw to a lone wild card")
    await ann.press("Draw")
    await expect(ann.page.locator(".outcome")).to_have_text("+0.15")
    await expect(ann.page.locator(".mine .rank")).to_contain_text("royal")
    assert await ann.page.evaluate("document.documentElement.scrollWidth") == 360
    await ann.press(f"Verify round {number}")
    await ann.sees("Verified in this browser.")
    await expect(ann.page.locator(".checks .passed")).to_have_count(6)
    await ann.press("Close", "Rules")
    for words in "one card face up", "wins 3 to 2", "A tie on 5 goes to the banker":
        await ann.sees(words)

    await ann.press("Close", "Leave", "Play again", "Sit down with 10.00")
    assert await seated_at(ann) != table


async def test_the_lobby_offers_what_the_wallet_allows_and_leads_back_to_the_seat(web, visit):
    pool, dear = await open_pool(web), await open_pool(web, min_buy_in=900)
    ann = await visit(balance=750)
    await expect(tile(ann, dear)).to_contain_text("Your wallet holds only 7.50 EUR.")
    await play(ann, dear, "9.00")
    await expect(tile(ann, dear)).to_contain_text("Your wallet does not hold that much.")
    await expect(tile(ann, pool)).to_contain_text("Play with 7.50 EUR")
    await tile(ann, pool).get_by_role("button", name="Other amount").click()
    await ann.page.get_by_label("Sit down with: amount").fill("3")
    await ann.press("Sit down with 3.00")
    await seated_at(ann)
    await ann.page.get_by_role("link", name="Lobby").click()
    await ann.sees(f"You have a seat at {pool}, with 3.00 EUR.")
    await tile(ann, pool).get_by_role("link", name="Back to your seat").click()
    await seated_at(ann)
    assert await web.balance(ann.client) == 450


async def test_a_player_who_left_with_more_is_offered_that_amount(web, visit):
    pool = await open_pool(web)
    ann = await visit()
    await expect(tile(ann, pool)).to_contain_text("Play with 10.00 EUR")
    table = (await ann.client.quick_seat(pool, 1234, "EUR")).table.table_id
    await do(ann.client, table, "LEAVE")

    async def is_paid():
        return await web.balance(ann.client) == 5000

    await until(is_paid)
    await play(ann, pool)
    await expect(tile(ann, pool)).to_contain_text("Bring at least 12.34 EUR")
    await play(ann, pool, "12.34")
    await seated_at(ann)


async def test_a_pools_table_offers_a_spectator_no_choice_of_seat(web, visit):
    pool = await open_pool(web)
    table = (await (await web.player()).quick_seat(pool, 1000, "EUR")).table.table_id
    ann = await visit(table)
    await expect(ann.page.get_by_role("button", name="Sit here")).to_have_count(0)
    await ann.press("Find me a seat", "Sit down with 10.00")
    assert await seated_at(ann) == table


async def test_a_change_is_told_before_it_applies_and_after(web, visit):
    table, ann, _ = await against_a_banker(web, visit)
    change = {"config": {"name": "<b>High</b>", "min_bet": 20}, "reason": "evening limits"}
    await web.operator.call(pb.ChangeTableRequest(table_id=table, change=change))
    terms = "the name is <b>High</b>; bets are 0.20 to 1.00 EUR."
    await ann.sees(f"From the next round: {terms}")
    await ann.sees("The operator changes the table")
    await ann.press("Pass")
    await ann.sees(f"This table has changed: {terms}")
    await expect(ann.page.get_by_role("heading", level=1)).to_have_text("<b>High</b>")


async def test_a_newcomer_whom_no_bank_can_cover_is_told_why_they_wait(web, visit):
    table = await web.table(min_buy_in=10)
    for _ in range(2):
        await (await web.player()).sit(table, 10, "EUR")
    await web.reaches(table, pb.PHASE_STARTING)
    ann = await visit(table)
    await ann.client.sit(table, 10, "EUR")
    await ann.sees("You wait until a bank can cover you too")
    await ann.sees("You wait until a banker has 0.20")
