"""`sette service`: controls over the whole service."""

from typing import Annotated

import typer

from sette import v1 as pb
from sette_cli.args.operating import Reason, group, text
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption
from sette_cli.render.answers import answer
from sette_client import Client

app = group("Pause or resume every table, or release a table or wallet from quarantine.")


@app.command()
@connected("operator")
async def pause(client: Client, reason: Reason, as_json: JsonOption = False) -> None:
    """Let live rounds end, and begin no more at any table."""
    response = await client.call(pb.SetServicePauseRequest(paused=True, reason=reason))
    answer(response, "The service is paused. Live rounds are played out.", as_json=as_json)


@app.command()
@connected("operator")
async def resume(client: Client, reason: Reason, as_json: JsonOption = False) -> None:
    """End the service's pause. A table that was paused separately stays paused."""
    response = await client.call(pb.SetServicePauseRequest(paused=False, reason=reason))
    answer(response, "The service is running.", as_json=as_json)


@app.command()
@connected("operator")
async def release(
    client: Client,
    book: Annotated[
        str,
        typer.Argument(
            callback=text, help="The name of the book, such as table/ID or wallet/ID/EUR."
        ),
    ],
    reason: Reason,
    as_json: JsonOption = False,
) -> None:
    """Let a quarantined book take commands again.

    A book is the state and history of one table, one wallet or one player's restrictions. It is
    quarantined when it may be damaged.
    """
    response = await client.call(pb.ReleaseBookRequest(book=book, reason=reason))
    answer(response, f"Released {book}.", as_json=as_json)
