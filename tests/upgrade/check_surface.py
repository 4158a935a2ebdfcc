"""Every name that the release offered to programs is still there, and takes the old calls."""

import functools
import importlib
import inspect
import socket
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.upgrade.programs.surface import call_of
from tests.upgrade.versions import PRESENT, RELEASE

# Of these, only the paths of modules are promised.
PRIVATE = ("sette_service", "sette_cli")
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
BY_KEYWORD = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")


def test_every_module_still_imports(released):
    paths = released("modules")
    assert "sette_service.store.link" in paths
    for path in paths:
        importlib.import_module(path)


def test_every_public_name_is_there_and_takes_the_old_calls(released):
    # `buf breaking` answers for the generated modules.
    paths = [p for p in released("modules") if p.split(".")[0] not in PRIVATE and "_pb2" not in p]
    names = {path: released("public_names", path) for path in paths}
    assert names["sette_client.client"]["Client.act"]["awaited"]
    broken = {}
    for path, calls in names.items():
        for name, call in calls.items():
            try:
                value = functools.reduce(getattr, name.split("."), importlib.import_module(path))
                if call:
                    check_call(value, call)
            except (AttributeError, TypeError) as error:
                broken[f"{path}.{name}"] = str(error)
    assert broken == {}


def check_call(function, old):
    """Raises `TypeError` if a call that the release took would fail or change its meaning."""
    signature, parameters = inspect.signature(function), old["parameters"]
    new = call_of(function) or {"awaited": False}
    if new["awaited"] != old["awaited"]:
        raise TypeError("one is awaited and the other is not")
    only_by_position = [name for name, kind, _ in parameters if kind == "POSITIONAL_ONLY"]
    by_position = [name for name, kind, _ in parameters if kind in BY_POSITION]
    by_keyword = {name: name for name, kind, _ in parameters if kind in BY_KEYWORD}
    required = {name for name, _, needed in parameters if needed}

    signature.bind(*only_by_position, **by_keyword)
    signature.bind(
        *(name for name in only_by_position if name in required),
        **{name: name for name in by_keyword if name in required},
    )
    bound = signature.bind_partial(*by_position).arguments
    if moved := [name for name in by_position if bound.get(name, name) != name]:
        raise TypeError(f"{moved} have moved")
    kinds = {parameter.kind.name for parameter in signature.parameters.values()}
    if lost := {kind for _, kind, _ in parameters if kind.startswith("VAR_")} - kinds:
        raise TypeError(f"it no longer has {lost}")


def test_every_command_flag_and_variable_is_there(released, present):
    old, new = released("commands"), present("commands")
    assert old["sette serve"]["--redis"]["variables"] == ["SETTE_REDIS"]
    assert old.keys() - new.keys() == set()
    for command, parameters in old.items():
        assert parameters.keys() - new[command].keys() == set(), command
        for name, now in new[command].items():
            was, where = parameters.get(name), f"{command} {name}"
            assert not now["required"] or (was and was["required"]), where
            if was:
                assert now["takes_value"] == was["takes_value"], where
                assert now["repeats"] >= was["repeats"], where
                assert set(now["variables"]) >= set(was["variables"]), where
                assert not now["choices"] or set(now["choices"]) >= set(was["choices"]), where
    flagged = {v for each in new.values() for now in each.values() for v in now["variables"]}
    assert set(released("variables")) - flagged - set(present("variables")) == set()


def test_every_metric_is_there_with_its_type_and_labels(tmp_path):
    old, new = (metrics_of(version, tmp_path) for version in (RELEASE, PRESENT))
    assert ("sette_call_seconds", "histogram", "sette_call_seconds_count", "rpc") in old
    assert old - new == set()


def metrics_of(version, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with version.serving(folder, "--metrics", address) as worker:
        # Calls are counted only once there is one.
        version.sette(folder, "table", "list", "--address", worker.address)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{address}/metrics") as response:
            families = list(text_string_to_metric_families(response.read().decode()))
    return {(family.name, family.type) for family in families} | {
        (family.name, family.type, sample.name, label)
        for family in families
        for sample in family.samples
        for label in ("", *sample.labels)
    }
