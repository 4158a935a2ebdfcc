"""A table moves only the money that its player meant to, and says what happened and why."""

import re

import pytest
from playwright.async_api import expect

from sette import v1 as pb
from tests.service.casino import do, legal, seat_refusers
from tests.service.web.test_pools import CASINO, bet_on, open_pool, play, seated_at
from tests.service.web.test_table import against_a_banker, both_stand, steer

pytestmark = pytest.mark.slow

SALE = {"bank_sale": True}


async def act(player, table, kind, amount):
    action = legal(await player.get_table(table), kind)
    action.amount = amount
    await player.act(table, action)


async def seat_all(web, table, banker, *others):
    await seat_refusers(table, *others)
    await banker.sit(table, 1000, "EUR")
    await web.reaches(table, pb.PHASE_STARTING)


async def test_anothers_bet_narrows_the_range_and_leaves_typing_alone(web, visit):
    table = await web.table(max_bet=900)
    ann, bea, banker = await visit(table), await web.player(), await web.player()
    await seat_all(web, table, banker, ann.client, bea)
    await do(banker, table, "START")
    await ann.page.get_by_label("Bet: amount").fill("0.")
    await act(bea, table, "BET", 700)
    await ann.sees("The bank can cover a stake of only 3.00 just now.")
    await ann.sees("Cover 7.00")
    await ann.page.keyboard.type("5\n")
    await ann.sees("You bet 0.50.")


async def test_a_changed_offer_of_the_bank_needs_a_fresh_decision(web, visit):
    table = await web.table(rules=SALE)
    ann, banker = await visit(table), await web.player()
    await seat_all(web, table, banker, ann.client)
    await do(ann.client, table, "WELCOME_BANK")
    await act(banker, table, "OFFER", 10)
    await ann.press("Buy the bank for 0.10")
    await act(banker, table, "OFFER", 900)
    await ann.sees("That offer has changed or ended. You paid nothing.")
    await expect(ann.page.get_by_role("dialog")).to_have_count(0)
    await act(banker, table, "OFFER", 1000)
    await ann.sees("you need a stack of 10.10")
    await ann.press("Add to my stack")
    await expect(ann.page.get_by_role("dialog", name="Top up")).to_be_visible()
    assert [seat.stack for seat in (await web.view(table)).seats] == [1000, 1000]


async def test_a_button_that_takes_anothers_place_ignores_a_click_at_first(web, visit):
    table, ann, _ = await against_a_banker(web, visit, clock=True)
    await ann.button("Sit out").hover()
    await ann.page.clock.pause_at(await ann.page.evaluate("Date.now() / 1000 + 2"))
    await do(ann.client, table, "SIT_OUT")
    await ann.sees("Sit back in before")
    swapped = ann.button("Welcome the bank")
    assert await swapped.evaluate("button => button.classList.contains('held')")
    await ann.page.mouse.down()
    await ann.page.mouse.up()
    await ann.page.clock.resume()
    await ann.press("Sit back in")
    await expect(ann.button("Sit out")).to_be_visible()
    assert (await web.view(table)).seats[0].refuses_bank


async def test_the_sale_keeps_a_typed_price_and_closes_when_the_bank_moves(web, visit):
    table = await web.table(rules=SALE)
    ann, bea, cyd = await visit(table), await web.player(name="Bea"), await web.player(name="Cyd")
    await seat_all(web, table, ann.client, bea, cyd)
    await do(cyd, table, "WELCOME_BANK")
    await ann.press("Sell the bank…")
    price = ann.page.get_by_label("Offer to Cyd for: amount")
    await price.fill("2")
    await do(bea, table, "WELCOME_BANK")
    await ann.sees("Offer to Bea")
    await expect(price).to_be_focused()
    await expect(price).to_have_value("2")
    await do(ann.client, table, "REFUSE_BANK")
    await expect(ann.page.get_by_role("dialog")).to_have_count(0)


async def test_leave_asks_in_mid_hand_and_the_result_outlasts_the_seat(web, visit):
    table, ann, banker = await against_a_banker(web, visit)
    await ann.press("Bet 0.10")
    await expect(ann.button("Stand")).to_be_visible()
    await ann.press("Leave")
    await ann.sees("Your stake of 0.10 EUR stays in play")
    await ann.press("Cancel")
    assert not (await web.view(table)).seats[0].leaving
    await ann.press("Leave", "Leave anyway")
    await ann.sees("You leave when this round ends")
    await do(banker, table, "STAND")
    await expect(ann.page.locator(".farewell")).to_contain_text("You have left the table.")
    last = ann.page.locator(".last")
    await expect(last).to_contain_text("the banker", ignore_case=True)
    told = await last.text_content()
    await ann.page.reload()
    await expect(last).to_have_text(told)
    net = await last.locator("b").text_content()
    await ann.page.evaluate("localStorage.clear()")
    await ann.page.reload()
    await expect(last.locator("b")).to_have_text(net)


