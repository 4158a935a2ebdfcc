"""Amounts, payments, the wallet and the lobby, in a real browser."""

import re

import pytest
from playwright.async_api import expect

from sette import v1 as pb
from tests.service.casino import config, legal, own_currency, unique, until

pytestmark = pytest.mark.slow

# Gives what the control sent, or else what it said and the choices that it offered.
TYPE = """async (cases) => {
  const { amountForm } = await import("./amount.js");
  const { chooseLanguage } = await import("./language.js");
  return cases.map(([language, currency, typed]) => {
    chooseLanguage([language]);
    let sent;
    const send = (amount) => (sent = Number(amount));
    const form = amountForm({ label: "Bet", least: 1n, most: 10n ** 7n, step: 1n, currency, send });
    document.body.append(form);
    form.elements[1].value = typed;
    form.elements[1].dispatchEvent(new Event("input"));
    form.requestSubmit();
    return sent ?? form.querySelector(".fault").textContent;
  });
}"""
MOUNT = """async () => {
  const { amountForm } = await import("./amount.js");
  const send = (amount) => sent.push(Number(amount));
  window.sent = [];
  const range = { least: 10n, most: 10n ** 7n, step: 10n, currency: "KWD" };
  document.body.prepend((window.form = amountForm({ label: "Bet", ...range, send })));
}"""
UNSAID = """async (reasons) => {
  const { explain } = await import("./notices.js");
  const { SetteError } = await import("./lib/index.js");
  const words = (reason) => explain(new SetteError({ code: "aborted", reason }));
  return reasons.filter((reason) => words(reason).includes(reason));
}"""
# Only staff, or the service itself, can meet these.
NOT_A_PLAYERS = """UNSPECIFIED INVALID_TABLE INVALID_RULES NOT_DUE NOT_HOUSE_BANKED PLAYER_EDGE
UNKNOWN_TRANSFER UNKNOWN_LEAF UNKNOWN_PAYMENT REFERENCE_REUSED TABLE_EXISTS ALREADY_REVERSED
POOL_EXISTS UNKNOWN_PLAYER PLAYER_ACTIVE REPORT_FAILED"""


async def test_amounts_are_read_as_people_type_them_in_every_language(visit):
    page = (await visit(signed_in=False)).page
    anywhere = {
        ("EUR", "1.000,00"): 100000,
        ("EUR", "1,000.00"): 100000,
        ("EUR", "1 000"): 100000,
        ("EUR", "€20"): 2000,
        ("EUR", "20 EUR"): 2000,
        ("EUR", "12,5 €"): 1250,
        ("BRL", "R$ 12.50"): 1250,
        ("CHIPS", "20 chips"): 20,
    }
    expected = {(lang, *k): v for lang in ("en", "it", "es", "pt") for k, v in anywhere.items()} | {
        ("it", "EUR", "1.000"): 100000,
        ("en", "CHIPS", "12,5"): "whole chips",
        ("it", "CHIPS", "12,5"): "fiches intere",
        ("es", "CHIPS", "12,5"): "fichas enteras",
        ("pt", "CHIPS", "12,5"): "fichas inteiras",
        ("en", "KWD", "1,250"): "Which do you mean?1.250 KWD (decimals)1,250.000 KWD",
        ("it", "KWD", "1,250"): "Quale intendi?1,250 KWD (decimali)1.250,000 KWD",
        ("es", "KWD", "1,250"): "¿Cuál quieres decir?",
        ("pt", "KWD", "1,250"): "Qual você quer dizer?",
        ("en", "EUR", "1.000"): "Which do you mean?",
        ("it", "EUR", "1,255"): "come 1.250,00",
        ("en", "EUR", "$20"): "like 1,250.00",
        ("en", "EUR", "2 0"): "like 1,250.00",
    }
    for case, found in zip(expected, await page.evaluate(TYPE, list(expected)), strict=True):
        wanted = expected[case]
        assert wanted in str(found) if isinstance(wanted, str) else wanted == found, (case, found)

    reasons = [name.removeprefix("REASON_") for name in pb.Reason.keys()]  # noqa: SIM118
    assert set(await page.evaluate(UNSAID, reasons)) == set(NOT_A_PLAYERS.split())


