"""The demo of a platform: the reference casino site, with the demo's pools in its frame."""

import contextlib
import shlex
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sette_cli.args.brands_file import read_brands
from sette_cli.demo.lobby import SOLO_PRESET, open_pools
from sette_cli.local.stack import Stack
from sette_cli.platform import server
from sette_cli.platform.brand import Keys, ReferenceBrand
from sette_cli.platform.site import CURRENCY, WELCOME, Site
from sette_service import worker
from sette_service.auth.keyfiles import write_private
from sette_service.platforms import wire

BRANDS = ("lido", "riva")
TEST_USER = "tester"


class Casino(NamedTuple):
    url: str
    site: Site
    brands_file: Path
    # By brand, the file with the test user's token.
    token_files: dict[str, Path]

    def summary(self) -> dict[str, object]:
        return {
            "game_url": self.site.game_url,
            "brands_file": str(self.brands_file),
            "test_user": TEST_USER,
            "currency": CURRENCY,
            "token_files": {brand: str(path) for brand, path in self.token_files.items()},
        }

    def check_command(self) -> str:
        words = ["sette", "platform", "check", "--brands", str(self.brands_file), BRANDS[0]]
        words += ["--user", TEST_USER, "--currency", CURRENCY]
        return f"{shlex.join(words)} < {shlex.quote(str(self.token_files[BRANDS[0]]))}"


@contextlib.asynccontextmanager
async def open_casino(
    stack: Stack, presets: Sequence[str], port: int, solo_preset: str = SOLO_PRESET
) -> AsyncIterator[Casino]:
    brands = [ReferenceBrand(brand, Keys.generate()) for brand in BRANDS]
    site, folder = Site(brands), stack.folder
    async with server.serving(site.routes(), port) as url:
        origins = [url, url.replace("127.0.0.1", "localhost")]
        path = server.write_brands_file(folder, url, brands, frame_origins=origins)
        token_files = {each.brand: folder / f"{each.brand}.token" for each in brands}
        for each in brands:
            each.books.open_account(TEST_USER, CURRENCY, wire.to_wire(WELCOME, CURRENCY))
            write_private(token_files[each.brand], f"{each.books.sign_in(TEST_USER)}\n".encode())
        settings = stack.settings(brands=read_brands(path), web="127.0.0.1:0", office=True)
        async with (
            worker.running(settings) as running,
            open_pools(stack, running.address, presets, solo_preset, CURRENCY),
        ):
            site.game_url = running.web_url
            yield Casino(url, site, path, token_files)
