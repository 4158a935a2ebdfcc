"""What a version offers to programs, worked out from the code that is installed."""

import ast
import asyncio
import importlib
import inspect
import re
import sys
from importlib import metadata
from pathlib import Path

import typer

from tests.upgrade.programs.steps import take_steps


def modules():
    """Each module's path. Only for the release, as an editable install lists no modules."""
    files = [file for file in metadata.files("sette") if file.suffix == ".py"]
    return sorted(".".join(f.with_suffix("").parts).removesuffix(".__init__") for f in files)


def location(name):
    return str(Path(importlib.import_module(name).__file__).resolve())


def locations():
    return {name: location(name) for name in modules() if "." not in name}


def public_names(path):
    """What a module defines or exports, and the members of its classes, each with its call."""
    module = importlib.import_module(path)
    names = {*getattr(module, "__all__", ()), *_defined(ast.parse(inspect.getsource(module)))}
    found = {}
    for name in sorted(name for name in names if not name.startswith("_")):
        value = getattr(module, name)
        found[name] = call_of(value)
        if inspect.isclass(value):
            found |= {f"{name}.{each}": call_of(getattr(value, each)) for each in _members(value)}
    return found


def call_of(value):
    """How a function or class is called, or None for anything else."""
    if not (inspect.isclass(value) or inspect.isroutine(value)):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # one written in C, such as a plain exception's
        return None
    return {
        "awaited": inspect.iscoroutinefunction(value),
        "parameters": [[p.name, p.kind.name, p.default is p.empty] for p in parameters],
    }


def sette_app():
    """Found through the installed script, wherever its code lives."""
    [script] = metadata.distribution("sette").entry_points.select(name="sette")
    held = vars(sys.modules[script.load().__module__]).values()
    [app] = [value for value in held if isinstance(value, typer.Typer)]
    return app


def commands():
    """By command: its arguments by position, and its options by flag."""
    return dict(_commands_under("sette", typer.main.get_command(sette_app())))


def variables():
    """The environment variables that the source spells out, as for those with no flag."""
    folders = (Path(location(package)).parent for package in ("sette_cli", "sette_service"))
    source = "".join(file.read_text() for folder in folders for file in folder.rglob("*.py"))
    return sorted(set(re.findall(r'"(SETTE_[A-Z_]+)"', source)))


def _defined(module):
    for statement in module.body:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield statement.name
            case ast.AnnAssign(target=ast.Name(name)):
                yield name
            case ast.Assign(targets):
                nodes = (node for target in targets for node in ast.walk(target))
                yield from (node.id for node in nodes if isinstance(node, ast.Name))


def _members(class_):
    """Public ones, and special methods that were written by hand, such as `__aenter__`."""
    for owner in (each for each in class_.__mro__ if each.__module__.startswith("sette_")):
        for name, value in vars(owner).items():
            written = inspect.isfunction(value) and value.__code__.co_filename == inspect.getfile(
                owner
            )
            if not name.startswith("_") or (
                written and name.endswith("__") and name != "__post_init__"
            ):
                yield name


def _commands_under(path, command):
    arguments, options = [], {}
    for each in command.params:
        variables = [each.envvar] if isinstance(each.envvar, str) else each.envvar or []
        parameter = {
            "required": each.required,
            "takes_value": not getattr(each, "is_flag", False),
            "repeats": each.multiple or each.nargs == -1,
            "variables": list(variables),
            "choices": [str(choice) for choice in each.type_descriptor.choices or ()],
        }
        if each.param_type_name == "argument":
            arguments.append(parameter)
        else:
            options |= dict.fromkeys([*each.opts, *each.secondary_opts], parameter)
    yield path, {f"argument {n}": each for n, each in enumerate(arguments, 1)} | options
    if hasattr(command, "list_commands"):
        context = typer.Context(command)
        for name in command.list_commands(context):
            yield from _commands_under(f"{path} {name}", command.get_command(context, name))


if __name__ == "__main__":
    asyncio.run(take_steps(sys.modules[__name__]))
