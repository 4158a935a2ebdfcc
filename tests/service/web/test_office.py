"""The back office in a real browser."""

import asyncio
import csv
import io
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from sette import v1 as pb
from sette_audit.reports import REPORTS
from sette_cli.local.stack import Stack
from sette_cli.platform.faults import Fault, Way
from sette_service import worker
from tests.service.casino import do, legal, own_currency, refused, unique
from tests.service.platforms.world import CENT, world
from tests.service.web.test_accessibility import audit as audit
from tests.service.web.visitors import Visitor
from tests.service.web.wire import fetch

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
async def w(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("office"), workers=0) as stack:
        async with world(stack, office=True, archive_after_s=0.05) as made:
            await made.operator.deposit(None, 10**7, "EUR", reference="float", owner_id="house")
            yield made


class Clerk(Visitor):
    async def go(self, **place):
        await self.page.evaluate("place => location.hash = new URLSearchParams(place)", place)

    def panel(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    async def fill(self, fields):
        for label, value in fields.items():
            field = self.page.get_by_label(label, exact=True).last
            is_menu = await field.evaluate("field => field.localName === 'select'")
            await (field.select_option(label=value) if is_menu else field.fill(value))

    async def order(self, button, fields=(), reason="a complaint"):
        await self.press(button)
        await self.fill({**dict(fields), "Reason": reason})
        await self.page.locator("dialog .primary").click()
        await expect(self.page.locator("dialog .order")).to_have_count(0)


@pytest.fixture
async def clerk(browser, w):
    clerks = []

    async def arrive(role="operator", subject="desk", **claims):
        clerks.append(each := Clerk(None, subject))
        await each.open(browser, w.web_url, "", signed_in=False)
        token = w.casino.stack.token(role, subject, **claims)
        await each.page.goto(f"{each.url}/office/#token={token}")
        return each

    yield arrive
    for each in clerks:
        await each.close()
    assert [fault for each in clerks for fault in each.faults] == []


async def dealt(w, **fields):
    """A live round, in which both hold a face-down card."""
    table = await w.casino.table(**fields)
    pair = [await w.casino.player(name=name) for name in (MARKUP, "Bea")]
    for player in pair:
        await player.sit(table, 1000, "EUR")
    banker, punter = pair[:: -1 if (await w.casino.reaches(table, pb.PHASE_STARTING)).banker else 1]
    await do(banker, table, "START")
    await do(punter, table, "BET", 50)
    return table, banker, punter


async def controls_by(w, subject):
    request = pb.RunReportRequest(kind="events")
    text = b"".join([each.csv async for each in w.operator.stream(request)]).decode()
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["actor_subject"] == subject]
    return [(row["what"], row["detail"]) for row in rows if row["after"]]


async def test_the_console_is_served_only_when_asked_for_and_never_in_a_frame(w, bare):
    served = await fetch(w.web_url, "/office")
    assert "frame-ancestors 'none'" in served.headers["content-security-policy"]
    assert (await fetch(w.web_url, "/platform/lido/office")).status == 404
    async with worker.running(bare.settings(web="127.0.0.1:0")) as plain:
        for path in "/office", "/office/", "/office/main.js", "/../office/main.js":
            assert (await fetch(plain.web_url, path)).status == 404


async def test_only_staff_get_in_and_signing_out_forgets_the_token(w, clerk):
    ann = await clerk("player", "ann")
    await ann.sees("That is a player's token.")
    for ttl_s, words in (-5, "expired"), (600, "Rounds and revenue"):
        await ann.fill({"Token": f'"Bearer {w.casino.stack.token("auditor", "a", ttl_s=ttl_s)}"'})
        await ann.press("Sign in")
        await ann.sees(words)
    await ann.page.reload()
    await ann.press("Sign out")
    await ann.page.reload()
    await expect(ann.button("Sign in")).to_be_visible()