async def test_a_range_that_moves_rewrites_no_typing_and_a_question_sends_nothing(visit):
    ann = await visit(signed_in=False)
    await ann.page.evaluate(MOUNT)
    field = ann.page.get_by_label("Bet: amount")
    await field.fill("1,25")
    await ann.page.evaluate("form.setRange(10n, 1000n)")
    await ann.sees("Choose an amount from 0.010 to 1.000.")
    await field.press("Enter")
    await ann.page.evaluate("form.setRange(10n, 10n ** 7n)")
    await ann.page.keyboard.type("0\n")
    await ann.press("1,250.000 KWD (thousands)")
    assert await ann.page.evaluate("sent") == []
    await ann.press("Bet 1,250.000")
    assert await ann.page.evaluate("sent") == [1_250_000]


async def about_to_top_up(web, visit, **options):
    ann = await visit(await web.table(name="Corner"), **options)
    await ann.sit()
    await ann.press("Top up")
    await expect(ann.button("Add 1.00")).to_be_visible()
    return ann


async def test_a_top_up_made_offline_is_shown_until_it_is_paid_and_bars_a_second(web, visit):
    ann = await about_to_top_up(web, visit)
    ann.tap.cut()
    await ann.press("Add 1.00", "Close")
    await ann.sees("Your top-up of 1.00 EUR at Corner is pending.")
    await ann.press("Top up")
    box = ann.page.get_by_role("dialog")
    await expect(box).to_contain_text("is pending")
    ann.tap.down = False
    await expect(box).to_contain_text("Your top-up of 1.00 EUR at Corner went through.")
    await expect(box.get_by_role("button")).to_have_text(["Close"])
    assert await web.balance(ann.client) == 3900


@pytest.mark.parametrize(
    ("arrives", "late_ms", "said", "balance"),
    [
        (True, 0, "went through.", 3900),
        (False, 0, "went through.", 3900),
        (True, 59_000, "went through.", 3900),
        (False, 61_000, "so nothing was charged.", 4000),
    ],
)
async def test_a_reload_finds_out_what_became_of_a_top_up(
    web, visit, arrives, late_ms, said, balance
):
    ann = await about_to_top_up(web, visit, sockets="refused")
    await ann.page.evaluate(
        """async (lateMs) => {
          const { service } = await import("./service.js");
          const now = service.nowMs.bind(service);
          service.nowMs = () => now() - lateMs;
        }""",
        late_ms - 1000 * arrives,
    )
    held = await ann.calls.hold("TopUp", lambda _: True)
    await ann.press("Add 1.00")
    request = await held
    if arrives:
        await ann.calls.send_and_keep_the_answer()

    async def has_expired():
        return web.services.now_ms() > int(request["issuedMs"]) + 60_000

    if late_ms:
        await until(has_expired)
    await ann.page.reload()
    await ann.sees(said)
    assert await web.balance(ann.client) == balance


async def test_the_wallet_shows_all_money_whatever_tables_are_open(web, visit):
    ann, other = await visit(), own_currency()
    await web.operator.deposit(ann.client.subject, 4984, other, reference="other")
    limit = {
        "kind": pb.LIMIT_KIND_LOSS,
        "period": pb.PERIOD_WEEK,
        "currency": "EUR",
        "amount": 3000,
    }
    await ann.client.call(pb.SetPlayerLimitRequest(limit=limit))
    await ann.client.sit(await web.table(name="<b>Corner</b>"), 1200, "EUR")
    await ann.press("Wallet")
    await ann.sees(f"4,984 {other}")
    euros = ann.page.get_by_role("region", name="EUR", exact=True)
    for words in "38.00 EUR", "at <b>Corner</b>, with 12.00 EUR", "18.00 EUR is left. It resets on":
        await expect(euros).to_contain_text(words)
    await euros.get_by_text("Statement").click()
    await expect(euros.locator("td:nth-child(2)")).to_have_text(["Buy-in<b>Corner</b>", "Deposit"])


