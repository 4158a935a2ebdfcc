"""The calls behind the back office: the overview, reports, and reasons for opening and closing."""

import asyncio
import csv
import io
import os
import signal
import tempfile
from collections import Counter
from contextlib import aclosing

import pytest

from sette import v1 as pb
from sette_audit.reports import Kind
from sette_book import names
from sette_book.refusal import Refusal
from sette_cli.platform.faults import Fault, Way
from sette_service.api import report_screen, reports
from sette_service.api.routes import ROUTES
from sette_service.archive import takings
from sette_service.runtime.brands import Brand
from sette_service.store import keyspace
from tests.audit import test_collusion as collusion
from tests.service.casino import config, do, inside, refused, until
from tests.service.commands import sette
from tests.service.platforms.world import world
from tests.service.web.wire import begin, framed, read_frame

pytestmark = pytest.mark.slow

BRANDS = {"lido": Brand("Lido"), "riva": Brand("Riva")}
RAKED = {"rake_bps": 1000, "bank_passes_on": "never"}


async def two_brands_play(casino):
    """At a table that they bank, and at one that the house does. Gives the player of each brand."""
    players = {}
    for brand, subject in ("lido", "=ana"), ("riva", "hush"):
        await casino.operator.deposit(subject, 5000, "EUR", reference="in", brand=brand)
        players[brand] = casino.client("player", subject, brand=brand, name=subject)
    await casino.operator.deposit(None, 9000, "EUR", reference="in", owner_id="house")
    for table, house_banked in ("theirs", False), ("house", True):
        await casino.operator.create_table(config(rules=RAKED, house_banked=house_banked), table)
        if house_banked:
            await casino.operator.fund_house(table, 9000, "EUR")
        for player in players.values():
            await player.sit(table, 1000, "EUR")
        await casino.reaches(table, pb.PHASE_BETTING if house_banked else pb.PHASE_STARTING)
        for _ in range(3):
            await casino.play_round(table, players.values())
    return players


async def report(client, kind, **filters):
    """Its stages, its sheet and its CSV."""
    said = [each async for each in client.stream(pb.RunReportRequest(kind=kind, **filters))]
    [sheet] = [each.sheet for each in said if each.HasField("sheet")]
    stages = dict.fromkeys(each.progress.stage for each in said if each.HasField("progress"))
    return list(stages), sheet, b"".join(each.csv for each in said).decode()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


async def test_the_overview_agrees_with_the_seats_and_the_revenue_report(
    bare_on_each_archive, monkeypatch
):
    monkeypatch.setattr(takings, "SEGMENTS_PER_STEP", 2)
    async with inside(bare_on_each_archive, brands=BRANDS, archive_after_s=0.05) as (casino, own):
        players = await two_brands_play(casino)
        await casino.archived()
        assert not (await casino.operator.call(pb.GetOverviewRequest())).takings_from_ms
        # As three workers would, all at once.
        while any(
            await asyncio.gather(*(takings.advance(own.archive, own.now_ms()) for _ in "abc"))
        ):
            pass
        revenue = Counter()
        for row in rows_of((await report(casino.operator, "revenue"))[2]):
            revenue.update(dict.fromkeys(("", row["brand"]), int(row["ggr"])))
        for brand, seated in [("", [*players.values()]), *((b, [p]) for b, p in players.items())]:
            auditor = casino.client("auditor", "eye", brand=brand)
            seen = await auditor.call(pb.GetOverviewRequest(period_ms=60_000))
            seats = [seat for player in seated for seat in await player.seats()]
            assert (seen.player_count, seen.table_count) == (len(seated), 2)
            [money] = seen.money
            assert money.at_tables == sum(seat.stack + seat.in_play for seat in seats)
            assert bool(money.house_at_tables) == (not brand)
            assert sum(each.round_count for each in seen.takings) == 6
            assert sum(each.revenue for each in seen.takings) == revenue[brand]
        for wrong in {"period_ms": 1}, {"period_ms": -60_000}, {"period_count": -1}:
            with refused("MALFORMED_REQUEST"):
                await casino.operator.call(pb.GetOverviewRequest(**wrong))


async def test_the_overview_shows_a_brand_only_its_own_pending_money(bare):
    async with world(bare) as w:
        table = await w.casino.table()
        player = await w.player(table)
        await player.sit(table, 1000, "EUR")
        w.lido.faults.append(Fault(Way.DROP_REQUEST, ("win",), 10**6))
        await do(player, table, "LEAVE")
        for brand, pending in ("", [1000]), ("lido", [1000]), ("riva", []):
            seen = await w.casino.client("auditor", "a", brand=brand).call(pb.GetOverviewRequest())
            assert [money.pending for money in seen.money] == pending


