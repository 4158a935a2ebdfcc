"""A worker in this process, with the reference platform's two brands and one that has no wallet."""

import contextlib
import functools
from urllib.parse import parse_qsl, urlsplit

from sette import v1 as pb
from sette_cli.args.brands_file import read_brands
from sette_cli.platform import server
from sette_cli.platform.brand import Keys, ReferenceBrand
from sette_client import Client
from tests.service.casino import inside, unique, until

# On the wire, of a cent.
CENT = 1000
keys = functools.cache(lambda _brand: Keys.generate())


def fragment(url):
    return dict(parse_qsl(urlsplit(url).fragment))


class World:
    def __init__(self, origin, brands_file, lido, riva):
        self.origin, self.brands_file, self.lido, self.riva = origin, brands_file, lido, riva

    @contextlib.asynccontextmanager
    async def worker(self, stack, **settings):
        settings = {"brands": read_brands(self.brands_file), "web": "127.0.0.1:0"} | settings
        async with inside(stack, **settings) as (self.casino, self.services):
            self.operator, self.web_url = self.casino.operator, stack.workers[0].web_url
            yield self

    async def launch(self, brand, game, user, **more):
        """A client with the token that the page would get."""
        token = brand.books.sign_in(user)
        asked = {"user": user, "token": token, "currency": "EUR", "game_code": game} | more
        status, said = await brand.call_game(self.web_url, "game/url", **asked)
        assert status == 200, said
        player = self.client(fragment(said["url"])["token"])
        player.subject, player.platform_token, player.url = user, token, said["url"]
        player.account = brand.books.accounts[user]
        player.wallet = pb.WalletName(player=user, brand=brand.brand, currency="EUR")
        return player

    async def player(self, game, brand=None, cents=5000):
        brand, user = brand or self.lido, unique("user")
        brand.books.open_account(user, "EUR", cents * CENT)
        return await self.launch(brand, game, user)

    def client(self, token):
        self.casino.clients.append(client := Client(self.casino.stack.addresses, token))
        return client

    async def pending(self):
        return list((await self.operator.call(pb.ListPendingRequest())).calls)

    async def settled(self):
        async def is_settled():
            return not await self.pending()

        await until(is_settled)


@contextlib.asynccontextmanager
async def platform(folder, timeout_s=5):
    brands = [ReferenceBrand(brand, keys(brand)) for brand in ("lido", "riva")]
    async with server.serving([route for each in brands for route in each.routes()]) as origin:
        path = server.write_brands_file(folder, origin, brands, timeout_s=timeout_s)
        path.write_text(path.read_text() + "\n[brands.plain]\n")
        yield World(origin, path, *brands)


@contextlib.asynccontextmanager
async def world(stack, timeout_s=5, **settings):
    async with platform(stack.folder, timeout_s) as made, made.worker(stack, **settings):
        yield made


def heard(brand, *calls):
    """The transactions among the calls that reached it."""
    return [each for each in brand.heard if each.call in (calls or ("bet", "win", "rollback"))]


def story(brand):
    return [
        (each.call, each.status.removeprefix("RS_").removeprefix("ERROR_")) for each in heard(brand)
    ]
