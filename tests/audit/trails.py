"""Books played in memory by the real rules, and the means to export and forge them."""

import asyncio
import copy
import hashlib
import io
import random

from sette import v1 as pb
from sette_audit import checkpoint, frames
from sette_audit.export import export, export_part, seal
from sette_audit.merkle import Frontier
from sette_book import chain, names
from sette_book.keys import KeyRing
from sette_engine import books, versions
from sette_game import actions, timeouts
from sette_game.draws import Draw
from sette_ledger import standing

KEYS = KeyRing.generate()
KEY = KEYS.public_keys[0].key
OPERATOR = pb.Actor(role=pb.ROLE_OPERATOR, id="poperator")
SERVICE = pb.Actor(role=pb.ROLE_SERVICE)
TABLE = "table/t"
DEPOSIT = 1_000_000
BUY_IN = 5_000
ORIGIN = "sette/test"
LEAVES_PER_FRAME = 10


def player(player_id):
    return pb.Actor(role=pb.ROLE_PLAYER, id=player_id)


def wallet(owner_id, currency="EUR"):
    return names.wallet_book(owner_id, currency)


class Casino:
    """Also an export's `Source`."""

    rules_version = chain.RULES_VERSION

    def __init__(self, seed=1):
        self.random = random.Random(seed)
        self.keys = KEYS
        self.now_ms = 1_800_000_000_000
        self.stored, self.states, self.seeds, self.answers = {}, {}, {}, {}
        self.rounds = self.void_rounds = 0
        self.log, self.logged, self.facts = [], {}, {}

    async def heads(self):
        return {book: len(records) for book, records in self.stored.items()}

    async def records(self, book, after, upto):
        for stored in self.stored.get(book, [])[after:upto]:
            yield stored

    def submit(self, book, actor, nonce=None, **command):
        before = self.stored.get(book, [])
        self.now_ms += 1
        record = pb.Record(
            format_version=chain.FORMAT_VERSION,
            rules_version=self.rules_version,
            book=book,
            sequence=len(before) + 1,
            previous_hash=chain.hash_of(before[-1].body) if before else b"",
            time_ms=self.now_ms,
            actor=actor,
            command=pb.Command(**command),
            facts=self.facts.get(book),
            nonce=nonce or self.random.randbytes(16),
        )
        draw = Draw(self.seeds.get(book, b""), lambda: self.random.randbytes(32))
        self.states[book] = books.decide(self.states.get(book), record, draw)
        self.seeds[book] = draw.seed
        self.stored.setdefault(book, []).append(chain.store(record, self.keys)[0])
        for event in record.events:
            if event.HasField("round_ended"):
                self.void_rounds += event.round_ended.void
                self.rounds += not event.round_ended.void
        return record

    def deposit(self, owner_id, reference="first", currency="EUR"):
        payment = pb.Payment(amount=DEPOSIT, reference=reference)
        self.submit(wallet(owner_id, currency), OPERATOR, deposit=payment)

    def send(self, owner_id, book=TABLE, amount=BUY_IN, top_up=False, currency="EUR", nonce=None):
        actor = OPERATOR if owner_id == names.HOUSE else player(owner_id)
        buy_in = pb.BuyIn(table_id=names.table_id_of(book), amount=amount, top_up=top_up)
        record = self.submit(wallet(owner_id, currency), actor, nonce, buy_in=buy_in)
        return record.events[0].transfer_sent

    def receive(self, transfer, book=None):
        record = self.submit(book or transfer.destination, SERVICE, receive=transfer)
        self.answers[transfer.transfer_id] = record.events[0].transfer_received
        return self.answers[transfer.transfer_id]

    def resolve(self, outcome):
        self.submit(outcome.transfer.source, SERVICE, resolve=outcome)

    def recover(self, book, **order):
        order = {"began_ms": self.now_ms + 1} | order
        return self.submit(book, SERVICE, recover=pb.Recover(**order))

    def relay(self, chance=1):
        """Take each unresolved transfer one stage on, with this chance."""
        for state in list(self.states.values()):
            for transfer in state.accounts.unresolved():
                if self.random.random() >= chance:
                    continue
                if transfer.transfer_id in self.answers:
                    self.resolve(self.answers[transfer.transfer_id])
                else:
                    self.receive(transfer)

    def open_table(self, book=TABLE, players=("pa", "pb", "pc"), currency="EUR", **config):
        config = pb.TableConfig(currency=currency, min_bet=10, max_bet=100, **config)
        self.submit(book, OPERATOR, create_table=config)
        for owner_id in [*players, *[names.HOUSE] * config.house_banked]:
            self.deposit(owner_id, book, currency)
            house = owner_id == names.HOUSE
            self.resolve(self.receive(self.send(owner_id, book, top_up=house, currency=currency)))
        return self

    def close_table(self, book=TABLE):
        self.submit(book, OPERATOR, close_table=pb.CloseTable())
        while self.states[book].round:
            self.move(book)
        self.relay()
        self.relay()
        return self

    def act(self, seat, book=TABLE, **action):
        actor = player(self.states[book].seats[seat].player_id)
        return self.submit(book, actor, act=pb.Action(**action))

    def time_out(self, book=TABLE, late_ms=0):
        self.now_ms = max(self.now_ms, timeouts.due_ms(self.states[book]) + late_ms)
        return self.submit(book, SERVICE, timeout=pb.Timeout())

    def move(self, book=TABLE, kinds=actions.ROUND_MOVES - {pb.ACTION_KIND_PASS}):
        """A random legal move of these kinds, or else a time-out."""
        table = self.states[book]
        legal = [
            (seat, move, amounts)
            for seat in table.seats.values()
            if not seat.is_house
            for move, amounts in actions.allowed(table, seat)
            if kinds is None or move.kind in kinds
        ]
        if not legal:
            return self.time_out(book)
        seat, move, amounts = self.random.choice(legal)
        amount = self.random.randint(amounts.least, amounts.greatest) if amounts else None
        action = actions.action_for(table, move, amount)
        if move.kind == pb.ACTION_KIND_CUT:
            action.cut.value = self.random.randbytes(8)
        return self.submit(book, player(seat.player_id), act=action)

    def play(self, rounds, book=TABLE):
        goal = self.rounds + rounds
        while self.rounds < goal:
            self.move(book)
        return self

    def deal(self, book=TABLE):
        while not (self.states[book].round and self.states[book].round.pack):
            self.move(book)
        return self

    def churn(self, steps, book=TABLE):
        """Anything legal: sales, cuts, leaving, time-outs, outages, top-ups and slow transfers."""
        for _ in range(steps):
            table, luck = self.states[book], self.random.random()
            if luck < 0.08 or not timeouts.due_ms(table):
                owner_id = self.random.choice(["pa", "pb", "pc"])
                seated = table.seat_of(owner_id) is not None
                self.send(owner_id, book, 1_000, seated, table.config.currency)
            elif luck < 0.12:
                self.time_out(book, self.random.choice([0, 0, 60_000]))
            else:
                self.move(book, None if luck < 0.3 else actions.ROUND_MOVES)
            self.relay(chance=0.3)
        return self

    def read(self, book=TABLE):
        return [pb.Record.FromString(stored.body) for stored in self.stored[book]]

    def find(self, test, book=TABLE):
        return next(record for record in self.read(book) if test(record))

    def forge(self, forged):
        """A copy with this record in its place, re-chained and re-signed with the real key."""
        casino = copy.copy(self)
        records = self.read(forged.book)
        records[forged.sequence - 1] = forged
        casino.stored = self.stored | {forged.book: []}
        digest = b""
        for record in records:
            record.previous_hash = digest
            stored, digest = chain.store(record, self.keys)
            casino.stored[forged.book].append(stored)
        return casino

    def archive(self):
        """Add the head of each book that has grown to the log."""
        for book, kept in self.stored.items():
            if len(kept) != self.logged.get(book):
                self.logged[book], digest = len(kept), chain.hash_of(kept[-1].body)
                self.log.append(pb.BookHead(book=book, sequence=len(kept), hash=digest))
        return self

    def note(self):
        """A checkpoint of the log as it is now."""
        tree = Frontier()
        for head in self.log:
            tree.append(checkpoint.leaf(head.book, head.sequence, head.hash))
        return checkpoint.sign(ORIGIN, tree.size, tree.root(), self.keys)

    async def leaves(self):
        for start in range(0, len(self.log), LEAVES_PER_FRAME):
            yield self.log[start : start + LEAVES_PER_FRAME]

    def chunks(self, exported_ms=None):
        exported_ms = exported_ms or self.now_ms + 60_000
        return gather(export(self, self.keys, exported_ms, ORIGIN, self.leaves()))

    def trail(self, exported_ms=None):
        return b"".join(self.chunks(exported_ms))

    def part(self, spans, covers="a test's choice"):
        return b"".join(gather(export_part(self, self.keys, self.now_ms, spans, covers)))