async def test_a_report_is_the_commands_and_a_brands_staff_get_only_their_part(bare):
    async with inside(bare, brands=BRANDS) as (casino, _):
        await two_brands_play(casino)
        stages, sheet, text = await report(casino.operator, "flow", zone="Europe/Rome")
        assert stages == ["exporting", "verifying", "adding_up"]
        assert sheet.row_count == len(sheet.rows) == len(rows_of(text)) == 3
        assert text.replace("\r", "") in await sette(casino.stack, "report", "flow", "--csv")
        assert '"\'=ana"' in text
        assert "hush" in text

        lido = casino.client("auditor", "desk", brand="lido")
        _, sheet, text = await report(lido, "flow")
        # At tables that are shared, and so in no export of the brand's.
        assert sheet.row_count == 2
        assert "hush" not in text + str(sheet)
        _, sheet, _ = await report(lido, "statement", player={"player": "hush"})
        assert (sheet.row_count, sheet.notes[0]) == (
            0,
            "This part of the books has no such player.",
        )


async def test_a_report_tells_a_brand_nothing_of_the_house_or_of_other_brands(bare):
    async with inside(bare, brands=BRANDS) as (casino, services):
        lido = casino.client("operator", "desk", brand="lido", retry_for_s=0)
        await casino.operator.deposit(None, 987_654_321, "EUR", reference="in", owner_id="house")
        wallet = {"player": "ana", "currency": "EUR"}
        await lido.call(pb.AdjustWalletRequest(wallet=wallet, amount=7, reference="r", reason="x"))
        assert "987654321" in (await report(casino.operator, "events"))[2]
        said = [each async for each in lido.stream(pb.RunReportRequest(kind="events"))]
        [row] = rows_of(b"".join(each.csv for each in said).decode())
        assert (row["what"], row["amount"], row["detail"]) == ("adjust_wallet", "7", "x")
        assert "9876543" not in str(said)
        steps = [each.progress for each in said if each.HasField("progress")]
        assert {step.total for step in steps} == {0, 100}
        assert all(step.done <= step.total for step in steps)

        await casino.operator.deposit("hush", 5, "EUR", reference="in", brand="riva")
        book = names.wallet_book(services.id_of("hush", "riva"), "EUR")
        head = (await services.books.load(book)).head
        assert await services.store.quarantine(book, "head", head, keyspace.DIVERGED)
        for client, is_named in (casino.operator, True), (lido, False):
            with refused("BOOK_QUARANTINED") as caught:
                await report(client, "balance")
            assert (book in str(caught.value)) == is_named


def test_a_lead_says_how_a_player_treats_others_only_to_their_own_brand():
    [lead, *_] = collusion.leads(collusion.with_friend(collusion.BUSTS))
    assert "with others" in lead["reasons"]
    assert report_screen.row(Kind.COLLUSION, names.brand_of(lead["from"]), lead) == lead
    screened = report_screen.row(Kind.COLLUSION, "lido", lead)
    assert {name for name in lead if screened[name] != lead[name]} == {"together", "reasons"}


async def test_a_report_that_cannot_be_made_says_why(casino):
    for kind, filters, words in (
        ("profit", {}, ", ".join(Kind)),
        ("statement", {}, "needs a player"),
        ("daily", {"by": "day"}, "by does not apply"),
        ("revenue", {"by": "week"}, "day or month"),
        ("daily", {"zone": "../etc/passwd"}, "no time zone"),
        ("daily", {"zone": "Europe"}, "no time zone"),
        ("daily", {"from_ms": 2, "to_ms": 1}, "later than"),
    ):
        with refused("MALFORMED_REQUEST") as caught:
            await report(casino.operator, kind, **filters)
        assert words in str(caught.value)
    with refused("UNKNOWN_TABLE"):
        await report(casino.operator, "daily", table_id="absent")
    with refused("WRONG_ROLE"):
        await report(await casino.player(), "daily")


@pytest.fixture
def children(tmp_path, monkeypatch):
    """The processes of reports. Each must have been killed by the end, and have left no file."""
    started, start = [], asyncio.create_subprocess_exec

    async def spy(*command, **options):
        child = await start(*command, **options)
        if "report" in command[-1]:
            started.append(child)
        return child

    monkeypatch.setattr(asyncio, "create_subprocess_exec", spy)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield started
    assert [child.returncode for child in started] == [-signal.SIGKILL]
    assert not list(tmp_path.glob("sette-report-*"))


