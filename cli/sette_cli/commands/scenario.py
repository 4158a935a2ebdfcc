"""`sette scenario`: play rounds from stacked packs and check how they end."""

from pathlib import Path
from typing import Annotated

import typer

from sette_cli.lab.scenario import fixtures
from sette_cli.lab.scenario.cases import Case, read_cases
from sette_cli.lab.scenario.trial import Failure, play
from sette_cli.output import JsonOption, plain, print_json, progress, stdout


def command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="The TOML files that describe the scenarios."),
    ],
    updates: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Save the updates that each seat and a spectator receive in this folder, as JSON.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Play scripted rounds with chosen cards, offline, through the real table logic and ledger."""
    cases = [case for path in files for case in read_cases(path)]
    results = []
    with progress("Playing", len(cases)) as advance:
        for case, name in zip(cases, fixtures.folder_names(cases), strict=True):
            watchers = fixtures.Watchers()
            results.append((case, play(case, watchers if updates else None)))
            if updates:
                fixtures.save(updates / name, case, watchers)
            advance(1)
    failed = sum(failure is not None for _, failure in results)
    passed = len(results) - failed

    if as_json:
        listed = [_as_object(case, failure) for case, failure in results]
        print_json({"ok": not failed, "passed": passed, "failed": failed, "cases": listed})
    else:
        for case, failure in results:
            _show(case, failure)
        stdout.print(f"{passed} passed, {failed} failed")
    if failed:
        raise typer.Exit(1)


def _as_object(case: Case, failure: Failure | None) -> dict[str, object]:
    details = failure._asdict() if failure else {}
    return {"file": str(case.path), "name": case.name, "ok": failure is None, **details}


def _show(case: Case, failure: Failure | None) -> None:
    if failure is None:
        stdout.print(f"pass  {plain(case.name)}")
        return
    stdout.print(f"FAIL  {plain(case.name)}", style="bold red")
    stdout.print(plain(f"      {case.path}: {failure.step}"))
    stdout.print(f"      expected {failure.expected}")
    stdout.print(f"      found    {failure.found}")