async def test_an_operator_runs_a_pool_and_a_table_and_each_order_is_recorded(w, clerk, audit):
    desk = await clerk(subject=(subject := unique()))
    await desk.go(view="games")
    game = {"Name": MARKUP, "Currency": "eur", "Least bet": "0,10", "Greatest bet": "€2"}
    await desk.order("New pool…", game | {"Id": "sala", "Rake, in percent": "2.5"}, "a")
    await expect(desk.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    await desk.press("Change…")
    await desk.fill({"Greatest bet": "3.000", "Reason": "b"})
    await desk.press("Change the settings")
    await desk.sees("could be 3.00 EUR or 3,000.00 EUR")
    await audit(desk, "order")
    await desk.press("Close")
    await desk.order("Change…", {"Greatest bet": "3", "Time to bet, in seconds": "7.5"}, "b")
    await desk.sees("0.10 to 3.00 EUR")
    config = (await w.operator.get_pool("sala")).pool.pool.config
    assert (config.max_bet, config.time_limits.bet_ms, config.rules.rake_bps) == (300, 7500, 250)
    await desk.order("Close…", reason="c")

    await desk.go(view="games")
    await desk.order("New table…", game | {"Id": "banco", "Who banks": "The house"}, "d")
    await desk.sees("Done, with a warning")
    await desk.press("Close")
    await desk.order("Fund the house…", {"Amount": "50"}, "e")
    await expect(desk.page.locator(".banks .stack")).to_contain_text("50.00")
    await desk.order("Pause…", reason="f")
    await desk.order("Resume…", reason="g")
    await desk.order("Close…", reason="h")
    assert [reason for _, reason in await controls_by(w, subject)] == list("abcdefgh")
    assert audit.found == []


async def test_a_watched_table_hides_its_cards_and_a_void_round_has_a_record(w, clerk, audit):
    table, banker, punter = await dealt(w, rules={"rake_bps": 500})
    desk = await clerk()
    await desk.go(table=table)
    for name in MARKUP, "Bea":
        await desk.sees_cards(["back"], name)
    held = [(await each.get_table(table)).seat.hands[0].cards[0] for each in (banker, punter)]
    await audit(desk, "table")
    desk.tap.forget()
    with refused("NOT_YOUR_TURN"):
        await banker.act(table, legal(await punter.get_table(table), "STAND"))
    await desk.page.reload()
    await desk.sees_cards(["back"], "Bea")
    # The page's own files name every card.
    streamed = [each for each in desk.tap.received if b"101 Switching" in each]
    assert [card for card in held for each in streamed if b"\2" + card.encode() in each] == []
    assert streamed

    await desk.order("Void the round…", reason="a wrong card")
    await desk.order("Unseat… Bea")
    await expect(desk.panel("Seats").get_by_role("listitem")).to_have_count(1)
    await desk.page.get_by_role("link", name="Its finished rounds").click()
    await desk.page.get_by_role("link", name="Round 2").click()
    await desk.fill({"Operator's name": "Lido Ltd", "Case number": "2027/14"})
    await audit(desk, "record")
    await desk.page.evaluate("() => { print = () => (window.printed = true) }")
    await desk.press("Print the record")
    assert await desk.page.evaluate("printed")
    await desk.page.emulate_media(media="print")
    printed = await desk.page.locator("body").inner_text()
    assert printed.startswith("Record of round 2")
    for words in (
        *("Lido Ltd", "2027/14", "All is as recorded", "bets 0.50", punter.subject, MARKUP),
        *("is refused: not your turn", "given by desk. Reason: a wrong card", "Seed"),
    ):
        assert words in printed
    assert re.search(rf"Seat \d \((Bea|{re.escape(MARKUP)})\) bets 0\.50", printed)
    assert re.search(r"\d\d:\d\d:\d\d\.\d{3}", printed)
    await expect(desk.page.locator("main img")).to_have_count(0)
    assert audit.found == []


async def test_a_player_is_found_seen_whole_limited_paid_suspended_and_erased(w, clerk, audit):
    player, other = await w.casino.player(name="Zoë Quint"), own_currency()
    await w.operator.deposit(player.subject, 7, other, reference="bonus-7")
    await player.sit(await w.casino.table(name="Corner"), 1000, "EUR")
    await w.casino.archived()
    desk = await clerk(subject=(subject := unique()))
    await desk.go(view="players")
    await desk.fill({"Subject, name or id": "zoe"})
    await desk.press("Find")
    await expect(desk.panel("Found").get_by_role("link")).to_have_text([player.subject])
    await desk.panel("Found").get_by_role("link").click()
    for words in "40.00 EUR", f"7 {other}", "bonus-7":
        await expect(desk.panel("Wallets and payments")).to_contain_text(words)
    await expect(desk.panel("Seats")).to_contain_text("Corner10.00 EUR")
    await audit(desk, "player")

    await desk.order("Limit…", {"Currency": "EUR", "Amount": "25"})
    await desk.sees("Daily loss limit: 25.00 EUR")
    await desk.order("Suspend…", {"Until": "2060-01-02T03:04"})
    await desk.sees("Suspended until Jan 2, 2060")
    await desk.order("Adjust…", {"Currency": "EUR", "Amount": "2.50"})
    await desk.sees("52.50 EUR")
    await desk.order("Reinstate…")
    await desk.press("Erase…")
    await desk.fill({"Reason": "a request"})
    await desk.press("Erase the player")
    await expect(desk.page.locator("dialog .failed")).to_contain_text(f"in {min('EUR', other)} ")
    for amount, currency in (5250, "EUR"), (7, other):
        await w.operator.withdraw(player.subject, amount, currency, reference="out")
    await desk.press("Erase the player")
    await desk.sees("Unknown, or erased")
    done = ["set_limit", "suspend_player", "adjust_wallet", "reinstate_player", "erase_player"]
    assert [what for what, _ in await controls_by(w, subject)] == done
    assert audit.found == []


async def test_an_order_whose_answer_is_lost_is_given_once(w, clerk):
    player, desk = await w.casino.player(), await clerk()
    await desk.go(player=(await player.call(pb.GetSessionRequest())).player_id)

    async def spoil(route):
        await route.fetch()
        await route.fulfill(status=500, json={"code": "internal", "message": "lost"})

    await desk.page.route("**/AdjustWallet", spoil, times=1)
    await desk.press("Adjust…")
    await desk.fill({"Amount": "1", "Reason": "a gift"})
    await desk.press("Adjust the wallet")
    await desk.sees("It may have been done.")

    # Neither closing the form nor the token's expiry may lead to a fresh one.
    expired = {"code": "unauthenticated", "message": "the token has expired"}
    await desk.page.route("**/AdjustWallet", lambda r: r.fulfill(status=401, json=expired), times=1)
    await desk.press("Close", "Adjust…", "Adjust the wallet")
    await expect(desk.page.get_by_role("dialog", name="Not confirmed")).to_contain_text("may have")
    await desk.press("Close")
    await desk.fill({"Token": w.casino.stack.token("operator", "desk")})
    await desk.press("Sign in", "Adjust…")
    await expect(desk.page.get_by_label("Amount", exact=True)).to_be_disabled()
    await desk.press("Adjust the wallet")
    await desk.sees("Done: Adjust the wallet.")
    assert await w.casino.balance(player) == 5100

    await desk.order("Adjust…", {"Amount": "1", "Reference": "case-17"})
    for words in "52.00 EUR", "case-17":
        await expect(desk.panel("Wallets and payments")).to_contain_text(words)


async def test_a_late_answer_leaves_another_page_alone(w, clerk):
    player, desk, held = await w.casino.player(), await clerk(), asyncio.Queue()
    await desk.go(player=(await player.call(pb.GetSessionRequest())).player_id)
    await desk.page.route("**/RestrictPlayer", held.put, times=1)
    await desk.press("Suspend…")
    await desk.fill({"Reason": "a check"})
    await desk.press("Suspend the player")
    route = await held.get()
    await desk.go(view="rounds")
    await desk.fill({"Table's id": "half typed"})
    await route.continue_()
    await desk.sees("Done: Suspend the player.")
    await expect(desk.page.get_by_label("Table's id")).to_have_value("half typed")


async def test_a_players_rounds_are_searched_and_a_record_names_who_sold_the_bank(w, clerk):
    rules = {"bank_sale": True, "bank_passes_on": "never"}
    table, seller, buyer = await dealt(w, rules=rules)
    await w.casino.play_round(table, [seller, buyer])
    seller_id = (await seller.call(pb.GetSessionRequest())).player_id
    old_seat = (await seller.get_table(table)).seat.seat
    await do(seller, table, "OFFER", 30)
    await do(buyer, table, "ACCEPT")
    await do(seller, table, "LEAVE")
    newcomer = await w.casino.player(name="Newcomer")
    assert (await newcomer.sit(table, 1000, "EUR")).seat.seat == old_seat
    await w.casino.play_round(table, [buyer, newcomer])

    desk = await clerk()
    await desk.go(player=seller_id)
    await desk.page.get_by_role("link", name="Search by table or time").click()
    await expect(desk.panel("Found").get_by_role("link", name="Round")).to_have_text(["Round 2"])
    await desk.go(table=table, round=3)
    await desk.sees(f"buys the bank from Player {seller_id} for 0.30.")


async def test_now_shows_the_status_the_money_and_the_rounds(w, clerk, audit):
    table, *pair = await dealt(w, rules={"rake_bps": 1000})
    await w.casino.play_round(table, pair)
    customer = await w.player(table)
    await customer.sit(table, 1234, "EUR")
    w.lido.faults.append(Fault(Way.DROP_REQUEST, ("win",), 10**6))
    await do(customer, table, "LEAVE")
    desk = await clerk()
    await expect(desk.panel("Money")).to_contain_text("12.34 EUR")
    await expect(desk.panel("Rounds and revenue")).to_contain_text("Revenue 0.05 EUR")
    await audit(desk, "now")
    w.lido.faults.clear()
    await desk.order("Pause the service…")
    await expect(desk.panel("Status")).to_contain_text(re.compile("Needs attention.*paused"))
    await desk.order("Resume the service…")
    await w.settled()
    assert customer.account.balance == 5000 * CENT
    assert audit.found == []


async def test_a_waiting_win_is_settled_by_its_own_brands_staff_alone(w, clerk):
    table = await w.casino.table()
    customer = await w.player(table, w.riva)
    await customer.sit(table, 1000, "EUR")
    w.riva.faults.append(Fault(Way.DROP_REQUEST, ("win",), 10**6))
    await do(customer, table, "LEAVE")
    [waiting] = await w.pending()
    lido, riva = await clerk(brand="lido"), await clerk(brand="riva")
    await lido.sees("Nothing waits on a platform.")
    await lido.go(player=waiting.owner_id)
    await lido.sees("OTHER_BRAND")
    await lido.go(view="players")
    await lido.fill({"Subject, name or id": customer.subject})
    await lido.press("Find")
    await lido.sees("No player was found.")
    await riva.order(f"Settle… {waiting.call.transaction_id}")
    await riva.sees("Nothing waits on a platform.")
    w.riva.faults.clear()


async def test_an_auditor_is_offered_no_order_and_saves_a_report(w, clerk, audit):
    table, banker, punter = await dealt(w)
    await w.casino.play_round(table, [banker, punter])
    eye = await clerk("auditor")
    player_id = (await banker.call(pb.GetSessionRequest())).player_id
    for place, words in (
        ({}, "Rounds and revenue"),
        ({"view": "games"}, table),
        ({"table": table}, "Its finished rounds"),
        ({"player": player_id}, "Round 2"),
        ({"view": "rounds"}, "Round 2"),
    ):
        await eye.go(**place)
        await eye.sees(words)
        await expect(eye.page.get_by_role("button", name="…")).to_have_count(0)
        await audit(eye, place)

    await eye.go(view="reports", kind="flow")
    await eye.fill({"Table's id": table})
    await eye.press("Run")
    await expect(eye.page.get_by_role("progressbar")).to_be_visible()
    await expect(eye.panel("Net flow between players")).to_contain_text(MARKUP)
    await audit(eye, "report")
    async with eye.page.expect_download() as saved:
        await eye.press("Save all as CSV")
    text = Path(await (await saved.value).path()).read_text("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(text))
    assert (row["net"], {row["from_name"], row["to_name"]}) == ("50", {MARKUP, "Bea"})
    offered = await eye.page.evaluate("import('./office/reports.js').then(({ KINDS }) => KINDS)")
    filters = {kind: set(each.filters) for kind, each in REPORTS.items()}
    assert {kind: set(each[1:]) for kind, each in offered.items()} == filters
    assert audit.found == []
