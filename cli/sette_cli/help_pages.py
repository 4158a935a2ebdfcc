"""Lays out `--help`. Typer's own pages name Python types, and cut off what does not fit."""

import inspect
import re
import shutil
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import typer
from typer.core import TyperCommand, TyperGroup

from sette_cli.output import stdout

_Rows: TypeAlias = list[tuple[str, str]]

_MIN_WIDTH, _MAX_WIDTH = 50, 100
_MAX_TERM = 24  # a longer term gets a line of its own, so that it does not squeeze every text
_NO_REAL_LIMIT = 2**62  # a bound this high only guards a 64-bit field
_GLUE = "\N{NO-BREAK SPACE}"
_LIST_ITEM = re.compile(r"^- (\S+): (.+)$", re.MULTILINE)


# Typer keeps the types of its contexts, parameters and formatters private, hence `Any`.
class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return _usage(self)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_page(self, ctx, {}))


class Group(TyperGroup):
    headings: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The commands to list under each heading. Any others go under "Commands"."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*_usage(self), "[COMMAND]" if self.invoke_without_command else "COMMAND", "..."]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and self.no_args_is_help and not ctx.resilient_parsing:
            # Typer would print nothing here, since its own pages print themselves.
            typer.echo(ctx.get_help())
            raise typer.Exit(2)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        left = {name: _summary(self.get_command(ctx, name)) for name in self.list_commands(ctx)}
        listed = {
            heading: [(name, left.pop(name)) for name in names if name in left]
            for heading, names in self.headings.items()
        }
        formatter.write(_page(self, ctx, {**listed, "Commands": list(left.items())}))


def _page(command: Any, ctx: Any, commands: dict[str, _Rows]) -> str:
    width = max(_MIN_WIDTH, min(shutil.get_terminal_size().columns - 1, _MAX_WIDTH))
    usage = " ".join(["Usage:", ctx.command_path, *command.collect_usage_pieces(ctx)])
    blocks = [_fill(usage, width, rest=" " * len("Usage: "))]
    for paragraph in _paragraphs(command):
        items = _LIST_ITEM.findall(paragraph)
        blocks.append(_table(items, _column(items), width) if items else _fill(paragraph, width))

    sections: dict[str, _Rows] = {"Arguments": [], "Options": []}
    for each in command.get_params(ctx):
        if not each.hidden:
            usual = "Arguments" if _is_argument(each) else "Options"
            about = "Show this help." if "--help" in each.opts else each.help or ""
            row = (_term(each), " ".join([about, *_notes(each)]))
            sections.setdefault(each.rich_help_panel or usual, []).append(row)
    for part in (commands, sections):
        column = _column([row for rows in part.values() for row in rows])
        blocks += [
            f"{_bold(f'{heading}:')}\n{_table(rows, column, width)}"
            for heading, rows in part.items()
            if rows
        ]
    if commands:
        blocks.append(_fill(f"Run `{ctx.command_path} COMMAND --help` to learn more.", width))
    return "\n\n".join(blocks)


def _paragraphs(command: Any) -> list[str]:
    return inspect.cleandoc(command.help).split("\n\n") if command.help else []


def _summary(command: Any) -> str:
    return re.split(r"(?<=\.)\s", command.help or "", maxsplit=1)[0]


def _usage(command: Any) -> list[str]:
    pieces = ["[OPTIONS]"]
    for each in command.params:
        if _is_argument(each):
            pieces.append(_term(each) if each.required else f"[{_term(each)}]")
        elif each.required:
            pieces.append(_whole(_term(each)))
    return pieces


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _term(parameter: Any) -> str:
    if _is_argument(parameter):
        name: str = (parameter.metavar or parameter.name).strip("[].").upper()
        return name if parameter.nargs == 1 else f"{name}..."
    flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or _placeholder(parameter)}"


def _placeholder(option: Any) -> str:
    kind = option.type_descriptor
    if kind.choices:
        return "|".join(map(str, kind.choices))
    last_word: str = option.opts[0].rpartition("-")[2]
    return {Path: "FILE", int: "N"}.get(kind.annotation, last_word.upper())


def _notes(parameter: Any) -> Iterator[str]:
    if parameter.required and not _is_argument(parameter):
        yield "[required]"
    if default := _default(parameter):
        yield _whole(f"[default: {default}]")
    least, most = parameter.min, parameter.max
    if least is not None and most is not None and most < _NO_REAL_LIMIT:
        yield _whole(f"[range: {_spell(least)} to {_spell(most)}]")
    elif least:
        yield _whole(f"[at least {_spell(least)}]")
    if parameter.envvar:
        yield _whole(f"[env: {parameter.envvar}]")


def _default(parameter: Any) -> str:
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    value = parameter.default
    if not parameter.show_default or value is None:
        return ""
    if isinstance(value, bool):
        pair = parameter.secondary_opts
        return str((parameter.opts if value else pair)[0]) if pair else ""
    return _spell(value)


def _spell(value: object) -> str:
    """As it would be typed."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _column(rows: _Rows) -> int:
    return max((len(term) for term, _ in rows if len(term) <= _MAX_TERM), default=0) + 4


def _table(rows: _Rows, column: int, width: int) -> str:
    lines = []
    for term, about in rows:
        text = _fill(about, width, first=" " * column, rest=" " * column)
        end = len(term) + 2
        lines.append(f"  {_bold(term)}" + (text[end:] if end + 2 <= column else f"\n{text}"))
    return "\n".join(lines)


def _fill(text: str, width: int, first: str = "", rest: str = "") -> str:
    # What a reader may copy is never split: a flag, a variable or a quoted command.
    text = re.sub("`[^`]+`", lambda quoted: _whole(quoted[0]), text.replace("\n", " "))
    return textwrap.fill(
        text,
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    ).replace(_GLUE, " ")


def _whole(text: str) -> str:
    return text.replace(" ", _GLUE)


def _bold(text: str) -> str:
    return typer.style(text, bold=True) if stdout.color_system and not stdout.no_color else text
