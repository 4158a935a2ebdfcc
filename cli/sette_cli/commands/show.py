"""`sette show`: replay one round, and tell it."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from sette import v1 as pb
from sette_audit.frames import NotATrail
from sette_audit.recall import NoSuchRound, RoundRecords, find_in_trail
from sette_audit.verdict import Fault
from sette_book.keys import is_chain, key_id
from sette_cli import eventloop
from sette_cli.args.dates import ZoneOption, time_zone
from sette_cli.args.evidence import KeyOption, read_key
from sette_cli.args.remote import connected
from sette_cli.args.rounds import RoundArgument, TableArgument, typed_id
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stderr, stdout
from sette_cli.render.files import write
from sette_cli.render.story import page, terminal
from sette_cli.render.story.compose import compose
from sette_cli.render.story.model import Story
from sette_client import Client

_OWN_OPTIONS = ("table", "round_", "trail", "html", "key", "zone", "as_json")


async def _show(
    client: Client | None,
    table: TableArgument,
    round_: RoundArgument,
    trail: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Read this trail or receipt instead of the service."),
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the round to this file as a web page, with pictures of the cards.",
        ),
    ] = None,
    key: KeyOption = None,
    zone: ZoneOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replay one finished round, and tell it step by step.

    Exits with 0 if it replays as recorded, 1 if it does not, and 2 if it cannot be found.
    """
    table_id, trusted = typed_id("TABLE", table), read_key(key) if key else None
    time_zone(zone)
    if html and html.resolve() in [path.resolve() for path in (trail, key) if path]:
        raise UnusableInput(f"--html would overwrite {html}, which is being read")
    try:
        if client is None:
            assert trail is not None
            found, header = _find(trail, table_id, round_)
            keys = _keys(header.keys, found, trusted)
            story = compose(table_id, round_, found, keys, zone)
        else:
            got = await client.call(pb.GetRoundRequest(table_id=table_id, round=round_))
            found = RoundRecords(got.opening, got.records)
            keys = _keys((await client.call(pb.ListKeysRequest())).keys, found, trusted)
            story = compose(table_id, round_, found, keys, zone, got.people, got.refused)
        story.signer_checked = story.ok and trusted is not None
    except Fault as fault:
        story = Story(ok=False, table_id=table_id, round=round_, failure=fault.failure)

    if html:
        await write(page.render(story, zone).encode(), html)
        stderr.print(f"Wrote {plain(str(html))}. Open it in a browser.")
    if as_json:
        print_json(msgspec.to_builtins(story))
    else:
        for line in terminal.lines(story, zone):
            stdout.print(line)
    if not story.ok:
        raise typer.Exit(1)


_show_from_service = connected("auditor")(_show)


@functools.wraps(_show_from_service)
def command(**options: Any) -> None:
    if options["trail"] is None:
        _show_from_service(**options)
    else:
        # A file needs no service, no token and no keys to mint one from.
        eventloop.run(_show(None, **{name: options[name] for name in _OWN_OPTIONS}))


def _find(trail: Path, table_id: str, round_: int) -> tuple[RoundRecords, pb.TrailHeader]:
    try:
        return find_in_trail(trail, table_id, round_)
    except NoSuchRound as error:
        raise UnusableInput(f"{trail} has no round {round_} of table {table_id}: {error}") from None
    except NotATrail as error:
        raise UnusableInput(f"{trail} is no trail or receipt: {error}") from None
    except OSError as error:
        raise UnusableInput(f"cannot read {trail}: {error.strerror or error}") from None


def _keys(
    chain: Sequence[pb.PublicKey], found: RoundRecords, trusted: bytes | None
) -> dict[str, bytes]:
    if not chain or not is_chain(chain):
        raise Fault("the signing keys do not form a chain")
    keys = {public.key_id: public.key for public in chain}
    if trusted is not None:
        if trusted not in keys.values():
            what = "the round is not signed with the given key"
            raise Fault(what, key_id(trusted), ", ".join(keys))
        # Anyone can endorse a key, so those before the trusted one prove nothing by themselves.
        signer = found.records[-1].key_id
        if signer in list(keys)[: list(keys.values()).index(trusted)]:
            raise UnusableInput(
                f"the round is signed by key {signer}, which came before the given one; "
                "pass the operator's first key, or check a receipt with `sette verify --key`"
            )
    return keys
