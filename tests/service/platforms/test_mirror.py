"""The wallet's rules against the reference platform's books, with every step in any order."""

import json
import random

import msgspec
import pytest

from sette import v1 as pb
from sette_audit.verify import verify
from sette_book.refusal import Refusal
from sette_cli.platform.books import Books
from sette_engine.snapshot import Launch
from sette_ledger import platform_calls
from sette_ledger.wallet import WALLET, free_balance
from sette_service.platforms import wire
from tests.audit import trails
from tests.audit.trails import OPERATOR, SERVICE, TABLE, player, wallet
from tests.service.platforms.world import CENT
from tests.service.recovery.cutting import cut_and_repair

PLAYERS = [f"lido.p{number:024}" for number in range(3)]
START = 100_000


class Room(trails.Casino):
    def __init__(self, seed):
        super().__init__(seed)
        self.books, self.launches, self.in_the_post = Books(), {}, []
        for owner_id in PLAYERS:
            self.facts[wallet(owner_id)] = pb.Facts(platform_timeout_ms=5000)
            self.books.open_account(owner_id, "EUR", START * CENT)
            self.launches[wallet(owner_id)] = Launch(owner_id, self.books.sign_in(owner_id), "t")
        self.open_table(players=(), seats=2, rules={"rake_bps": 500, "bank_sale": True})
        self.deposit("house")

    def stir(self, steps):
        deeds = [self._buy_in] * 3 + [self._leave, self._adjust] + [self._carry, self._call] * 6
        for _ in range(steps):
            self._trying(self.random.choice([*deeds, *[self.move] * 8, self._deliver]))
        return self

    def settle(self):
        """Until nothing is on its way, with a platform that now works."""
        for _ in range(99):
            self._carry(every=True)
            self._call(every=True)
        while self.in_the_post:
            self._deliver()

    def _trying(self, deed):
        """A refusal may leave a state half changed."""
        before = {book: msgspec.msgpack.encode(state) for book, state in self.states.items()}
        lengths = {book: len(stored) for book, stored in self.stored.items()}
        try:
            deed()
        except Refusal:
            for book, encoded in before.items():
                if len(self.stored[book]) == lengths[book]:
                    kind = type(self.states[book])
                    self.states[book] = msgspec.msgpack.decode(encoded, type=kind)

    def _buy_in(self):
        owner_id, luck = self.random.choice(PLAYERS), self.random.random()
        order = pb.BuyIn(table_id="t", amount=300 if luck < 0.9 else 2 * START, top_up=luck < 0.4)
        self._ask(wallet(owner_id), self.submit(wallet(owner_id), player(owner_id), buy_in=order))

    def _adjust(self):
        owner_id, amount = self.random.choice(PLAYERS), self.random.choice([7, -7])
        order = pb.Adjustment(
            player_id=owner_id, amount=amount, reference=str(self.now_ms), reason="r"
        )
        book = wallet("house" if amount > 0 else owner_id)
        self.facts[book] = self.facts[wallet(owner_id)]
        self._ask(book, self.submit(book, OPERATOR, adjust=order))

    def _ask(self, book, record):
        if call := platform_calls.first_in(record):
            self.in_the_post.append((book, call))

    def _leave(self):
        if seats := list(self.states[TABLE].seats):
            self.act(self.random.choice(seats), kind=pb.ACTION_KIND_LEAVE)

    def _deliver(self):
        """A debit reaches the platform, perhaps long after it was given up."""
        if self.in_the_post:
            book, call = self.in_the_post.pop(self.random.randrange(len(self.in_the_post)))
            status = self._post(book, call)
            if call in self.states[book].dealings.calls:
                self._answer(book, call, status)

    def _carry(self, every=False):
        for state in list(self.states.values()):
            for transfer in state.accounts.unresolved():
                if every or self.random.random() < 0.5:
                    if transfer.transfer_id in self.answers:
                        self.resolve(self.answers[transfer.transfer_id])
                    else:
                        self.receive(transfer)

    def _call(self, every=False):
        if not every and self.random.random() < 0.7:
            self._deliver()
        for book in sorted(self.launches.keys() & self.states.keys()):
            for call in platform_calls.ready(self.states[book].dealings, frozen=False):
                luck = 1 if every else self.random.random()
                if platform_calls.is_debit(call) and call.custody:
                    self.submit(book, SERVICE, send_bet=call.transaction_id)
                elif platform_calls.is_debit(call):
                    if luck > 0.9:
                        self._answer(book, call, platform_calls.NO_ANSWER)
                else:
                    status = self._post(book, call) if luck > 0.2 else "RS_ERROR_UNKNOWN"
                    self._answer(
                        book, call, platform_calls.NO_ANSWER if 0.2 < luck < 0.4 else status
                    )
                # The others may have changed.
                break

    def _post(self, book, call):
        request = wire.request_for(call, self.launches[book], "EUR")
        said = self.books.answer(platform_calls.NAMES[call.kind], json.loads(request.body()))
        return wire.read_answer(request, json.dumps(said).encode()).status

    def _answer(self, book, call, status):
        answer = pb.PlatformAnswer(
            transaction_id=call.transaction_id,
            attempt=call.attempts,
            status=status,
            once=platform_calls.is_debit(call),
        )
        self.submit(book, SERVICE, platform_answer=answer)


SEEDS = [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 6)) for seed in range(60)]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_cent_ends_on_the_platform_with_the_house_or_as_rake(seed, tmp_path):
    room = Room(seed).stir(400).close_table()
    room.settle()
    on_platform = sum(account.balance for account in room.books.accounts.values()) // CENT
    ours = sum(room.states[book].accounts[WALLET] for book in room.states if book != TABLE)
    assert on_platform + ours == START * len(PLAYERS) + trails.DEPOSIT
    assert room.books.open_rounds() == set()
    for book in room.launches:
        assert (room.states[book].accounts[WALLET], room.states[book].platform) == (0, b"")
    made = room.books.transactions.values()
    for win in (each.content for each in made if each.kind == "win"):
        if win["game_code"] == "t":
            change = sum(each.change for each in made if each.content["round"] == win["round"])
            assert change == win["meta"]["winnings"] - win["meta"]["stakes"] - win["meta"]["rake"]
    assert {each.kind for each in made} == {"bet", "win", "rollback"}
    (path := tmp_path / "trail.sette").write_bytes(room.trail())
    assert verify(path, trails.KEY).ok


@pytest.mark.parametrize("seed", SEEDS)
def test_books_cut_off_anywhere_are_repaired_with_a_seat_for_each_sitting(seed, tmp_path):
    room = Room(seed).stir(250)
    _, report = cut_and_repair(room, random.Random(seed), tmp_path)
    table = room.states.get(TABLE)
    seated = {s.sitting.sitting_id for s in table.seats.values() if s.sitting} if table else set()
    wallets = [room.states[book] for book in room.launches if book in room.states]
    unpaid = {call.transaction_id for each in wallets for call in each.dealings.calls}
    sittings = {sitting.sitting_id for each in wallets for sitting in each.dealings.sittings}
    assert sittings - unpaid == seated
    assert {item.round for item in report.to_reconcile} >= sittings
    assert not any(map(free_balance, wallets)), "or it would be paid without being listed"
