"""`sette checkpoint`: save the latest checkpoint, and check that it extends an older one."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from sette import v1 as pb
from sette_audit import checkpoint
from sette_audit.checkpoint import Checkpoint
from sette_audit.merkle import proves_consistency
from sette_audit.verdict import Fault
from sette_audit.verify import trusted_keys
from sette_audit.witness_policy import Policy
from sette_cli.args.evidence import UNCHECKED_SIGNER, KeyOption, read_checkpoint, read_key
from sette_cli.args.remote import connected
from sette_cli.args.witnesses import read_policy
from sette_cli.output import JsonOption, plain, print_json, stderr, stdout
from sette_cli.render.files import save
from sette_cli.render.verdicts import print_failure
from sette_cli.render.witnesses import cosigners_json, print_cosigners
from sette_client import Client, SetteError

_POLL_S = 0.5


@connected("auditor")
async def command(
    client: Client,
    file: Annotated[
        Path,
        typer.Argument(
            help="The file to write. A checkpoint that is already there is checked as with --old."
        ),
    ] = Path("checkpoint.txt"),
    old: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Check that the new checkpoint extends this older one."),
    ] = None,
    key: KeyOption = None,
    witness_policy: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Require cosignatures from the witnesses in this policy file."
        ),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, max=3600, help="Wait this long for the witnesses to cosign."
        ),
    ] = 20,
    as_json: JsonOption = False,
) -> None:
    """Save a signed checkpoint of everything archived so far.

    With it, `sette verify --checkpoint` can check later that this history has not been changed.

    Exits with 1, and keeps the older file, if the log has done anything but grow since, or
    if too few witnesses cosign.
    """
    trusted = read_key(key) if key else None
    olders = _read_olders(old, file)
    policy = read_policy(witness_policy) if witness_policy else None
    note = await _fetch(client, policy, wait)
    chain = (await client.call(pb.ListKeysRequest())).keys
    try:
        new, signer = await _check(client, note, chain, trusted, olders)
        cosigners = policy.check(new) if policy else {}
    except Fault as fault:
        # Two signed checkpoints that disagree are the evidence, so both are kept.
        rejected = file.with_name(f"{file.name}.rejected")
        await save(_chunks(note), rejected)
        if as_json:
            print_json({"ok": False, "failure": fault.failure.what, "file": str(rejected)})
        else:
            print_failure(fault.failure)
            stdout.print(f"The service's checkpoint is kept as {plain(str(rejected))}.")
        raise typer.Exit(1) from None
    await save(_chunks(note), file)
    verifier_key = checkpoint.verifier_key(new.origin, signer)
    is_checked = bool(trusted or (policy and policy.logs))
    if not is_checked:
        stderr.print(UNCHECKED_SIGNER)
    if as_json:
        found = {"origin": new.origin, "size": new.size, "root": new.root.hex()}
        checked = {"extends": [older.size for older in olders], "signer_checked": is_checked}
        witnesses = {"witnesses": cosigners_json(cosigners)} if policy else {}
        written = {"ok": True, "file": str(file), **found, "verifier_key": verifier_key}
        print_json(written | checked | witnesses)
        return
    stdout.print(f"Wrote {plain(str(file))}, a checkpoint of size {new.size:,}.")
    for older in olders:
        since = f" with the checkpoint of size {older.size:,}: the log has only grown."
        stdout.print(Text.assemble(("Consistent", "bold green"), since))
    if policy:
        print_cosigners(cosigners)
    stdout.print(f"Verifier key: {plain(verifier_key)}")


async def _fetch(client: Client, policy: Policy | None, wait_s: float) -> str:
    """With a policy, the checkpoint nearest to its quorum among those that cover all so far.

    An earlier one would not do, since it keeps its quorum however long the witnesses are shut out.
    """
    answer = await client.call(pb.GetCheckpointRequest())
    if policy is None:
        return str(answer.note)
    deadline_s, size = time.monotonic() + wait_s, None
    while True:
        ranked = []
        for note in (answer.note, *answer.earlier_notes):
            try:
                parsed = checkpoint.parse(note)
                size = parsed.size if size is None else size
                if parsed.size >= size:
                    cosigners = policy.cosigners(parsed)
                    ranked.append((policy.is_met_by(cosigners), len(cosigners), str(note)))
            except (ValueError, Fault):
                return str(note)  # for the checks to refuse
        is_met, _, best = max(ranked, key=lambda each: each[:2], default=(False, 0, answer.note))
        if is_met or time.monotonic() >= deadline_s:
            return best
        await asyncio.sleep(_POLL_S)
        answer = await client.call(pb.GetCheckpointRequest())


def _read_olders(old: Path | None, file: Path) -> list[Checkpoint]:
    paths = dict.fromkeys([old, file if file.exists() else None])
    return [read_checkpoint(path) for path in paths if path]


async def _check(
    client: Client,
    note: str,
    chain: Sequence[pb.PublicKey],
    trusted: bytes | None,
    olders: Sequence[Checkpoint],
) -> tuple[Checkpoint, bytes]:
    try:
        new = checkpoint.parse(note)
    except ValueError as error:
        raise Fault(f"the service sent no checkpoint: {error}") from None
    keys, signers = trusted_keys(chain, trusted, "log")
    signer = new.signer(signers.values())
    if signer is None:
        raise Fault("the checkpoint is not signed by the given key or a later one of the service's")
    for older in olders:
        if older.origin != new.origin:
            raise Fault("the service keeps another log", older.origin, new.origin)
        if older.signer(keys.values()) is None:
            raise Fault("the older checkpoint is not signed by any of the service's keys")
        if older.size > new.size:
            raise Fault("the log has shrunk", f"{older.size} leaves or more", new.size)
        proof = await _proof(client, older.size, new.size)
        if not proves_consistency(older.size, older.root, new.size, new.root, proof):
            raise Fault(f"the log was rewritten after the checkpoint of size {older.size}")
    return new, signer


async def _proof(client: Client, old_size: int, size: int) -> Sequence[bytes]:
    try:
        answer = await client.call(pb.GetConsistencyProofRequest(old_size=old_size, size=size))
    except SetteError as error:
        if error.reason == "UNKNOWN_LEAF":
            raise Fault("the service disowns the checkpoint that it has just given") from None
        raise
    return list(answer.hashes) if size else []


async def _chunks(note: str) -> AsyncIterator[bytes]:
    yield note.encode()
