"""Serving the reference platform on loopback, and writing the brands file that goes with it."""

import contextlib
import json
from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path

from aiohttp import web

from sette_cli.platform.brand import ReferenceBrand
from sette_service.auth.keyfiles import write_private


@contextlib.asynccontextmanager
async def serving(routes: Iterable[web.AbstractRouteDef], port: int = 0) -> AsyncIterator[str]:
    """Gives its origin."""
    app = web.Application()
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def write_brands_file(
    folder: Path,
    origin: str,
    brands: Iterable[ReferenceBrand],
    *,
    frame_origins: Sequence[str] = (),
    timeout_s: float = 5,
) -> Path:
    lines = []
    for each in brands:
        brand, (signing_key, platform_key) = each.brand, each.keys.for_the_game()
        write_private(folder / f"{brand}.key", signing_key)
        write_private(folder / f"{brand}-platform.pub", platform_key)
        lines += [
            f"[brands.{brand}]",
            f'name = "{brand.title()} Casino"',
            f"frame_origins = {json.dumps([*frame_origins] or [origin])}",
            f"\n[brands.{brand}.wallet]",
            f'url = "{origin}/{brand}/wallet"',
            f'signing_key = "{brand}.key"',
            f'platform_key = "{brand}-platform.pub"',
            f"timeout_s = {timeout_s}\n",
        ]
    (path := folder / "brands.toml").write_text("\n".join(lines))
    return path
