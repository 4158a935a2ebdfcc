"""The reports of a day with platforms agree with the platforms' own books."""

import asyncio
import csv
import io
import random
from collections import Counter

import pytest

from sette import v1 as pb
from sette_audit.reports import Kind, report
from sette_audit.reports.lines import Scope, read_records
from sette_cli.platform.faults import Fault, Way
from tests.audit.test_reports import run
from tests.service.casino import do, refused, until
from tests.service.commands import sette
from tests.service.platforms.test_mirror import PLAYERS, START, Room
from tests.service.platforms.world import CENT, heard, world
from tests.service.recovery.cutting import cut_and_repair

FORMULA = "=1+1"


async def lose_everything(w, player, table):
    stack = (await player.sit(table, 10, "EUR")).table.seats[1].stack
    while stack:
        await w.casino.reaches(table, pb.PHASE_BETTING)
        update = await do(player, table, "BET", min(stack, 100))
        while update.table.phase == pb.PHASE_PLAYING:
            update = await do(player, table, "DRAW")
        stack = update.table.seats[1].stack
    await do(player, table, "LEAVE")


async def a_day(w):
    """Every way in which money crosses. Gives the id of a win that the operator settled."""
    operator, shared = w.operator, await w.casino.table(rules={"rake_bps": 1000})
    solo = await w.casino.table(house_banked=True, min_buy_in=10)
    await operator.deposit(None, 20_000, "EUR", reference="float", owner_id="house")
    await operator.fund_house(solo, 9999, "EUR")
    for brand in (w.lido, w.riva):
        brand.books.open_account("ana", "EUR", 5000 * CENT)
    ana, namesake = [await w.launch(brand, shared, "ana") for brand in (w.lido, w.riva)]
    plain = w.casino.client("player", "ana", brand="plain")
    await operator.deposit("ana", 3000, "EUR", reference=FORMULA, brand="plain")
    await operator.withdraw("ana", 700, "EUR", reference="out", brand="plain")
    players = [ana, namesake, plain]
    for player in players:
        await player.sit(shared, 1000, "EUR")
    await w.casino.reaches(shared, pb.PHASE_STARTING)
    await w.casino.play_round(shared, players)
    await lose_everything(w, ana, solo)

    # A bet in doubt, one that is refused, and one that its table sends back.
    w.lido.faults.append(Fault(Way.DROP_ANSWER, ("bet",), 1))
    with refused("PLATFORM_FAILED"):
        await ana.top_up(shared, 111, "EUR")
    slow, quick = await w.player(shared), await w.player(shared)
    w.lido.heard.clear()
    w.lido.faults.append(Fault(Way.DELAY_ANSWER, ("bet",), times=1, delay_s=0.5))
    sitting = asyncio.ensure_future(slow.sit(shared, 222, "EUR", seat=5))
    await until(lambda: asyncio.sleep(0, heard(w.lido, "bet")))
    await quick.sit(shared, 333, "EUR", seat=5)
    with refused("SEAT_TAKEN"):
        await sitting

    def adjust(amount):
        fields = {"wallet": ana.wallet, "amount": amount, "reference": str(amount), "reason": "r"}
        return operator.call(pb.AdjustWalletRequest(**fields))

    await adjust(-300)
    await adjust(100)
    with refused("WALLET_SHORT"):
        await adjust(-99_999)
    await do(ana, shared, "LEAVE")
    await w.settled()

    # One win is retried and settled by the operator, and another still waits.
    for brand in (w.lido, w.riva):
        brand.faults.append(Fault(Way.FAIL, ("win",)))
    await asyncio.gather(do(quick, shared, "LEAVE"), do(namesake, shared, "LEAVE"))
    [win] = [each.call for each in await w.pending() if each.brand == "lido"]
    for settle in (False, True):
        attend = {"transaction_id": win.transaction_id, "settle": settle, "reason": "by hand"}
        await operator.call(pb.AttendPendingRequest(wallet=quick.wallet, attend=attend))
    assert [line.settled for line in await quick.statement(currency="EUR")] == [0, 0, 0, 1]
    return win.transaction_id


