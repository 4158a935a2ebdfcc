"""Where the modules of release 0.1.0 have gone. Each old path still imports the new module."""

import importlib.util
import pkgutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# A module takes its submodules along. `MODULE:NAME` is a name that changed as it moved.
MOVED = {
    "sette_audit.books": "sette_engine.books",
    "sette_book.lasting": "sette_book.permanent_ids",
    "sette_book.lasting:lasting_id": "sette_book.permanent_ids:permanent_id",
    "sette_cli.amounts": "sette_cli.args.amounts",
    "sette_cli.archives": "sette_cli.args.archives",
    "sette_cli.attention": "sette_cli.render.status",
    "sette_cli.conda": "sette_cli.local.conda",
    "sette_cli.dates": "sette_cli.args.dates",
    "sette_cli.demo_entrance": "sette_cli.demo.entrance",
    "sette_cli.demo_lobby": "sette_cli.demo.lobby",
    "sette_cli.demo_tables": "sette_cli.demo.tables",
    "sette_cli.evidence": "sette_cli.args.evidence",
    "sette_cli.folders": "sette_cli.args.folders",
    "sette_cli.game_options": "sette_cli.args.game_options",
    "sette_cli.local_cluster": "sette_cli.local.redis_cluster",
    "sette_cli.local_redis": "sette_cli.local.redis_server",
    "sette_cli.locks": "sette_cli.local.locks",
    "sette_cli.offline": "sette_cli.lab.offline",
    "sette_cli.operating": "sette_cli.args.operating",
    "sette_cli.remote": "sette_cli.args.remote",
    "sette_cli.scenario": "sette_cli.lab.scenario",
    "sette_cli.serving": "sette_cli.local.serving",
    "sette_cli.sheets": "sette_cli.render.report",
    "sette_cli.simulation": "sette_cli.lab.simulation",
    "sette_cli.stack": "sette_cli.local.stack",
    "sette_cli.story": "sette_cli.render.story",
    "sette_cli.story:arguments": "sette_cli.args.rounds",
    "sette_cli.story.arguments": "sette_cli.args.rounds",
    "sette_cli.telling": "sette_cli.render.round_text",
    "sette_cli.telling:Teller": "sette_cli.render.round_text:Narrator",
    "sette_cli.user_files": "sette_cli.args.user_files",
    "sette_cli.verdicts": "sette_cli.render.verdicts",
    "sette_service.archive.runs": "sette_service.archive.segments",
    "sette_service.archive.runs:Archived": "sette_service.archive.segments:Segment",
    "sette_service.audience": "sette_service.transport.play_watches",
    "sette_service.audience:Audience": "sette_service.transport.play_watches:PlayWatches",
    "sette_service.books": "sette_service.commit.submit",
    "sette_service.checkpoints": "sette_service.archive.checkpoints",
    "sette_service.core": "sette_service.services",
    "sette_service.core:Core": "sette_service.services:Services",
    "sette_service.directory": "sette_service.archive.people",
    "sette_service.directory:Directory": "sette_service.archive.people:People",
    "sette_service.door": "sette_service.transport.dispatch",
    "sette_service.door:Door": "sette_service.transport.dispatch:Dispatcher",
    "sette_service.edge": "sette_service.jobs.house_edge",
    "sette_service.edge:Edges": "sette_service.jobs.house_edge:HouseEdgeCheck",
    "sette_service.facts": "sette_service.commit.facts",
    "sette_service.frozen": "sette_service.store.frozen_wallets",
    "sette_service.grpc_server": "sette_service.transport.grpc_server",
    "sette_service.guard": "sette_service.jobs.rollback_guard",
    "sette_service.guard:Guard": "sette_service.jobs.rollback_guard:RollbackGuard",
    "sette_service.history": "sette_service.archive.history",
    "sette_service.jwks": "sette_service.auth.jwks",
    "sette_service.keyfiles": "sette_service.auth.keyfiles",
    "sette_service.limits": "sette_service.transport.rate_limits",
    "sette_service.limits:Limits": "sette_service.transport.rate_limits:RateLimits",
    "sette_service.logs": "sette_service.runtime.logs",
    "sette_service.metrics": "sette_service.runtime.metrics",
    "sette_service.monitor": "sette_service.ops.monitor",
    "sette_service.notes": "sette_service.store.side_records",
    "sette_service.notes:PersonNote": "sette_service.store.side_records:PersonRecord",
    "sette_service.notes:RefusalNote": "sette_service.store.side_records:RefusalRecord",
    "sette_service.notices": "sette_service.jobs.control_broadcast",
    "sette_service.parts": "sette_service.api.export_selection",
    "sette_service.play": "sette_service.transport.play_stream",
    "sette_service.play:Session": "sette_service.transport.play_stream:PlayStream",
    "sette_service.recovery.mend": "sette_service.recovery.repair",
    "sette_service.recovery.mend:Mender": "sette_service.recovery.repair:Repair",
    "sette_service.recovery.survey": "sette_service.recovery.scan",
    "sette_service.recovery.survey:survey": "sette_service.recovery.scan:scan",
    "sette_service.relay": "sette_service.jobs.transfers",
    "sette_service.rounds": "sette_service.archive.round_search",
    "sette_service.rounds:Rounds": "sette_service.archive.round_search:RoundSearch",
    "sette_service.sealed": "sette_service.store.snapshots",
    "sette_service.settings": "sette_service.runtime.settings",
    "sette_service.status": "sette_service.ops.status",
    "sette_service.statuses": "sette_service.transport.errors",
    "sette_service.store.layout": "sette_service.store.keyspace",
    "sette_service.store.layout:DEFAULT_SHARDS": "sette_service.runtime.settings:DEFAULT_SHARDS",
    "sette_service.store.link": "sette_service.store.router",
    "sette_service.store.link:Link": "sette_service.store.router:Router",
    "sette_service.store.primary": "sette_service.store.pipeline",
    "sette_service.store.primary:Errand": "sette_service.store.pipeline:PendingCommand",
    "sette_service.tasks": "sette_service.runtime.tasks",
    "sette_service.telemetry": "sette_service.ops.prometheus",
    "sette_service.timers": "sette_service.jobs.timers",
    "sette_service.tokens": "sette_service.auth.tokens",
    "sette_service.updates": "sette_service.watch.updates",
    "sette_service.watching": "sette_service.watch.hub",
    "sette_service.watching:Feed": "sette_service.watch.hub:WatchedTable",
    "sette_service.watching:Watching": "sette_service.watch.hub:WatchHub",
    "sette_service.wire": "sette_game.proto_splice",
}


class _OldPaths:
    """A finder and its loader."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        new = MOVED.get(name)
        if not new and package in MOVED:
            inner = f"{MOVED[package]}.{module}"
            new = inner if importlib.util.find_spec(inner) else None
        return ModuleSpec(name, self, origin=new) if new else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        old, spec = placeholder.__name__, placeholder.__spec__
        assert spec is not None
        module = sys.modules[old] = importlib.import_module(str(spec.origin))
        for before, after in MOVED.items():
            if before.startswith(f"{old}:"):
                setattr(module, before.partition(":")[2], pkgutil.resolve_name(after))


_OLD_PATHS = _OldPaths()


def keep_old_paths() -> None:
    """First among the finders, or a moved package's submodules would be loaded a second time."""
    if _OLD_PATHS not in sys.meta_path:
        sys.meta_path.insert(0, _OLD_PATHS)