async def test_a_win_is_shown_after_rake_with_its_reason_and_its_wild_card(web, visit):
    rules = {**CASINO["rules"], "rake_bps": 1000}
    pool = await open_pool(web, solo=True, house_banked=True, rules=rules)
    ann = await visit()
    await play(ann, pool)
    await bet_on(web, ann, await seated_at(ann), "Kd", "6", "J")
    await ann.press("Draw")
    await expect(ann.page.locator(".outcome")).to_have_text("+0.14")
    await expect(ann.page.locator(".mine .stack")).to_contain_text("10.14")
    await expect(ann.page.locator(".mine .marks")).to_contain_text("Wild = 7Won +0.14")
    await expect(ann.page.locator(".last li")).to_have_text(
        "The hand's royal 7½ beats the banker's 6. A royal is paid 3 to 2. "
        "The stack gains 0.14: 0.15 less 0.01 rake."
    )


async def test_a_banker_is_told_of_a_tie_and_of_the_rake_on_it(web, visit):
    table = await web.table(rules={"rake_bps": 500})
    ann, bea, accomplice = await visit(table), await web.player(), await web.player()
    await seat_all(web, table, ann.client, bea, accomplice)
    await ann.press("Deal")
    await web.reaches(table, pb.PHASE_BETTING)
    bet = legal(update := await bea.get_table(table), "BET")
    bet.amount, bet.cut.value, bet.cut.commitment = 100, b"cut", update.table.commitment
    await bea.act(table, bet)
    await steer(web, accomplice, table, lambda pack: pack[0][0] == pack[1][0] == "6")
    await do(bea, table, "STAND")
    await ann.press("Stand")
    await expect(ann.page.locator(".last li p")).to_have_text(
        "Both have 6, and a tie goes to the banker. The bank gains 0.95: 1.00 less 0.05 rake."
    )
    await do(bea, table, "LEAVE")
    await ann.sees("leaves with 9.00")
    await expect(ann.page.locator(".outcome")).to_have_text("+0.95")


async def test_a_late_bet_reads_as_the_whole_stake(web, visit):
    _, ann, _ = await against_a_banker(web, visit, await web.table(rules={"bet_after_card": True}))
    await ann.sees("You put down 0.10 now")
    await ann.press("Bet 0.10")
    await ann.page.get_by_label("Make my whole stake: amount").fill("0.3")
    await ann.press("Make my whole stake 0.30")
    await ann.sees("You make your stake 0.30 in all.")
    await expect(ann.page.get_by_role("log").get_by_text("You bet")).to_have_count(1)


@pytest.mark.parametrize("absence", ["closed page", "network cut"])
async def test_a_player_who_returns_is_told_what_happened(web, visit, absence):
    table, ann, banker = await against_a_banker(web, visit)
    await ann.press("Bet 0.10")
    await ann.sees("You bet 0.10.")
    address = ann.page.url
    if absence == "closed page":
        await ann.page.goto("about:blank")
    else:
        ann.tap.cut()
        await ann.sees("Reconnecting")
    await do(ann.client, table, "STAND")
    await do(banker, table, "STAND")
    await web.operator.call(pb.CloseTableRequest(table_id=table))
    ann.tap.down = False
    if absence == "closed page":
        await ann.page.goto(address)
    missed = re.compile(r"While you were away: You (win|lose) 0\.10\..* Round 2 (adds|takes) 0\.10")
    await expect(ann.page.locator(".missed")).to_contain_text(missed)
    await expect(ann.page.locator(".farewell")).to_contain_text("because the table closed")


async def test_a_barred_player_finishes_the_hand_and_is_told_where_the_money_is(web, visit):
    table, ann, banker = await against_a_banker(web, visit)
    await ann.press("Bet 0.10")
    await ann.sees("You bet 0.10.")
    bar = {"player": {"player": ann.client.subject}, "restriction": pb.RESTRICTION_SUSPENDED}
    await web.operator.call(pb.RestrictPlayerRequest(**bar, reason="a check"))
    # The table must not say so, and the page asks only once a minute.
    await ann.page.reload()
    await ann.sees("Your account is closed to new play. You can finish this hand")
    await both_stand(web, table, ann, banker)
    await expect(ann.page.locator(".farewell .barred")).to_be_visible()
    await expect(ann.page.locator(".farewell")).to_contain_text("EUR goes back to your wallet")


async def test_a_player_is_told_that_they_were_sat_out_and_why_the_seat_went(web, visit):
    table = await web.table({"bet_ms": 50, "away_ms": 3000})
    ann, banker = await visit(table), await web.player()
    await seat_all(web, table, banker, ann.client)
    for _ in range(3):
        await web.reaches(table, pb.PHASE_STARTING)
        await do(banker, table, "START")
    await ann.sees(re.compile(r"You were sat out, .* Sit back in before \d"))
    await ann.sees("Your seat was cashed out after too long without play. Your stack of 10.00 EUR")