@pytest.mark.slow
async def test_every_report_of_a_day_with_platforms(bare, tmp_path):
    async with world(bare, archive_after_s=0.05) as w:
        settled_id = await a_day(w)

        async def rows(*words):
            return (await sette(bare, "report", *words, "--json"))["rows"]

        found, listed = await rows("settlement"), await rows("settlement", "--transactions")
        figures = {row["brand"]: row for row in found if not row["to_brand"]}
        for brand in (w.lido, w.riva):
            check_against_platform(brand, figures[brand.brand], listed)
        lido, riva, plain = (figures[brand] for brand in ("lido", "riva", "plain"))
        [waiting] = await w.pending()
        assert (lido["settled"], lido["adjusted"], lido["from_house"]) == (333, -200, -10)
        assert (lido["closing"], riva["closing"]) == (0, waiting.call.amount)
        assert (riva["pending"], riva["in_wallets"]) == (waiting.call.amount, 0)
        [seat] = await w.operator.seats("ana", brand="plain")
        assert (plain["debited"], plain["credited"]) == (3000, 700)
        assert (plain["in_wallets"], plain["in_play"]) == (1300, seat.stack)
        await check_against_feed(w, found, figures)

        outcomes = {row["transaction"]: row["outcome"] for row in listed}
        assert (outcomes[settled_id], outcomes[waiting.call.transaction_id]) == (
            "settled",
            "pending",
        )
        printed = await sette(bare, "report", "settlement", "--transactions", "--csv")
        table = "\n".join(line for line in printed.splitlines() if line.startswith('"'))
        ids = {row["transaction"] for row in csv.DictReader(io.StringIO(table))}
        assert ids == outcomes.keys() - {FORMULA} | {f"'{FORMULA}"}

        events = await rows("events", "--brand", "lido")
        assert [(row["what"], row["amount"]) for row in events if row["player_brand"]] == [
            ("adjust_wallet", -300),
            ("adjust_wallet", 100),
            ("adjust_wallet", -99_999),
            ("adjustment_failed", 99_999),
            ("retry_call", None),
            ("settle_call", -333),
        ]
        statement = await rows("statement", "--player", "ana", "--brand", "lido")
        told = {(row["what"], row["amount"]) for row in statement}
        assert {("debited by platform", 1000), ("cash-out received", 0)} < told
        assert not {"deposit", "withdrawal"} & {what for what, _ in told}
        said = await sette(bare, "report", "statement", "--player", "ana", code=2)
        assert "choose with --brand" in " ".join(said.split())

        # A brand's own staff lack the shared tables, and get the same payments.
        token = bare.token("auditor", "a", brand="lido")
        for brand, calls in (("lido", 0), ("riva", 1)):
            staff = w.casino.client("auditor", "a", brand=brand)
            assert len((await staff.call(pb.ListPendingRequest())).calls) == calls
        [own] = await rows("settlement", "--token", token)
        for figure in ("debited", "credited", "settled", "adjusted", "closing", "pending"):
            assert own[figure] == lido[figure]
        assert own["between_books"] == lido["from_brands"] + lido["from_house"] - lido["rake"]
        assert await rows("statement", "--player", "ana", "--token", token)

        (trail := tmp_path / "trail").write_bytes(await w.casino.trail())
    records = list(read_records(trail))
    for kind in set(Kind) - {Kind.STATEMENT, Kind.RETURN}:
        for brand in ("", "lido", "riva", "plain"):
            with report(kind, records, Scope(brand=brand, large=1)) as sheet:
                assert sheet.size or kind in (Kind.SALES, Kind.VOIDS, Kind.DAILY, Kind.COLLUSION)


def check_against_platform(brand, figures, listed):
    ours = {row["transaction"]: row for row in listed if row["brand"] == brand.brand}
    theirs = brand.books.transactions
    gained = sum(account.balance - 5000 * CENT for account in brand.books.accounts.values())
    assert gained == (figures["credited"] - figures["debited"]) * CENT
    made = {id_ for id_, row in ours.items() if row["outcome"] in ("accepted", "in doubt")}
    assert made == theirs.keys()
    for id_, transaction in theirs.items():
        row = ours[id_]
        assert (row["what"], row["sitting"]) == (transaction.kind, transaction.content["round"])
        assert row["amount"] * CENT == abs(transaction.change)
    for figure in ("debited", "credited", "settled"):
        assert sum(row[figure] or 0 for row in ours.values()) == figures[figure]


async def check_against_feed(w, found, figures):
    await w.casino.archived()
    results, crossed, owed = Counter(), Counter(), Counter()
    async for page in w.operator.feed(follow=False):
        for item in page.items:
            results.update({seat.brand: seat.net for seat in item.round.seats})
            if (line := item.movement.line).kind in (
                pb.ENTRY_KIND_DEPOSIT,
                pb.ENTRY_KIND_WITHDRAWAL,
            ):
                way = "settled" if line.settled else "debited" if line.amount > 0 else "credited"
                crossed[item.brands.get(item.movement.owner_id), way] += abs(line.amount)
    for row in found:
        if row["to_brand"]:
            owed.update({row["brand"]: -row["owes"], row["to_brand"]: row["owes"]})
    for brand, row in figures.items():
        assert results[brand] == row["from_brands"] + row["from_house"] - row["rake"]
        assert owed[brand] == row["from_brands"]
        for way in ("debited", "credited", "settled"):
            assert crossed[brand, way] == row[way]


@pytest.mark.parametrize("is_cut", [False, True], ids=["whole", "recovered"])
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_reports_agree_with_the_ledger_whatever_the_platform_does(seed, is_cut, tmp_path):
    room = Room(seed).stir(250)
    if is_cut:
        cut_and_repair(room, random.Random(seed), tmp_path)
    records = [(record, False) for book in sorted(room.stored) for record in room.read(book)]
    for kind in set(Kind) - {Kind.RETURN}:
        run(kind, records, player_id=PLAYERS[0] * (kind is Kind.STATEMENT))
    figures = run(Kind.SETTLEMENT, records)[1].get("EUR", Counter())
    listed = run(Kind.SETTLEMENT, records, transactions=True)[0]
    assert len({row["transaction"] for row in listed}) == len(listed)
    assert sum(row["debited"] or 0 for row in listed) == figures["debited"]
    if not is_cut:
        assert {row["transaction"] for row in listed} >= room.books.transactions.keys()
        # The platform may have made a call whose answer has not come.
        taken = sum(START - account.balance // CENT for account in room.books.accounts.values())
        booked = figures["debited"] - figures["credited"]
        assert booked - figures["pending"] <= taken <= booked + figures["in_doubt"]
