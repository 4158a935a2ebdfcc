"""The `sette` command: finds each subcommand, and turns foreseeable failures into exit codes."""

import importlib
import io
import os
import pkgutil
import sys
from typing import Annotated, Any, ClassVar

import typer
from typer.main import get_command, get_group

from sette_cli import commands, help_pages
from sette_cli.output import UnusableInput, plain, print_json, stderr, stdout

EXIT_UNUSABLE_INPUT = 2
EXIT_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE; 1 would claim a failed check


# Typer keeps the types of its contexts and commands private, hence `Any`.
class _Commands(help_pages.Group):
    """Imports a command only when it is run or listed, so none pays for another's imports."""

    headings: ClassVar[dict[str, tuple[str, ...]]] = {
        "Try it": ("demo",),
        "Run the service": ("serve", "keys", "token", "status", "monitor", "witness"),
        "Plug into a casino": ("platform",),
        "Survive a loss": ("backup", "restore", "recover"),
        "Manage tables, players and money": (
            "pool",
            "table",
            "player",
            "wallet",
            "service",
            "feed",
        ),
        "Look into past play": ("rounds", "show", "receipt", "report"),
        "Check the evidence": ("export", "verify", "checkpoint", "shuffle"),
        "Test and measure": ("odds", "simulate", "scenario", "rng", "bench"),
    }

    def list_commands(self, ctx: Any) -> list[str]:
        modules = pkgutil.iter_modules(commands.__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        names = self.list_commands(ctx)
        # Typer answers a misspelt name with the nearest of the commands loaded.
        for name in [cmd_name] if cmd_name in names else names:
            if name not in self.commands:
                self.add_command(_load(name), name)
        return self.commands.get(cmd_name)

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return self._invoke_reporting_errors(ctx)
            finally:
                sys.stdout.flush()
        except (BrokenPipeError, ExceptionGroup) as error:
            # A task group wraps whatever is raised inside it.
            if isinstance(error, ExceptionGroup) and error.split(BrokenPipeError)[1]:
                raise
            # Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(EXIT_CLOSED_PIPE) from None

    def _invoke_reporting_errors(self, ctx: Any) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except UnusableInput as error:
            stderr.print(f"sette: {plain(str(error))}")
            if as_json:
                print_json({"ok": False, "error": str(error)})
            raise typer.Exit(EXIT_UNUSABLE_INPUT) from None
        except typer.TyperException as error:
            if as_json:
                print_json({"ok": False, "error": error.format_message()})
            raise


def _load(name: str) -> Any:
    module = importlib.import_module(f"{commands.__name__}.{name}")
    if hasattr(module, "command"):
        single = typer.Typer(add_completion=False, rich_markup_mode="markdown")
        single.command(name, cls=help_pages.Command)(module.command)
        return get_command(single)
    module.app.info.cls = help_pages.Group
    for each in module.app.registered_commands:
        each.cls = help_pages.Command
    group = get_group(module.app)
    group.name = name
    return group


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to import, and seldom needed

        stdout.print(f"sette {version('sette')}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Host Seven and a Half for money, and prove every card and cent."""


def main() -> None:
    # gRPC's core would write its own lines among the JSON logs and the notices.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A name that the terminal cannot encode is no reason to crash.
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="sette")
