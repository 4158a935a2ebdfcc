"""`sette witness`: what a witness must be told of this service's log."""

import shlex

from sette import v1 as pb
from sette_audit import checkpoint
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stdout
from sette_client import Client


@connected("auditor")
async def command(client: Client, as_json: JsonOption = False) -> None:
    """Show the log's origin and verifier key, which a witness must register.

    It also shows a key that `sette keys add` has made, once the workers hold it. Register that one
    before `sette keys activate`.
    """
    try:
        latest = checkpoint.parse((await client.call(pb.GetCheckpointRequest())).note)
    except ValueError as error:
        raise UnusableInput(f"the service sent no checkpoint: {error}") from None
    keys = [public.key for public in (await client.call(pb.ListKeysRequest())).keys]
    if (signer := latest.signer(keys)) is None:
        raise UnusableInput("the service's checkpoint is signed by none of its keys")
    origin = latest.origin
    active, *waiting = (checkpoint.verifier_key(origin, key) for key in keys[keys.index(signer) :])
    if as_json:
        print_json({"ok": True, "origin": origin, "verifier_key": active, "waiting_keys": waiting})
        return
    stdout.print(f"Origin: {plain(origin)}\nVerifier key: {plain(active)}")
    for key in waiting:
        stdout.print(f"Waiting key: {plain(key)}")
    stdout.print("\nWhoever runs a litewitness registers them with:")
    steps = [["add-log", "-origin", origin]]
    steps += (["add-key", "-origin", origin, "-key", key] for key in (active, *waiting))
    for step in steps:
        stdout.print(f"  witnessctl {plain(shlex.join(step))}")