async def test_a_report_that_is_given_up_leaves_no_process_or_file(bare, children):
    async with inside(bare) as (casino, services):
        office = casino.client("auditor", "desk", retry_for_s=0)
        async with aclosing(office.stream(pb.RunReportRequest(kind="daily"))) as first:
            await anext(first)
            pid = children[0].pid
            # Its priority counts only among the processes of its session.
            assert (os.getpriority(os.PRIO_PROCESS, pid), os.getsid(pid)) == (19, os.getsid(0))
            with refused("TOO_MANY_STREAMS"):
                await report(office, "daily")
        await until(lambda: asyncio.sleep(0, not services.reporting))


async def test_a_report_that_is_not_read_gives_up_its_place(bare, children, monkeypatch):
    monkeypatch.setattr(reports, "UNREAD_S", 0.1)
    async with inside(bare) as (_, services):
        asked = pb.RunReportRequest(kind="daily").SerializeToString()
        token = bare.token("auditor", "desk")
        stream = bare.workers[0].dispatcher.stream(ROUTES["RunReport"], token, asked)
        await anext(stream)
        await until(lambda: asyncio.sleep(0, not services.reporting))
        with pytest.raises(Refusal, match="not read"):
            await anext(stream)


async def test_a_worker_that_drains_does_not_wait_for_a_report(bare, children):
    async with inside(bare) as (casino, _):
        stream = casino.operator.stream(pb.RunReportRequest(kind="daily"))
        await anext(stream)
        children[0].send_signal(signal.SIGSTOP)
        bare.workers[0].dispatcher.close()
        with refused("SHUTTING_DOWN"):
            await anext(stream)


async def test_no_trail_is_left_by_a_browser_that_goes_or_a_worker_that_is_killed(bare, tmp_path):
    worker = bare.add_worker("--web", "--web-listen", "127.0.0.1:0")
    worker.variables["TMPDIR"] = str(tmp_path)
    await asyncio.to_thread(worker.start)
    path, body = "/sette.v1.AuditService/RunReport", framed(b'{"kind": "daily"}')
    for subject in "goes", "stays":
        headers = {
            "authorization": f"Bearer {bare.token('auditor', subject)}",
            "content-type": "application/connect+json",
        }
        with await begin(worker.web_url, path, body, headers) as response:
            assert b"exporting" in (await asyncio.to_thread(read_frame, response))[1]
            [folder] = await asyncio.to_thread(lambda: list(tmp_path.glob("sette-report-*")))
            if subject == "stays":
                worker.kill()
        await until(lambda folder=folder: asyncio.sleep(0, not folder.exists()))


async def test_a_report_without_a_temporary_folder_says_so(bare, tmp_path, monkeypatch):
    async with inside(bare) as (casino, _):
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
        with refused("REPORT_FAILED") as caught:
            await report(casino.operator, "daily")
        assert "temporary folder" in str(caught.value)


async def test_opening_funding_and_closing_are_recorded_with_their_reasons(own_casino):
    desk, settings = own_casino.client("operator", "desk"), config(house_banked=True)
    await desk.deposit(None, 9000, "EUR", reference="in", owner_id="house")
    for request in (
        pb.CreateTableRequest(table_id="t", config=settings, reason="a"),
        pb.FundHouseRequest(table_id="t", amount=5, currency="EUR", reason="b"),
        pb.CloseTableRequest(table_id="t", reason="c"),
        pb.CreatePoolRequest(pool_id="p", config=config(), reason="d"),
    ):
        await desk.call(request)
    rows = rows_of((await report(desk, "events"))[2])
    given = {row["what"]: row["detail"] for row in rows if row["actor_subject"] == "desk"}
    wanted = {"create_table": "a", "fund_house": "b", "close_table": "c", "create_pool": "d"}
    assert given.items() >= wanted.items()


async def test_a_brand_sees_what_its_staff_drew_from_the_house_with_or_without_a_reason(bare):
    async with inside(bare, brands=BRANDS) as (casino, _):
        await casino.operator.deposit(None, 9000, "EUR", reference="in", owner_id="house")
        lido, riva = (casino.client("operator", "desk", brand=brand) for brand in BRANDS)
        await lido.create_table(config(house_banked=True), "t")
        await lido.fund_house("t", 5, "EUR")
        await sette(bare, "table", "fund", "t", 7, "--reason", "why")

        async def fundings(client):
            rows = rows_of((await report(client, "events"))[2])
            return [(row["amount"], row["detail"]) for row in rows if row["what"] == "fund_house"]

        assert await fundings(casino.operator) == [("-5", ""), ("-7", "why")]
        assert (await fundings(lido), await fundings(riva)) == ([("-5", "")], [])