class Stamping(Casino):
    """Stamps facts as a worker does, but leaves it to its user to keep barred players from bets."""

    rules_version = versions.newest()
    # By book: the last record that it has heard of, if it has stopped listening.
    heard = None
    log_unread = False

    def submit(self, book, actor, nonce=None, **command):
        self.facts[book] = None
        if names.is_table(book) and command.keys().isdisjoint({"recover", "bridge_gap"}):
            log = self._last_heard(names.LOG).carried.log
            facts = pb.Facts(service_paused=log.paused, pause_changed_ms=log.pause_changed_ms)
            facts.log_unread = self.log_unread
            self.facts[book] = facts if facts.ListFields() else None
        elif command.keys() & {"deposit", "buy_in"}:
            owner_id, currency = names.owner_and_currency_of(book)
            last = self._last_heard(names.player_book(owner_id))
            now = standing.restore(last.carried).at(self.now_ms)
            self.facts[book] = standing.as_facts(now, currency, last.sequence)
        return super().submit(book, actor, nonce, **command)

    def stop_listening(self):
        self.heard = {book: len(kept) for book, kept in self.stored.items()}
        return self

    def wait(self, ms):
        self.now_ms += ms
        return self

    def pause(self, paused=True):
        self.submit(names.LOG, OPERATOR, set_pause=pb.SetPause(paused=paused, reason="works"))
        return self

    def restrict(self, player_id, restriction=pb.RESTRICTION_EXCLUDED, until_ms=0):
        order = pb.Restrict(restriction=restriction, until_ms=until_ms, reason="a check")
        self.submit(names.player_book(player_id), OPERATOR, restrict=order)
        return self

    def limit(self, player_id, amount, currency="EUR"):
        terms = {"kind": pb.LIMIT_KIND_DEPOSIT, "period": pb.PERIOD_DAY, "currency": currency}
        order = pb.SetLimit(amount=amount, reason="a review", **terms)
        self.submit(names.player_book(player_id), OPERATOR, set_limit=order)
        return self

    def _last_heard(self, book):
        kept = self.stored.get(book, [])
        count = len(kept) if self.heard is None else self.heard.get(book, 0)
        return pb.Record.FromString(kept[count - 1].body if count else b"")


def gather(chunks):
    async def collect():
        return [chunk async for chunk in chunks]

    # Unlike `asyncio.run`, this leaves the loop that other tests share as the current one.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(collect())


def events(record, kind):
    return [getattr(event, kind) for event in record.events if event.HasField(kind)]


def split(trail):
    return list(frames.read_frames(io.BytesIO(trail), len(frames.PREAMBLE), len(trail)))


def join(parts):
    return frames.PREAMBLE + b"".join(frame.encode() for frame in parts)


def reseal(parts, keys=KEYS, purpose=frames.SEAL_PURPOSE):
    """The frames under a new and true seal, in place of their last."""
    body = join(parts[:-1])
    return body + seal(hashlib.sha256(body).digest(), keys, purpose).encode()
