"""Running `sette` against a stack whose worker is in this process."""

import asyncio
import json

from typer.testing import CliRunner

from sette_cli.main import app


async def sette(stack, *words, code=0):
    variables = {"SETTE_DATA": str(stack.folder), "SETTE_ARCHIVE": stack.archive}
    variables |= {"SETTE_REDIS": stack.redis.url, "SETTE_ADDRESS": "".join(stack.addresses[:1])}
    result = await asyncio.to_thread(CliRunner().invoke, app, [*map(str, words)], env=variables)
    assert result.exit_code == code, (result.output, result.exception)
    return json.loads(result.stdout) if "--json" in words else result.output