async def test_a_table_says_why_it_waits_and_why_it_is_paused(web, visit):
    table = await web.table()
    ann, bea = await visit(table), await web.player()
    await ann.client.sit(table, 1000, "EUR")
    await ann.sees("Waiting for another player")
    await do(ann.client, table, "LEAVE")
    await seat_refusers(table, ann.client, bea)
    await ann.sees("Everyone refuses the bank")
    await ann.press("I am willing to bank")
    await ann.sees("You hold the bank")
    await web.operator.call(pb.SetTablePauseRequest(table_id=table, paused=True, reason="<b>tea"))
    await ann.sees("The operator's reason for the pause: <b>tea")


async def test_the_countdown_to_the_houses_deal_starts_full(web, visit):
    await open_pool(web)
    table = await web.table({"cut_ms": 300_000}, house_banked=True)
    await web.operator.fund_house(table, 1000, "EUR")
    ann = await visit(table)
    await ann.client.sit(table, 1000, "EUR")
    await ann.sees("The house is about to deal")
    await expect(ann.page.locator(".timer i")).to_have_css("scale", re.compile(r"^(0\.9|1)"))


async def test_a_held_enter_or_a_double_click_that_opens_a_dialog_pays_nothing(web, visit):
    table = await web.table()
    ann = await visit(table)
    await ann.client.sit(table, 200, "EUR")
    await ann.button("Top up").focus()
    await ann.page.keyboard.down("Enter")
    await expect(ann.page.get_by_role("dialog").get_by_role("textbox")).to_be_focused()
    await ann.page.keyboard.down("Enter")
    await ann.page.keyboard.up("Enter")
    await ann.page.locator("dialog .primary").hover()
    await ann.page.mouse.down(click_count=2)
    await ann.page.mouse.up(click_count=2)
    await ann.page.keyboard.press("Shift+Tab")
    await ann.page.get_by_role("textbox").fill("0.07")
    await ann.page.keyboard.press("Enter")
    await ann.sees("You top up by 0.07")
    assert await web.balance(ann.client) == 4793


async def test_a_bet_outlasts_a_change_of_language_and_leave_asks_while_it_is_sent(web, visit):
    _, ann, _ = await against_a_banker(web, visit)
    await ann.page.get_by_label("Bet: amount").fill("0.5")
    for language, shown in ("it", "0,50"), ("en", "0.50"):
        await ann.page.select_option("#language", language)
        await expect(ann.page.locator(".moves input")).to_have_value(shown)
    ann.tap.cut()
    await ann.press("Bet 0.50", "Leave")
    await ann.sees("Your last move is still on its way")
    await ann.press("Cancel")
    ann.tap.down = False
    await expect(ann.button("Stand")).to_be_visible()


async def test_a_device_that_has_slept_can_still_buy_in(web, visit):
    pool, ann = await open_pool(web), await visit()
    await ann.sees(pool)
    async with ann.page.expect_response("**/GetSession") as asked:
        await ann.page.evaluate(
            "{ const now = performance.now.bind(performance); performance.now = () => now() - 6e5 }"
        )
    await (await asked.value).finished()
    await play(ann, pool)
    await seated_at(ann)


async def test_a_newcomer_is_told_why_the_table_is_paused_and_all_why_a_seat_went(web, visit):
    table, bea = await web.table(), await web.player()
    await bea.sit(table, 1000, "EUR")
    await web.operator.call(pb.SetTablePauseRequest(table_id=table, paused=True, reason="lunch"))
    ann = await visit(table)
    await ann.sees("reason for the pause: lunch")
    order = {"table_id": table, "player": {"player": bea.subject}, "reason": "rudeness"}
    await web.operator.call(pb.UnseatPlayerRequest(**order))
    await ann.sees("The operator unseats a player: rudeness")


async def test_the_last_result_is_not_an_older_one_that_this_browser_saw(web, visit):
    table = await web.table()
    ann, bob = await visit(table), await web.player()
    await seat_all(web, table, bob, ann.client)
    await web.play_round(table, [ann.client, bob])
    await do(ann.client, table, "LEAVE")
    await ann.sees("You have left the table.")
    await ann.page.goto("about:blank")
    await ann.client.sit(table, 1000, "EUR")
    await web.reaches(table, pb.PHASE_STARTING)
    number = (await web.view(table)).round
    await web.play_round(table, [ann.client, bob])
    ann.tap.sockets = "unanswered"
    await ann.page.goto(f"{ann.url}/#token={ann.token}&table={table}")
    await expect(ann.page.locator(".felt")).to_be_visible()
    await expect(ann.button(f"Verify round {number}")).to_be_visible()