async def test_the_lobby_keeps_itself_current_through_a_network_cut(web, visit):
    ann, pool = await visit(clock=True), unique("pool")
    await expect(ann.page.get_by_text("Finding the tables")).to_have_count(0)
    await expect(ann.button("Wallet")).to_be_visible()
    ann.tap.cut()
    await ann.page.clock.fast_forward(11_000)
    await ann.sees("Reconnecting")
    await ann.page.clock.fast_forward(31_000)
    await ann.sees("This list will catch up by itself.")
    await web.operator.create_pool(pool, config(name=pool, min_buy_in=250))
    table = (await ann.client.quick_seat(pool, 300, "EUR")).table.table_id
    ann.tap.down = False
    await ann.page.clock.fast_forward(11_000)
    await ann.sees(f"You have a seat at {pool}, with 3.00 EUR.")
    tile = ann.page.get_by_role("group", name=pool)
    await expect(tile).to_contain_text("Buy in from 2.50 EUR")
    await ann.client.act(table, legal(await ann.client.get_table(table), "LEAVE"))
    await ann.page.clock.fast_forward(11_000)
    await expect(tile).to_contain_text("Play with 10.00 EUR")


async def test_a_pools_button_is_dead_for_a_moment_when_its_amount_changes(web, visit):
    await web.operator.create_pool(pool := unique("pool"), config(name=pool))
    ann = await visit(balance=750, clock=True)
    play = ann.page.get_by_role("group", name=pool).get_by_role("button", name="Play with")
    await expect(play).to_have_text("Play with 7.50 EUR")
    await web.operator.deposit(ann.client.subject, 5000, "EUR", reference="more")
    await ann.page.clock.pause_at(await ann.page.evaluate("Date.now() / 1000 + 5"))
    await ann.page.evaluate("dispatchEvent(new Event('online'))")
    await expect(play).to_have_text("Play with 10.00 EUR")
    await expect(play).to_be_disabled()
    await ann.page.clock.resume()
    await expect(play).to_be_enabled()


async def test_a_sign_in_warns_before_it_expires_and_takes_a_whole_link(web, visit):
    ann, table = await visit(signed_in=False), await web.table(name="Corner")
    brief = web.stack.token("player", ann.client.subject, ttl_s=200)
    await ann.page.get_by_label("Your token").fill(f" <{web.url}/#token={brief}&table={table}> ")
    await ann.press("Sign in")
    await ann.sees(re.compile("Your sign-in expires at .* plays on"))
    await ann.press("Sign in again")
    await ann.page.get_by_label("Your token").fill(ann.token)
    await ann.press("Sign in")
    await expect(ann.page.get_by_text("Your sign-in expires")).to_have_count(0)
    await expect(ann.page.get_by_role("heading", level=1)).to_have_text("Corner")
    assert "token" not in ann.page.url


async def test_the_language_is_the_browsers_the_launchs_or_the_menus(visit):
    ann = await visit(locale="pt-BR")
    await expect(ann.page).to_have_title("Sete e meio")
    await ann.page.goto(f"{ann.url}/#token={ann.token}&lang=es-MX")
    await expect(ann.page).to_have_title("Siete y media")
    await ann.page.get_by_label("Idioma").select_option("it")
    await ann.page.reload()
    await ann.press("Portafoglio")
    await ann.sees("50,00 EUR")
    await expect(ann.page.locator("html")).to_have_attribute("lang", "it")
    other_tab = await ann.context.new_page()
    await other_tab.goto(ann.url)
    await expect(other_tab).to_have_title("Sette e mezzo")
